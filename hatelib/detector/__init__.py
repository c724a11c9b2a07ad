"""A detector of hate."""
