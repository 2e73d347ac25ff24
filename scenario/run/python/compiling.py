"""Compiling a procedure so that a step in which nothing happened can be told from one that held.

An `assert` that holds leaves no trace, so it says when it runs, and each block inside a step says
when it does something.
"""

import ast
from pathlib import Path
from types import CodeType
from typing import Any

from scenario.languages.python.syntax import blocks, step_call

# The functions that the compiled code calls.
ACTED, ASSERTED = "__scenario_acted__", "__scenario_asserted__"


def compiled(tree: ast.Module, file: Path) -> CodeType:
    """The tree is changed."""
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
        elif in_step and first is None and _acts(node):
            first = at
    if first is not None:
        block.insert(first, _call(ACTED, block[first]))
    for at, node in reversed(list(enumerate(block))):
        if isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant):
            block.insert(at, _call(ASSERTED, node))


def _call(function: str, before: ast.stmt) -> ast.stmt:
    place: dict[str, Any] = {"lineno": before.lineno, "col_offset": 0}
    return ast.Expr(ast.Call(ast.Name(function, ast.Load(), **place), [], [], **place), **place)


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr | ast.Return):
        return not isinstance(node.value, ast.Constant | None)
    return not isinstance(node, ast.Pass | ast.Break | ast.Continue | ast.Global | ast.Nonlocal)
