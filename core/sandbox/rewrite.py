"""Turns a program into one function for Monty, whose literals and operators are exact."""

import ast
import re
import textwrap
from collections.abc import Collection
from fractions import Fraction

from verimill.sandbox import vocabulary
from verimill.sandbox.values import ProgramError

MAX_LENGTH = 20_000
PREFIX = "_vm_"  # of the prelude's helpers, where a program's own names cannot hide them
_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div",
    ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "power",
}  # fmt: skip
_ORDERS: dict[type, str] = {ast.Lt: "Lt", ast.LtE: "Le", ast.Gt: "Gt", ast.GtE: "Ge"}
_METHODS = vocabulary.NUMBER_METHODS | vocabulary.SYMPY_METHODS
_MODULES = vocabulary.LIBRARY_MODULES | vocabulary.NATIVE_MODULES


def parse_program(code: str) -> ast.Module:
    if len(code) > MAX_LENGTH:
        raise ProgramError(f"the program is longer than {MAX_LENGTH:,} characters")
    code = textwrap.dedent(re.sub(r"(?m)^[ \t]*```\w*[ \t]*$", "", code))
    try:
        try:
            return ast.parse(code)
        except SyntaxError:
            if "\n" in code.strip() or "\\n" not in code:
                raise
            return ast.parse(code.replace("\\n", "\n"))  # line breaks escaped twice in a JSON reply
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"the program is not valid Python: {error}") from error


def compile_program(tree: ast.Module, variables: Collection[str], library: Collection[str]) -> tuple[str, list[str]]:
    """The source of `_program`, and the variables that it takes, in order. It uses up the tree."""
    rewriter = _Rewriter(variables, library)
    try:
        body = ast.unparse(rewriter.visit(tree))
    except RecursionError as error:
        raise ProgramError("the program is too deeply nested") from error
    if "answer" not in rewriter.stored and "answer" not in variables:
        raise ProgramError("the program never assigns `answer`")
    taken = [name for name in variables if name in rewriter.loaded or name == "answer"]
    defaults = [f"{PREFIX}{helper}={helper}" for helper in sorted(rewriter.helpers)]
    imports = []
    for name in sorted(rewriter.loaded.difference(variables)):
        # A bare E or N is more likely a fact that the model forgot than a name of sympy's.
        if (len(name) > 1 or rewriter.star) and (source := rewriter.lookup(name)):
            defaults.append(f"{name}={source}")
        elif name in vocabulary.NATIVE_MODULES:
            imports.append(f"import {name}\n")
        elif name in ("x", "y", "z") and name not in rewriter.stored:  # the unknown of a label such as 3x+5
            defaults.append(f"{name}=Expr(['Symbol', {name!r}])")
        elif name not in rewriter.stored:
            raise ProgramError(f"`{name}` is neither a fact nor available to programs")
    body = textwrap.indent(f"{''.join(imports)}{body}\nreturn answer", " ")
    return f"def _program({', '.join(taken + defaults)}):\n{body}", taken


