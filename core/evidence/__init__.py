"""Checking a solution against its image, its question and its program."""
