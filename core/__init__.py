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

__all__ = ["VerimillError", "demo", "import_results", "reverse", "run", "status", "verify"]
__all__ += ["doctor", "explain", "plan", "query", "view", "write_report"]
__all__ += ["calibrate", "evaluate", "loop", "train", "write_export"]
__all__ += ["backfill", "estimate_backfill", "restore"]

_HOMES = {"VerimillError": "schemas.errors", "status": "store.status"}
_HOMES |= {"doctor": "flows.doctor", "plan": "flows.plan", "explain": "report.explain", "query": "report.sql"}
_HOMES |= {"view": "report.viewer", "write_report": "report.render"}
_HOMES |= {"calibrate": "flows.student", "evaluate": "flows.student", "loop": "flows.loop", "train": "flows.train"}
_HOMES |= dict.fromkeys(("backfill", "estimate_backfill", "restore"), "flows.backfill")
_HOMES |= {"write_export": "export.write"}


def __getattr__(name: str) -> Any:
    # Late, so that a trainer that imports only the reward loads nothing else.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'flows.api')}"), name)
