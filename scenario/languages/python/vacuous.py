"""Finding a `t.expect` that the call before it makes true, where both are written out in full."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from scenario.core.findings import Finding
from scenario.languages.python.syntax import blocks
from scenario.steps.model import Action, Assertion

_ENDINGS = frozenset(("length", "until", "until_pattern", "timeout_ms"))


def vacuous_expectations(block: Sequence[ast.stmt], path: Path) -> Iterator[Finding]:
    """Report them in a block of statements, and in all the blocks inside it."""
    action = None
    for statement in block:
        call = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            action = None
            for inner in blocks(statement):
                yield from vacuous_expectations(inner, path)
        elif call.func.attr != "expect":
            action = _action(call.func.attr, call)
        elif action and (assertion := _assertion(call)):
            from scenario.steps.vacuous import Vacuous
            from scenario.steps.validation import faults_of

            for _, error, _ in faults_of(
                [action._replace(assertions=(assertion,))], {}, doubting=True
            ):
                if isinstance(error, Vacuous):
                    yield Finding("expectation-vacuous", str(error), path, call.lineno)


def _action(command: str, call: ast.Call) -> Action | None:
    """Make an action of a call's keywords. What is sent has no bearing on how the reply ends."""
    if _ENDINGS.isdisjoint(keyword.arg for keyword in call.keywords):
        return None
    try:
        keys = {str(k.arg): ast.literal_eval(k.value) for k in call.keywords if k.arg != "port"}
    except ValueError:
        return None
    script = {} if command == "serial_read" else {"script": "00"}
    return Action(0, {"command": command, **keys, **script}, literal=True)


def _assertion(call: ast.Call) -> Assertion | None:
    try:
        extractor, matcher, expected = map(ast.literal_eval, call.args)
    except ValueError:
        return None
    if call.keywords or not (isinstance(extractor, str) and isinstance(matcher, str)):
        return None
    return Assertion(0, extractor, matcher, tuple(expected) if type(expected) is list else expected)
