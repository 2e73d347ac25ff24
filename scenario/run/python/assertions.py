"""Making an `assert` show the values that it compared, and refuse one that is always true."""

import ast
from collections.abc import Iterator
from io import IOBase
from types import ModuleType
from typing import Any, TypeVar

from scenario.run.execute.masking import MASK, Masker

T = TypeVar("T")

OPERANDS = "__scenario_operands__"  # the class below, as compiled code calls it
_SEEN = "__scenario_seen__"
_LONGEST = 200  # characters of a value


class Operands:
    """The values of one `assert`, each evaluated once and in Python's own order."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._values: dict[str, object] = {}

    def see(self, text: str, value: T) -> T:
        self._values[text] = value
        return value

    def truth(self, text: str, value: T) -> T:
        """Pass on a value whose truth is asked, unless it is true whatever the device did."""
        if hasattr(type(value), "__self__") and text.endswith(f".{getattr(value, '__name__', '')}"):
            raise TypeError(f"{text} is a method, which is always true; call it")
        if isinstance(value, Iterator) and not isinstance(value, IOBase):
            raise TypeError(f"{text} is an iterator, which is always true; use all() or any()")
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


def explained(node: ast.Assert) -> list[ast.stmt]:
    """Give the statements that do what an `assert` does, and note its operands on the way."""
    place: dict[str, Any] = {"lineno": node.lineno, "col_offset": 0}

    def method(name: str, *arguments: ast.expr) -> ast.expr:
        function = ast.Attribute(ast.Name(_SEEN, ast.Load(), **place), name, ast.Load(), **place)
        return ast.Call(function, list(arguments), [], **place)

    def seen(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred) or _is_literal(value):
            return value
        return method("see", ast.Constant(ast.unparse(value), **place), value)

    def watched(test: ast.expr) -> ast.expr:
        match test:
            case ast.BoolOp(_, parts):
                test.values = list(map(watched, parts))
            case ast.UnaryOp(ast.Not(), part):
                test.operand = watched(part)
            case ast.Compare(left, _, others):
                test.left, test.comparators = seen(left), list(map(seen, others))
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
