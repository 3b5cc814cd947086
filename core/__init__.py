"""Verified reasoning data from easy seeds."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verimill.export.write import write_export
    from verimill.flows.api import demo, import_results, reverse, run, verify
    from verimill.flows.backfill import backfill, estimate_backfill, restore
    from verimill.flows.doctor import doctor
    from verimill.flows.loop import loop
    from verimill.flows.plan import plan
    from verimill.flows.student import calibrate, evaluate
    from verimill.flows.train import train
    from verimill.report.explain import explain
    from verimill.report.render import write_report
    from verimill.report.sql import query
    from verimill.report.viewer import view
    from verimill.schemas.errors import VerimillError
    from verimill.store.status import status

__all__ = [
    "VerimillError", "backfill", "calibrate", "demo", "doctor", "estimate_backfill", "evaluate", "explain",
    "import_results", "loop", "plan", "query", "restore", "reverse", "run", "status", "train", "verify", "view",
    "write_export", "write_report",
]  # fmt: skip

_EXPORTS = {
    "export.write": ["write_export"],
    "flows.api": ["demo", "import_results", "reverse", "run", "verify"],
    "flows.backfill": ["backfill", "estimate_backfill", "restore"],
    "flows.doctor": ["doctor"],
    "flows.loop": ["loop"],
    "flows.plan": ["plan"],
    "flows.student": ["calibrate", "evaluate"],
    "flows.train": ["train"],
    "report.explain": ["explain"],
    "report.render": ["write_report"],
    "report.sql": ["query"],
    "report.viewer": ["view"],
    "schemas.errors": ["VerimillError"],
    "store.status": ["status"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    # Late, so that a trainer that imports only the reward loads nothing else.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
