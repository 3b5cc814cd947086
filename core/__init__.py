"""Verified reasoning data from easy seeds."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verimill.flows.api import demo, import_results, reverse, run, verify
    from verimill.schemas.errors import VerimillError
    from verimill.store.status import status

__all__ = ["VerimillError", "demo", "import_results", "reverse", "run", "status", "verify"]

_HOMES = {"VerimillError": "schemas.errors", "status": "store.status"}


def __getattr__(name: str) -> Any:
    # Late, so that a trainer that imports only the reward loads nothing else.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'flows.api')}"), name)
