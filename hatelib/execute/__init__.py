"""What make calls: planning which notebooks to run, running them, and laying them out."""
