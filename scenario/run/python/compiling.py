"""Compiling a procedure so that a step in which nothing happened can be told from one that held.

An `assert` that holds leaves no trace, so it says when it runs, and each block inside a step says
when it does something. Each function says when an exception leaves it, as a pool may swallow that.
An `assert` also shows the values that it compared, and is refused if it is always true.
"""

import ast
import marshal
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.util import MAGIC_NUMBER
from io import IOBase
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

from scenario.languages.python.syntax import blocks, step_call
from scenario.run.execute.masking import MASK, Masker
from scenario.run.execute.procedure_reply import ExitCode, Reply

T = TypeVar("T")

# The functions that the compiled code calls.
ACTED, ASSERTED = "__scenario_acted__", "__scenario_asserted__"
ESCAPING, OPERANDS = "__scenario_escaping__", "__scenario_operands__"

_SEEN = "__scenario_seen__"
_LONGEST = 200  # characters of a value


@lru_cache(maxsize=64)
def compiled(source: bytes, file: Path, bytecode: bytes = b"") -> CodeType:
    """Compile a file with those calls put in, unless this Python has made its `bytecode`."""
    if bytecode.startswith(MAGIC_NUMBER):
        return cast(CodeType, marshal.loads(zlib.decompress(bytecode.removeprefix(MAGIC_NUMBER))))
    return _compile(ast.parse(source, file), file)


def as_bytecode(tree: ast.Module, file: Path) -> bytes:
    """Compile a file ahead of its case. If that warns or fails, it is left for the case to see."""
    try:
        with warnings.catch_warnings(action="error"):
            code = _compile(tree, file)
    except Exception:
        return b""
    return MAGIC_NUMBER + zlib.compress(marshal.dumps(code), 1)  # a plan holds thousands


def _compile(tree: ast.Module, file: Path) -> CodeType:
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
            block[at : at + 1] = [_call(ASSERTED, node), *_explained(node)]
        elif _is_guard(node):
            block.insert(at, _call(ASSERTED, node))


def _watch(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Put a function's body, but for its docstring, into a `try` that tells and raises again."""
    start = 0 if ast.get_docstring(function, clean=False) is None else 1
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


# Asserts


class Operands:
    """The values of one `assert`, each evaluated once and in Python's own order."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._values: dict[str, object] = {}

    def see(self, text: str, value: T) -> T:
        self._values[text] = value
        return value

    def compare(self, text: str, value: T) -> T:
        if isinstance(value, ExitCode):
            value.judged()  # an IntEnum on the left would compare it without its knowledge
        return self.see(text, value)

    def truth(self, text: str, value: T) -> T:
        """Pass on a value whose truth is asked, unless it is true whatever the device did."""
        if hasattr(type(value), "__self__") and text.endswith(f".{getattr(value, '__name__', '')}"):
            raise TypeError(f"{text} is a method, which is always true; call it")
        if isinstance(value, Iterator) and not isinstance(value, IOBase):
            raise TypeError(f"{text} is an iterator, which is always true; use all() or any()")
        if isinstance(value, Reply) and value and not value.length:
            raise TypeError(
                f"{text} has no bytes, and is true all the same; test its text or exit_code"
            )
        return value

    def failure(self, *message: object) -> AssertionError:
        """Make the error that the `assert` would raise, with the values as a note."""
        error = AssertionError(*message)
        shown = [
            f"{text} = {self._shown(value)}"
            for text, value in self._values.items()
            if not (callable(value) or isinstance(value, ModuleType | Iterator))
        ]
        if shown:
            error.add_note(f"where {', '.join(shown)}")
        return error

    def _shown(self, value: object) -> str:
        """Write a value out. It is masked before it is cut, so that no part of a secret is left."""
        if isinstance(value, bytes | bytearray) and self._masker.spans(bytes(value)):
            return MASK
        try:
            text = self._masker.text(repr(value))
        except Exception:
            text = f"<{type(value).__name__}>"
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _explained(node: ast.Assert) -> list[ast.stmt]:
    """Give the statements that do what an `assert` does, and note its operands on the way."""
    place: dict[str, Any] = {"lineno": node.lineno, "col_offset": 0}

    def method(name: str, *arguments: ast.expr) -> ast.expr:
        function = ast.Attribute(ast.Name(_SEEN, ast.Load(), **place), name, ast.Load(), **place)
        return ast.Call(function, list(arguments), [], **place)

    def seen(value: ast.expr, how: str = "see") -> ast.expr:
        if isinstance(value, ast.Starred) or _is_literal(value):
            return value
        return method(how, ast.Constant(ast.unparse(value), **place), value)

    def watched(test: ast.expr) -> ast.expr:
        match test:
            case ast.BoolOp(_, parts):
                test.values = list(map(watched, parts))
            case ast.UnaryOp(ast.Not(), part):
                test.operand = watched(part)
            case ast.Compare(left, [first, *_], others):
                how = "see" if isinstance(first, ast.Is | ast.IsNot) else "compare"
                test.left, test.comparators = seen(left, how), [seen(one, how) for one in others]
            case _:
                text = ast.Constant(ast.unparse(test), **place)
                if isinstance(test, ast.Call):  # as in text.startswith(word)
                    test.args = list(map(seen, test.args))
                    if isinstance(test.func, ast.Attribute):
                        test.func.value = seen(test.func.value)
                return method("truth", text, test)
        return test

    start = ast.Call(ast.Name(OPERANDS, ast.Load(), **place), [], [], **place)
    fail = ast.Raise(method("failure", *filter(None, [node.msg])), **place)
    return [
        ast.Assign([ast.Name(_SEEN, ast.Store(), **place)], start, **place),
        ast.If(ast.UnaryOp(ast.Not(), watched(node.test), **place), [fail], [], **place),
    ]


def _is_literal(value: ast.expr) -> bool:
    if isinstance(value, ast.Constant):
        return True
    return not any(isinstance(part, ast.Name) for part in ast.walk(value))
