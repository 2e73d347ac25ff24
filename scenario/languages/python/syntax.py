"""Python's own syntax: parsing a file, knowing a step, and telling what can never run."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Range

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


class Ranges:
    """Tells where a file's nodes are. Their own columns count bytes, and not characters."""

    def __init__(self, data: bytes) -> None:
        self._lines: list[str] = []
        with suppress(ValueError):  # the parser lets a comment hold bytes that are not UTF-8
            self._lines = [] if data.isascii() else decode_source(data).split("\n")

    def of(self, node: ast.expr) -> Range:
        end = node.end_lineno or node.lineno, node.end_col_offset or node.col_offset
        return Range(*self._point(node.lineno, node.col_offset), *self._point(*end))

    def _point(self, line: int, offset: int) -> tuple[int, int]:
        if self._lines:
            offset = len(self._lines[line - 1].encode()[:offset].decode(errors="replace"))
        return line, offset + 1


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


def leaves(*statements: ast.stmt) -> bool:
    """Whether what follows these statements is sure not to run."""
    return any(map(_leaves, statements))


def _leaves(statement: ast.stmt) -> bool:
    match statement:
        case ast.With(items, body):  # any other kind of `with` may swallow an exception
            return leaves(*body) and all(map(step_call, items))
        case ast.If(test, body, orelse):
            holds = truth(test)
            return (holds is False or leaves(*body)) and (holds is True or leaves(*orelse))
        case ast.While(test) if truth(test):
            return not any(isinstance(node, ast.Break) for node in ast.walk(statement))
        case ast.Try(body, handlers, orelse, finalbody):
            ways = [[*body, *orelse], *(handler.body for handler in handlers)]
            return leaves(*finalbody) or all(leaves(*way) for way in ways)
    return isinstance(statement, JUMPS)


def step_call(item: ast.withitem) -> ast.Call | None:
    """The call in `with t.step(...)`, whatever stands for `t`."""
    call = item.context_expr
    return call if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "step" else None


def receiver(call: ast.Call) -> str:
    """What stands for `t` in a step's call."""
    return ast.unparse(call.func).removesuffix(".step")


def text_node(call: ast.Call) -> ast.expr | None:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    return given[0] if len(given) == 1 else None


def step_text(call: ast.Call) -> str | None:
    return string(text_node(call))
