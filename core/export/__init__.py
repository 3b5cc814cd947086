"""Rows out of runs and into trainers. Our own training takes its rows, prompts and targets from here too."""
