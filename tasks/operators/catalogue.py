"""Which operators exist, which to use for a seed, and what to tell the model."""

import difflib
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import get_args

from verimill.schemas.base import digest
from verimill.schemas.contracts import Contract
from verimill.schemas.errors import VerimillError
from verimill.tasks.operators.parts import AnswerForm, Part, Route, Skill, read_parts, yaml_files

_FOLDERS = ("routes", "skills", "contracts")


@dataclass(frozen=True)
class Operator:
    route: str
    skill: str
    contract: Contract


@dataclass(frozen=True)
class Catalogue:
    routes: dict[str, Route]
    skills: dict[str, Skill]
    contracts: dict[str, AnswerForm]

    @cached_property
    def parts(self) -> dict[str, Part]:
        """By the key that weights use, as in "skill.extremum"."""
        kinds: dict[str, Mapping[str, Part]] = {"route": self.routes, "skill": self.skills, "contract": self.contracts}
        return {f"{kind}.{name}": part for kind, parts in kinds.items() for name, part in parts.items()}

    @cached_property
    def fingerprint(self) -> str:
        return digest({key: part.model_dump() for key, part in self.parts.items()})

    @cached_property
    def permitted(self) -> list[Operator]:
        """The compatibility table: the route offers all that the skill and contract need, and those two agree."""
        return [
            Operator(route_id, skill_id, contract)
            for route_id, route in self.routes.items()
            for skill_id, skill in self.skills.items()
            for contract in dict.fromkeys(skill.contracts)
            if {*skill.needs, *self.contracts[contract].needs} <= set(route.offers)
        ]

    def route_menu(self) -> str:
        return "\n".join(f"{name}: {route.summary}" for name, route in self.routes.items())

    def operator(self, route: str, skill: str, contract: str) -> Operator:
        """Raises VerimillError, with what would fit, for a composition that is not permitted."""
        for key in (f"route.{route}", f"skill.{skill}", f"contract.{contract}"):
            self._require(key)
        fitting = [each for each in self.permitted if (each.route, each.skill) == (route, skill)]
        for each in fitting:
            if each.contract == contract:
                return each
        if fitting:
            options = ", ".join(each.contract for each in fitting)
            raise VerimillError(f"{skill} on the {route} route cannot have a {contract} answer; use one of {options}")
        skills = ", ".join(dict.fromkeys(each.skill for each in self.permitted if each.route == route))
        raise VerimillError(f"the {route} route does not support the skill {skill}; use one of {skills}")

    def check_weights(self, weights: Mapping[str, float]) -> None:
        for key, weight in weights.items():
            self._require(key)
            if not (math.isfinite(weight) and weight >= 0):
                raise VerimillError(f"the weight of {key} is {weight}; give 0 (off) or a positive number")
        if not any(self._enabled(each, weights) for each in self.permitted):
            raise VerimillError("the weights turn off every operator; leave on a route, skill and contract that fit")

    def choose(self, routes: list[str], count: int, rng: random.Random, weights: Mapping[str, float]) -> list[Operator]:
        """Up to `count` operators. No skill repeats until all are used, and each route gets a turn."""
        self.check_weights(weights)
        wanted = [route for route in routes if route in self.routes] or ["generic"]
        pool = [each for each in self.permitted if each.route in wanted and self._enabled(each, weights)]
        chosen: list[Operator] = []
        while pool and len(chosen) < count:
            options = _unused(_unused(pool, chosen, "skill"), chosen, "route")
            for kind in ("route", "skill", "contract"):
                names = list(dict.fromkeys(getattr(each, kind) for each in options))
                [name] = rng.choices(names, [self._weight(f"{kind}.{each}", weights) for each in names])
                options = [each for each in options if getattr(each, kind) == name]
            chosen += options
            pool.remove(options[0])
        return chosen

    def prompt(self, operators: list[Operator]) -> str:
        """The text for one call that writes a question for each numbered operator."""
        routes = list(dict.fromkeys(each.route for each in operators))
        blocks = [
            f"Image type: {name}\nMoves: {'; '.join(route.moves)}.\n"
            f"The answer must need: {route.evidence}.\nAvoid: {route.avoid}."
            for name, route in ((name, self.routes[name]) for name in routes)
        ]
        lines, first_use = [], dict[str, int]()
        for number, each in enumerate(operators, 1):
            earlier = first_use.setdefault(each.contract, number)
            answer = self.contracts[each.contract].answer if earlier == number else f"as in {earlier}"
            route = f"({each.route}) " if len(routes) > 1 else ""
            lines.append(f"{number}. {route}{self.skills[each.skill].ask} Answer: {answer}.")
        return "\n\n".join([*blocks, "\n".join(["Operators:", *lines])])

    def _weight(self, key: str, weights: Mapping[str, float]) -> float:
        return weights.get(key, self.parts[key].weight)

    def _enabled(self, operator: Operator, weights: Mapping[str, float]) -> bool:
        return all(self._weight(f"{kind}.{name}", weights) for kind, name in vars(operator).items())

    def _require(self, key: str) -> None:
        if key not in self.parts:
            close = difflib.get_close_matches(key, self.parts, n=1, cutoff=0.7)
            hint = f"did you mean {close[0]}?" if close else "`verimill operators` lists them."
            raise VerimillError(f"{key} is not a route, skill or contract; {hint}")


def _unused(options: list[Operator], chosen: list[Operator], kind: str) -> list[Operator]:
    used = {getattr(each, kind) for each in chosen}
    return [each for each in options if getattr(each, kind) not in used] or options


@cache
def load_catalogue(folder: str | None = None) -> Catalogue:
    """The built-in files, with those of a user's folder on top."""
    base = Catalogue({}, {}, {}) if folder is None else load_catalogue(None)
    root = Path(__file__).parent if folder is None else _user_folder(folder)
    catalogue = Catalogue(
        read_parts(root / "routes", Route, base.routes),
        read_parts(root / "skills", Skill, base.skills),
        read_parts(root / "contracts", AnswerForm, base.contracts),
    )
    if unknown := sorted(set(catalogue.contracts) - set(get_args(Contract))):
        raise VerimillError(
            f"{root / 'contracts'}: {unknown[0]!r} has no answer checker; a contract file must be named after one of "
            + ", ".join(get_args(Contract))
        )
    used = {f"{kind}.{name}" for each in catalogue.permitted for kind, name in vars(each).items()}
    if idle := [key for key in catalogue.parts if key not in used and catalogue.parts[key] != base.parts.get(key)]:
        raise VerimillError(f"{root}: {idle[0]} fits into no operator; check its `needs`, `offers` and `contracts`")
    return catalogue


def _user_folder(folder: str) -> Path:
    root = Path(folder).expanduser()
    layout = "operator files go in its routes/, skills/ or contracts/ subfolder, as NAME.yaml"
    if not root.is_dir():
        raise VerimillError(f"the operators folder {folder} does not exist or is not a folder")
    visible = [path for path in root.iterdir() if path.is_dir() and not path.name.startswith(".")]
    for place in (root, *(path for path in visible if path.name not in _FOLDERS)):
        if stray := yaml_files(place):
            raise VerimillError(f"{stray[0]} would be ignored: {layout}")
    if not any(yaml_files(root / name) for name in _FOLDERS):
        raise VerimillError(f"{folder} holds no operator files: {layout}")
    return root
