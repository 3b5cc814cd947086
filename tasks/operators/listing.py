"""The catalogue as Markdown tables, for `verimill operators` and the docs."""

from collections.abc import Iterable

from verimill.tasks.operators.catalogue import Catalogue
from verimill.tasks.operators.parts import TRAITS


def _table(title: str, header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [header.split(", "), ["---"] * len(header.split(", ")), *([_cell(cell) for cell in row] for row in rows)]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    text = ", ".join(value) if isinstance(value, list) else f"{value:g}" if isinstance(value, float) else str(value)
    return " ".join(text.replace("|", "\\|").split())


def markdown(catalogue: Catalogue) -> str:
    routes, skills, contracts = catalogue.routes.items(), catalogue.skills.items(), catalogue.contracts.items()
    fitting = {name: [each for each in catalogue.permitted if each.route == name] for name in catalogue.routes}
    tables = [
        _table(
            "Routes",
            "Route, Images, Offers, VeriEvol topics, Weight",
            ([name, each.summary, each.offers, each.topics, each.weight] for name, each in routes),
        ),
        _table(
            "Skills",
            "Skill, Instruction, Needs, Contracts, Weight",
            ([name, each.ask, each.needs, each.contracts, each.weight] for name, each in skills),
        ),
        _table(
            "Contracts",
            "Contract, Answer, Needs, Weight",
            ([name, each.answer, each.needs, each.weight] for name, each in contracts),
        ),
        _table("Traits", "Trait, The image has", TRAITS.items()),
        _table(
            "Compatibility",
            "Route, Operators, Skills ruled out, Contracts ruled out",
            (
                [
                    name,
                    len(operators),
                    sorted(set(catalogue.skills) - {each.skill for each in operators}),
                    sorted(set(catalogue.contracts) - {each.contract for each in operators}),
                ]
                for name, operators in fitting.items()
            ),
        ),
    ]
    return "\n\n".join(tables) + "\n"
