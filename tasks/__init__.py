"""The stages of each job, as plain async functions."""
