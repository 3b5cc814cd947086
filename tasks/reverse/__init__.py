"""RevThink: beside each forward solution, a question that starts from the answer, and its own solution."""
