"""Reaching models: one interface, and behind it endpoints, the embedded model and batch files."""
