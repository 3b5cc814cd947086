"""Runs a model's short Python program in exact arithmetic, with no access to the machine."""

from verimill.sandbox.runner import Run, Session, run_program
from verimill.sandbox.values import ProgramError, Symbolic, to_text

__all__ = ["ProgramError", "Run", "Session", "Symbolic", "run_program", "to_text"]
