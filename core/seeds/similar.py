"""Whether two questions ask the same thing."""

import re


def near_duplicate(a: str, b: str) -> bool:
    return re.findall(r"\w+", a.casefold()) == re.findall(r"\w+", b.casefold())
