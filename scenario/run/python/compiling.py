"""Compiling a procedure so that a step in which nothing happened can be told from one that held.

An `assert` that holds leaves no trace, so it says when it runs, and each block inside a step says
when it does something. Each function says when an exception leaves it, as a pool may swallow that.
"""

import ast
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

from scenario.languages.python.syntax import blocks, step_call
from scenario.run.python.assertions import explained

# The functions that the compiled code calls.
ACTED, ASSERTED = "__scenario_acted__", "__scenario_asserted__"
ESCAPING = "__scenario_escaping__"


@lru_cache(maxsize=64)
def compiled(source: bytes, file: Path) -> CodeType:
    """Compile a file, with those calls put in."""
    tree = ast.parse(source, file)
    _mark(tree.body, lambda _: False)
    # Under `python -O` a procedure's asserts would vanish, and it would pass.
    return compile(tree, file, "exec", dont_inherit=True, optimize=0)


def _mark(block: list[ast.stmt], acts: Callable[[ast.stmt], bool]) -> None:
    """Put the calls into a block. `acts` tells the statements that count for the step around it."""
    first = None
    for at, node in enumerate(block):
        if inner := list(blocks(node)):
            acts_inside = acts
            if isinstance(node, ast.With) and any(map(step_call, node.items)):
                acts_inside = _acts_beyond_preparing if _judges(node) else _acts
            for each in inner:
                _mark(each, acts_inside)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                _watch(node)
        elif first is None and acts(node):
            first = at
    if first is not None:
        block.insert(first, _call(ACTED, block[first]))
    for at, node in reversed(list(enumerate(block))):
        # A tuple always holds, and the compiler should say so.
        if isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant | ast.Tuple):
            block[at : at + 1] = [_call(ASSERTED, node), *explained(node)]
        elif _is_guard(node):
            block.insert(at, _call(ASSERTED, node))


def _watch(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Put a function's body, but for its docstring, into a `try` that tells and raises again."""
    start = ast.get_docstring(function, clean=False) is not None
    if body := function.body[start:]:
        place: dict[str, Any] = {"lineno": body[0].lineno, "col_offset": 0}
        tell = [_call(ESCAPING, body[0]), ast.Raise(**place)]
        handler = ast.ExceptHandler(None, None, tell, **place)
        function.body[start:] = [ast.Try(body, [handler], [], [], **place)]


def _call(function: str, before: ast.stmt) -> ast.stmt:
    place: dict[str, Any] = {"lineno": before.lineno, "col_offset": 0}
    return ast.Expr(ast.Call(ast.Name(function, ast.Load(), **place), [], [], **place), **place)


def _judges(node: ast.stmt) -> bool:
    """Whether a statement is, or holds, an `assert` or an expectation."""
    match node:
        case ast.Assert() | ast.Expr(ast.Call(ast.Attribute(attr="expect" | "measure"))):
            return True
    return any(_judges(inner) for block in blocks(node) for inner in block)


def _is_guard(node: ast.stmt) -> bool:
    """Whether a statement judges as an `assert` does, like `if wrong: raise ...`."""
    match node:
        case ast.If(test, [*_, ast.Raise()]):
            return not isinstance(test, ast.Constant)
    return False


def _acts_beyond_preparing(node: ast.stmt) -> bool:
    """A step that is there to judge has done nothing if it only assigned and printed."""
    match node:
        case ast.Assign() | ast.AnnAssign() | ast.Expr(ast.Call(ast.Name("print"))):
            return False
    return _acts(node)


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.Return):
        return not isinstance(node.value, ast.Constant | None)
    return not isinstance(node, ast.Pass | ast.Break | ast.Continue | ast.Global | ast.Nonlocal)
