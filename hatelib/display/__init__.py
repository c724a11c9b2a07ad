"""What a notebook works with: its folders, computed prose, and plots."""
