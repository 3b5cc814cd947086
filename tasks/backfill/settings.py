"""A backfill's settings: those that made the rows, changed only from the chosen stage on."""

from dataclasses import dataclass
from typing import Any

from verimill.config import Config, load_settings
from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import Manifest
from verimill.schemas.settings import ROLES, Endpoint, Settings
from verimill.tasks.backfill.choose import Chosen
from verimill.tasks.jobs import JOBS, checked_settings

ASKING = ("tag", "evolve")  # the stages that make the questions

# What belongs to which stage: the first of these that the job has.
_ROLE_STAGES = {
    "router": ("tag",),
    "evolver": ("evolve", "reverse"),
    "judge": ("evolve", "reverse"),
    "refuter": ("refute",),
    "reader": ("refute",),
    "decider": ("decide",),
}
_SOLVING = ("forward", "solve")
_ANY_STAGE = ("evolve.guessable_share", "evolve.reverse")
_INGEST = ("exclude", "validation_share")


@dataclass(frozen=True, slots=True)
class Redo:
    stage: str
    settings: Settings  # to run with
    pinned: dict[str, Any]
    stored: dict[str, Any]  # for the next backfill to start from
    before: dict[str, Endpoint]  # by role: who answered last time

    @property
    def keeps_questions(self) -> bool:
        return self.stage not in ASKING


def redo(manifest: Manifest, chosen: Chosen, stage: str | None, config: Config, overrides: dict[str, Any]) -> Redo:
    stages = list(JOBS[manifest.job])
    stage = stage or next(name for name in stages if name not in ASKING)
    if stage not in stages:
        raise VerimillError(f"--from must be one of {', '.join(stages)}.")
    earlier = stages[: stages.index(stage)]
    key = max(sorted(chosen.settings), key=chosen.settings.__getitem__)
    was, base = manifest.settings[key], manifest.configs.get(key)
    asked = load_settings(config, base=base, **overrides)
    old = Settings.model_validate(base) if base else asked
    new_endpoints, old_endpoints = asked.endpoints(), old.endpoints()

    roles, before = dict(asked.roles), dict[str, Endpoint]()
    for role in ROLES:
        own_stage = next((name for name in _ROLE_STAGES.get(role, _SOLVING) if name in stages), "tag")
        identity = _identity(was, role) or old_endpoints[role].identity
        before[role] = old_endpoints[role].model_copy(update=identity)
        changed = not base or overrides.get("model") or new_endpoints[role].identity != old_endpoints[role].identity
        if own_stage in earlier:
            if changed and asked.roles.get(role) != old.roles.get(role):
                raise _too_late(f"roles.{role}", own_stage)
            # Its replies are replayed, which takes the one model that gave them.
            others = (_identity(manifest.settings[each], role) for each in chosen.settings)
            if own_stage not in ASKING and any(other != identity for other in others):
                raise _too_late(f"The chosen rows had different models as {role}, which", own_stage)
        if own_stage in earlier or not changed:
            # The server may have moved, but a new model's server is not the old model's.
            roles[role] = (old_endpoints if changed else new_endpoints)[role].model_dump() | identity

    settings = asked.model_copy(update={"roles": roles, "limit": None, "target": None})
    pinned = checked_settings(manifest.job, settings)
    for name in sorted(was.keys() & pinned.keys() - set(_ANY_STAGE)):
        if was[name] != pinned[name]:
            if name in _INGEST:
                raise VerimillError(
                    f"A backfill cannot change {name}, which acts as seeds are read. Use another --out."
                )
            needs = "tag" if name in ("style", "evolve.canaries") else name.partition(".")[0]
            if needs in earlier:
                raise _too_late(name, needs)
    return Redo(stage, settings, pinned, asked.stored(), before)


def _identity(pinned: dict[str, Any], role: str) -> dict[str, Any]:
    return {name.rpartition(".")[2]: value for name, value in pinned.items() if name.startswith(f"roles.{role}.")}


def _too_late(what: str, stage: str) -> VerimillError:
    return VerimillError(f"{what} changes the stage {stage}. Backfill with --from {stage}.")
