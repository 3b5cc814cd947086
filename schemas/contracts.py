"""The answer contracts. Free of pydantic, so that `verimill.answers` imports quickly."""

from typing import Literal

Contract = Literal[
    "choice",  # one of the listed options
    "number",  # integer or decimal
    "ratio",  # fraction, ratio or percentage
    "expression",
    "equation",  # equation or inequality
    "point",  # point or interval
    "list",  # set, list or ranking
    "boolean",
    "region",  # region, span or cell
    "category",  # a short name, a date or a time of day
    "free_form",  # has no deterministic checker, so it never reaches RL
    "assertion",  # any value that satisfies a stored program
]
