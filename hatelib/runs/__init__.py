"""Finished work: what identifies a run, where it is stored, and how it is published."""
