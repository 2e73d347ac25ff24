"""Compiling a procedure so that a step in which nothing happened can be told from one that held.

An `assert` that holds leaves no trace, so it says when it runs, and each block inside a step says
when it does something. Each function says when an exception leaves it, as a pool may swallow that.
"""

import ast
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
    _mark(tree.body, in_step=False)
    # Under `python -O` a procedure's asserts would vanish, and it would pass.
    return compile(tree, file, "exec", dont_inherit=True, optimize=0)


def _mark(block: list[ast.stmt], in_step: bool) -> None:
    first = None
    for at, node in enumerate(block):
        if inner := list(blocks(node)):
            opens = isinstance(node, ast.With) and any(map(step_call, node.items))
            for each in inner:
                _mark(each, in_step or opens)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                _watch(node)
        elif in_step and first is None and _acts(node):
            first = at
    if first is not None:
        block.insert(first, _call(ACTED, block[first]))
    for at, node in reversed(list(enumerate(block))):
        # A tuple always holds, and the compiler should say so.
        if isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant | ast.Tuple):
            block[at : at + 1] = [_call(ASSERTED, node), *explained(node)]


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


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.Return):
        return not isinstance(node.value, ast.Constant | None)
    return not isinstance(node, ast.Pass | ast.Break | ast.Continue | ast.Global | ast.Nonlocal)