class _Rewriter(ast.NodeTransformer):
    def __init__(self, variables: Collection[str], library: Collection[str]) -> None:
        self.variables = variables
        self.library = library
        self.modules = dict(vocabulary.USUAL_IMPORTS)
        self.imported: set[str] = set()
        self.loaded: set[str] = set()
        self.stored: set[str] = set()
        self.helpers: set[str] = set()
        self.star = False
        self.sites = 0

    def lookup(self, name: str) -> str | None:
        """Prelude source for a library name."""
        name = vocabulary.SYNONYMS.get(name, name)
        if name in self.library:
            return f"LIBRARY[{name!r}]"
        if name in vocabulary.SYMPY_FUNCTIONS - vocabulary.NATIVE_MODULES:
            return f"algebra({name!r}, {name in vocabulary.SIMPLIFIERS})"
        if name == "isclose":
            return "lambda *a, **k: close(0, *a, **k)"
        return name if name in vocabulary.BUILTINS else None

    def member(self, module: str, name: str) -> ast.expr:
        source = "algebra('re')" if name == "re" else self.lookup(name)
        if source is None:
            raise ProgramError(f"{module}.{name} is not available to programs")
        self.helpers.update(("LIBRARY", "algebra", "close"))
        return ast.parse(re.sub(r"\b(LIBRARY|algebra|close)\b", PREFIX + r"\1", source), mode="eval").body

    def helper(self, name: str, *arguments: ast.expr | str | int) -> ast.Call:
        self.helpers.add(name)
        nodes = [item if isinstance(item, ast.expr) else ast.Constant(item) for item in arguments]
        return ast.Call(ast.Name(PREFIX + name), nodes, [])

    def module_of(self, node: ast.expr) -> str | None:
        match node:
            case ast.Name(name) if name in self.imported or not (name in self.variables or name in self.stored):
                return "sympy" if name == "S" else self.modules.get(name)
            case ast.Attribute(value, "S") if self.module_of(value) == "sympy":
                return "sympy"
        return None

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id.startswith(PREFIX):
            raise ProgramError(f"`{node.id}` is not available to programs")
        (self.stored if isinstance(node.ctx, ast.Store) else self.loaded).add(node.id)
        return node

    def visit_arg(self, node: ast.arg) -> ast.arg:
        self.stored.add(node.arg)
        return ast.arg(node.arg)

    def _visit_definition(self, node: ast.FunctionDef | ast.ExceptHandler) -> ast.AST:
        self.stored.add(node.name or "")
        return self.generic_visit(node)

    visit_FunctionDef = visit_ExceptHandler = _visit_definition

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        raise ProgramError("classes are not available to programs")

    def visit_Global(self, node: ast.Global) -> ast.stmt:
        return ast.Nonlocal(node.names)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, float) or node.value == float("inf"):
            return node
        return self.helper("fraction", *Fraction(repr(node.value)).as_integer_ratio())

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if type(node.op) not in _OPERATORS:
            return self.generic_visit(node)
        return self.helper(_OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        value = self.visit(ast.BinOp(current, node.op, node.value))
        return ast.Assign([self.visit(node.target)], value, lineno=0)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.sites += 1
        site = self.sites
        match node:
            case ast.Compare(ast.Call(ast.Name("abs"), [gap]), [ast.Lt() | ast.LtE() as order], [tolerance]):
                return self.helper("within", site, self.visit(gap), _ORDERS[type(order)], self.visit(tolerance))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as test], [right]):
                same = self.helper("equal", site, self.visit(left), self.visit(right))
                return same if isinstance(test, ast.Eq) else ast.UnaryOp(ast.Not(), same)
            case ast.Compare(left, [relation], [right]) if type(relation) in _ORDERS:
                return self.helper("ordered", self.visit(left), _ORDERS[type(relation)], self.visit(right))
        return self.generic_visit(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        self.generic_visit(node)
        if node.format_spec is None:
            node.value = self.helper("text", node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr.startswith("_") or node.attr == "tree" or not isinstance(node.ctx, ast.Load):
            raise ProgramError(f"`.{node.attr}` is not available to programs")
        module = self.module_of(node.value)
        if module is not None and (module in vocabulary.LIBRARY_MODULES or node.attr in vocabulary.REPLACED):
            return self.member(module, node.attr)
        if isinstance(node.value, ast.Name) and node.value.id == "str":
            return ast.parse(f"lambda text, *rest: text.{node.attr}(*rest)", mode="eval").body
        if node.attr in ("get", "count", "index"):  # as in key=prices.get: Monty has no bound methods
            call = ast.Call(ast.Attribute(self.visit(node.value), node.attr), [ast.Name(PREFIX)], [])
            return ast.Lambda(ast.arguments([], [ast.arg(PREFIX)], None, [], [], None, []), call)
        if node.attr in vocabulary.SYMPY_ATTRIBUTES:
            return self.helper("attribute", self.visit(node.value), node.attr)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        arguments = [self.visit(argument) for argument in node.args]
        match node.func:
            case ast.Attribute(value, name) if name in _METHODS and self.module_of(value) is None:
                call = self.helper("method", self.visit(value), name, *arguments)
            case ast.Attribute(value, "get" | "count" | "index" | "start" | "end" | "center" as name):
                call = ast.Call(ast.Attribute(self.visit(value), name), arguments, [])
            case ast.Name(name) if name in self.variables and self.lookup(name):  # a fact called `max`
                self.helpers.update({name} & vocabulary.BUILTINS)
                function = ast.Name(PREFIX + name) if name in vocabulary.BUILTINS else self.member("", name)
                call = ast.Call(function, arguments, [])
            case _:
                call = ast.Call(self.visit(node.func), arguments, [])
        call.keywords = [self.visit(keyword) for keyword in node.keywords]
        return call

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        kept: list[ast.stmt] = [ast.Pass()]
        for alias in node.names:
            name = alias.asname or alias.name
            self.modules[name] = _permitted(alias.name)
            self.imported.add(name)
            if alias.name in vocabulary.NATIVE_MODULES:
                self.stored.add(name)
                kept.append(ast.Import([alias]))
        return kept

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module = _permitted(node.module or "")
        kept: list[ast.stmt] = [ast.Pass()]
        for alias in node.names:
            name = alias.asname or alias.name
            if name == "*":
                self.star = True
            elif module in vocabulary.NATIVE_MODULES and alias.name not in vocabulary.REPLACED:
                kept.append(ast.ImportFrom(module, [alias], 0))
            elif node.module == "sympy.abc":
                kept.append(ast.Assign([ast.Name(name)], self.helper("symbol", alias.name), lineno=0))
            elif self.lookup(alias.name):  # one that we lack does no harm until it is used
                kept.append(ast.Assign([ast.Name(name)], self.member(module, alias.name), lineno=0))
            else:
                continue
            self.imported.add(name)
            self.stored.add(name)
        return kept


def _permitted(module: str) -> str:
    package = module.partition(".")[0]
    if package not in _MODULES:
        raise ProgramError(f"programs cannot import {module}")
    return package
