"""Python's own syntax: parsing a file, placing its nodes, and knowing a step."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import decode_source
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Range

JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


def parse(data: bytes, path: Path) -> ast.Module:
    """Parse a file, or raise a Refusal."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they are for whoever runs the file
            return ast.parse(data, path)
    except (SyntaxError, ValueError) as error:
        message, line = getattr(error, "msg", str(error)), getattr(error, "lineno", None)
        raise Refusal(Finding("procedure", message, path, max(line or 1, 1))) from error
    except (RecursionError, MemoryError) as error:
        raise _too_deep(path) from error


@contextmanager
def refusing_deep_code(path: Path) -> Iterator[None]:
    """Turn a RecursionError, from a walk through a file's tree, into a Refusal."""
    try:
        yield
    except RecursionError as error:
        raise _too_deep(path) from error


def _too_deep(path: Path) -> Refusal:
    return Refusal(Finding("limit", "the code is nested too deeply to follow", path))


class NodeRanges:
    """Tells where a file's nodes are. Their own columns count bytes, and not characters."""

    def __init__(self, data: bytes) -> None:
        self._lines: list[str] = []  # none if bytes and characters count alike
        if not data.isascii():
            with suppress(ValueError):  # the parser lets a comment hold bytes that are not UTF-8
                self._lines = decode_source(data).split("\n")

    def of(self, node: ast.expr) -> Range:
        line, end_line = node.lineno, node.end_lineno or node.lineno
        before, before_end = node.col_offset, node.end_col_offset or node.col_offset
        if self._lines:
            before = characters_in(self._lines[line - 1], before)
            before_end = characters_in(self._lines[end_line - 1], before_end)
        return Range(line, before + 1, end_line, before_end + 1)


def characters_in(line: str, size: int) -> int:
    """Count the characters in so many of a line's first bytes, as UTF-8."""
    return len(line.encode()[:size].decode(errors="replace"))


def string(node: ast.AST | None) -> str | None:
    """Give the text of a string literal, or None for anything else."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def truth(node: ast.expr) -> bool | None:
    """Tell whether a condition holds, or give None if that is known only when it runs."""
    match node:
        case ast.Constant(value):
            return bool(value)
        case ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Name(id="TYPE_CHECKING"):
            return False
        case ast.UnaryOp(ast.Not(), operand):
            holds = truth(operand)
            return None if holds is None else not holds
        case ast.BoolOp(operator, values):
            decisive = isinstance(operator, ast.Or)  # one such operand settles it
            operands = {truth(value) for value in values}
            if decisive in operands:
                return decisive
            return None if None in operands else not decisive
    return None


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Yield the lists of statements directly inside a statement, in the file's order."""
    if isinstance(statement, ast.Expr):  # as most are
        return
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        if inside := getattr(statement, field, None):
            if field in ("handlers", "cases"):
                yield from (clause.body for clause in inside)
            else:
                yield inside


def arguments(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def step_call(item: ast.withitem) -> ast.Call | None:
    """Give the call in `with t.step(...)`, whatever stands for `t`."""
    call = item.context_expr
    return call if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "step" else None


def text_node(step: ast.Call) -> ast.expr | None:
    """Give the argument of a step's call, if it has just one."""
    if len(step.args) + len(step.keywords) != 1:
        return None
    return step.args[0] if step.args else step.keywords[0].value


def step_text(step: ast.Call) -> str | None:
    return string(text_node(step))
