"""Python's own syntax: parsing a file, and telling which statements can never run."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from scenario.findings import Finding, Refusal

JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


def parse(data: bytes, path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # they are for whoever runs the file
            return ast.parse(data, path)
    except (SyntaxError, ValueError) as error:
        message, line = getattr(error, "msg", str(error)), getattr(error, "lineno", None)
        raise Refusal(Finding("procedure", message, path, max(line or 1, 1))) from error
    except (RecursionError, MemoryError) as error:
        raise too_deep(path) from error


def too_deep(path: Path) -> Refusal:
    return Refusal(Finding("limit", "the code is nested too deeply to follow", path))


def string(node: ast.AST | None) -> str | None:
    """The text of a string literal, or None for anything else."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def truth(node: ast.expr) -> bool | None:
    """Whether a condition holds, or None if that is known only when it runs."""
    match node:
        case ast.Constant(value):
            return bool(value)
        case ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Name(id="TYPE_CHECKING"):
            return False
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := truth(operand)) is None else not inner
        case ast.BoolOp(operator, values):
            decisive = isinstance(operator, ast.Or)
            known = {truth(value) for value in values}
            return decisive if decisive in known else None if None in known else not decisive
    return None


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly inside a statement, in the file's order."""
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        if inside := getattr(statement, field, None):
            if field in ("handlers", "cases"):
                yield from (clause.body for clause in inside)
            else:
                yield inside


def never_ends(block: Sequence[ast.stmt], jumps: tuple[type[ast.stmt], ...] = JUMPS) -> bool:
    """Whether what follows these statements is sure not to run."""
    return any(leaves(statement, jumps) for statement in block)


def leaves(statement: ast.stmt, jumps: tuple[type[ast.stmt], ...] = JUMPS) -> bool:
    match statement:
        case ast.If(test, body, orelse):
            holds = truth(test)
            return (holds is False or never_ends(body, jumps)) and (
                holds is True or never_ends(orelse, jumps)
            )
        case ast.With(items, body):
            if not all(step_call(item) for item in items):  # it may swallow an exception
                jumps = tuple(jump for jump in jumps if jump is not ast.Raise)
            return never_ends(body, jumps)
        case ast.Try(body, handlers, orelse, finalbody):
            ways = [[*body, *orelse], *(handler.body for handler in handlers)]
            return never_ends(finalbody, jumps) or all(never_ends(way, jumps) for way in ways)
    return isinstance(statement, jumps)


def step_call(item: ast.withitem) -> ast.Call | None:
    """The call in `with t.step(...)`, whatever `t` is named."""
    match item.context_expr:
        case ast.Call(ast.Attribute(ast.Name(), "step")) as call:
            return call
    return None
