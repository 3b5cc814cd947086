"""The verifier: solve, refute, decide. It serves evolved and given questions alike."""
