"""The parameters that Python code names."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scenario.languages.python.bodies import Body, Survey
from scenario.languages.python.syntax import string
from scenario.steps.placeholders import NAME, Unusable, names_in
from scenario.steps.shell import parse_script

_NAME = re.compile(NAME)


def usable_names(survey: Survey) -> frozenset[str] | None:
    """Those that a file could use, or None for any. Each string may be a name or a script."""
    for body in survey.bodies:
        if any(node.attr == "params" and not _asked(holder) for _, node, holder in body.uses):
            return None
    texts = survey.strings
    return frozenset((*filter(_NAME.fullmatch, texts), *names_in("\n".join(texts))))


def needed_names(bodies: Iterable[Body], procedures: set[str]) -> tuple[str, ...]:
    """Those without which these functions cannot run: not one that they first ask after."""
    needed, optional = set[str](), set[str]()
    for body in bodies:
        for receiver, node, holder in body.uses:
            if node.attr == "params" and receiver in procedures and (name := _asked(holder)):
                (needed if isinstance(holder, ast.Subscript) else optional).add(name)
        for script, call in literal_scripts(body, procedures):
            with suppress(Unusable):  # running it says what is wrong
                needed.update(_without_values(parse_script(script).names, call))
    return tuple(sorted(needed - optional))


def _without_values(names: list[str], call: ast.Call) -> list[str]:
    """Leave out the placeholders that a call's `values` fill, or all if it is not written out."""
    for keyword in call.keywords:
        if keyword.arg in ("values", None):
            keys = (
                keyword.value.keys
                if keyword.arg and isinstance(keyword.value, ast.Dict)
                else [None]
            )
            given = [key and string(key) for key in keys]
            return [] if None in given else [name for name in names if name not in given]
    return names


def literal_scripts(body: Body, procedures: set[str]) -> Iterator[tuple[str, ast.Call]]:
    for receiver, node, call in body.uses:
        if node.attr == "shell" and receiver in procedures and isinstance(call, ast.Call):
            given = [*call.args, *(one.value for one in call.keywords if one.arg == "script")]
            if call.func is node and given and (script := string(given[0])):
                yield script, call


def _asked(holder: ast.AST) -> str:
    """The X of t.params["X"], t.params.get("X") or "X" in t.params."""
    match holder:
        case (
            ast.Subscript(_, ast.Constant(str(name)), ast.Load())
            | ast.Compare(ast.Constant(str(name)))
            | ast.Call(
                ast.Attribute(ast.Attribute(_, "params"), "get"), [ast.Constant(str(name)), *_]
            )
        ):
            return name
    return ""
