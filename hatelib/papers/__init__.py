"""What belongs to these two papers alone: their claims, their figures and their models."""
