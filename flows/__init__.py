"""Prefect flows and their Ray tasks."""
