"""Parses a formula in the plain notation into a tree. Nothing here computes."""

import re
from fractions import Fraction
from typing import NamedTuple, TypeAlias

MAX_DEPTH = 40

FUNCTIONS = (
    "arcsin arccos arctan asin acos atan sinh cosh tanh sin cos tan cot sec csc exp ln lg log sqrt cbrt "
    "abs Abs floor ceiling ceil factorial binomial binom frac"
).replace(" ", "|")
_ALIASES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "log": "ln", "lg": "log10", "Abs": "abs"}
_ALIASES |= {"ceiling": "ceil", "binom": "binomial", "frac": "/"}
_TOKEN = re.compile(
    r" ?(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
    rf"|(?P<function>{FUNCTIONS}|√)"
    r"|(?P<constant>[pP]i|π|e(?![_\d])|(?<=\*)E\b)"
    r"|(?P<variable>[A-Za-zα-ωΔ](?: ?_ ?(?:\{[\w +-]+\}|[^\W_])|\d+)?'*)"
    r"|(?P<sign>\*\*|[-+*/^!°|(){}\[\]_,]))",
    re.ASCII,
)
_KNOWN_WORD = re.compile(rf"{FUNCTIONS}|pi|_\{{\w+\}}")
_PROSE = re.compile(r"[A-Za-z]{4}|[A-Za-z]{2} [A-Za-z]{2}|\b(?:is|or|of|to|in|no|not|and|the|by|if)\b")
_MIXED = re.compile(r"(?<![\w.^/_)}])(\d+)(?: (\d+)/(\d+)(?![\d.^])| ?frac ?\{ ?(\d+) ?\} ?\{ ?(\d+) ?\})")
_TIMES = re.compile(r"(?<=\d) [xX] (?=\d)|(?<=\^\d) (?=\d+\^)|(?<=\}) ?(?=\d+\^)|(?<=\d)x(?=10\^)")
_CLOSING = {"(": ")", "{": "}", "[": "]"}


class Call(NamedTuple):
    name: str
    arguments: tuple["Tree", ...] = ()


Tree: TypeAlias = Fraction | str | Call  # a string is a variable


class NotAFormula(ValueError):
    """The text is not mathematics that we read."""


def parse_formula(text: str) -> Tree | None:
    if _PROSE.search(_KNOWN_WORD.sub("#", text)):
        return None
    try:
        parser = _Parser(_MIXED.sub(_mixed_number, _TIMES.sub("*", text)))
        tree = parser.sum()
    except NotAFormula:
        return None
    return None if parser.tokens else tree


def variables(tree: Tree) -> frozenset[str]:
    if isinstance(tree, Call):
        return frozenset().union(*map(variables, tree.arguments))
    return frozenset([tree] if isinstance(tree, str) else [])


def _mixed_number(match: re.Match[str]) -> str:
    whole, top, bottom = (part for part in match.groups() if part)
    return f"({whole}+{top}/{bottom})" if int(top) < int(bottom) else match[0]


def _negative(tree: Tree) -> Tree:
    return Call("*", (Fraction(-1), tree))


class _Parser:
    """Recursive descent. Sums and products are flat, so a tree is only as deep as its brackets."""

    def __init__(self, text: str) -> None:
        self.tokens: list[tuple[str, str]] = []  # kind and text, last token first
        position = 0
        while position < len(text):
            token = _TOKEN.match(text, position)
            if not token or not token.lastgroup:
                raise NotAFormula
            self.tokens.append((token.lastgroup, token[token.lastgroup]))
            position = token.end()
        self.tokens.reverse()
        self.depth = 0
        self.inside_bars = False
        self.inside_function = False

    def take(self, *signs: str) -> str | None:
        return self.tokens.pop()[1] if self.tokens and self.tokens[-1][1] in signs else None

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            raise NotAFormula

    def sum(self) -> Tree:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            terms.append(self.product() if sign == "+" else _negative(self.product()))
        return Call("+", tuple(terms)) if len(terms) > 1 else terms[0]

    def product(self) -> Tree:
        factors = [self.signed()]
        while True:
            if self.take("/"):
                factors.append(Call("/", (Fraction(1), self.signed())))
            elif self.take("*"):
                factors.append(self.signed())
            elif self.factor_follows():
                factors.append(self.power())
            else:
                return Call("*", tuple(factors)) if len(factors) > 1 else factors[0]

    def factor_follows(self) -> bool:
        """Whether a product goes on without a sign. It never does with a number: `3 4` is not 12."""
        if not self.tokens:
            return False
        kind, text = self.tokens[-1]
        return kind not in ("number", "sign") or text in _CLOSING or (text == "|" and not self.inside_bars)

    def signed(self) -> Tree:
        return _negative(self.power()) if self.take("-", "+") == "-" else self.power()

    def power(self) -> Tree:
        tree = self.atom()
        if self.take("!"):
            tree = Call("factorial", (tree,))
        if self.take("°") and self.inside_function:
            tree = Call("*", (tree, Call("pi"), Fraction(1, 180)))
        if self.take("^", "**"):
            self.descend()
            tree = Call("^", (tree, self.signed()))
            self.depth -= 1
        return tree

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH or not self.tokens:
            raise NotAFormula

    def atom(self) -> Tree:
        self.descend()
        kind, text = self.tokens.pop()
        tree: Tree
        if kind == "number":
            tree = Fraction(text)
        elif kind == "constant":
            tree = Call("e" if text in "eE" else "pi")
        elif kind == "variable":
            tree = re.sub("[_{} ]", "", text)
        elif kind == "function":
            tree = self.function(text)
        elif text == "|":
            self.inside_bars = True
            tree = Call("abs", (self.sum(),))
            self.inside_bars = False
            self.expect("|")
        elif text in _CLOSING:
            tree = self.sum()
            self.expect(_CLOSING[text])
        else:
            raise NotAFormula
        self.depth -= 1
        return tree

    def function(self, name: str) -> Tree:
        if name in ("frac", "binom"):
            return Call(_ALIASES[name], (self.atom(), self.atom()))
        if name in ("√", "sqrt", "cbrt"):
            indexed = self.tokens[-1:] == [("sign", "[")]
            index = self.atom() if indexed else Fraction(3 if name == "cbrt" else 2)
            return Call("^", (self.atom(), Call("/", (Fraction(1), index))))
        base = self.atom() if name == "log" and self.take("_") else None
        exponent = self.atom() if self.take("^") else None
        arguments = self.arguments()
        if name == "log" and len(arguments) == 2:
            base = arguments.pop()
        if len(arguments) != (2 if name == "binomial" else 1):
            raise NotAFormula
        tree = Call(_ALIASES.get(name, name), tuple(arguments))
        if base is not None:
            tree = Call("/", (tree, Call("ln", (base,))))
        if exponent == _negative(Fraction(1)) and name in ("sin", "cos", "tan"):
            return Call("a" + name, tuple(arguments))
        return tree if exponent is None else Call("^", (tree, exponent))

    def arguments(self) -> list[Tree]:
        outer, self.inside_function = self.inside_function, True
        if self.take("("):
            arguments = [self.sum()]
            while self.take(","):
                arguments.append(self.sum())
            self.expect(")")
        else:  # `sin 2x` takes all of `2x`, but `sin x cos x` stops at `cos`
            factors = [self.power()]
            while self.tokens and self.tokens[-1][0] in ("variable", "constant"):
                factors.append(self.power())
            arguments = [Call("*", tuple(factors))]
        self.inside_function = outer
        return arguments
