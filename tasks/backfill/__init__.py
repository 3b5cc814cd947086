"""Redoing part of a run: which rows, under which settings, and what it would cost."""
