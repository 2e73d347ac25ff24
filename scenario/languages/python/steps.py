"""Following a variant through the functions of its file, to the steps in the order written."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Position
from scenario.languages.python.bodies import Body
from scenario.languages.python.syntax import Ranges, step_text
from scenario.spec.model import Row, collapse

MAX_VISITS = 500_000  # of names and steps: functions that each call the next twice never end

# A row's origin: each mention on the way from the variant, with the function that it is in.
# The last is the step's own call.
Route = tuple[tuple[Body, ast.Call | ast.Name], ...]


class Walk:
    def __init__(self, path: Path, ranges: Ranges) -> None:
        self.path, self._ranges = path, ranges
        self._budget = MAX_VISITS
        self._live: set[ast.Call] = set()
        self._reached: set[Body] = set()

    def from_variant(self, variant: Body) -> tuple[tuple[Row, ...], list[Body]]:
        """The variant's steps, and every function that it reaches."""
        stepless: dict[Body, bool] = {}
        rows: list[Row] = []
        self._follow(variant, (), 1, False, rows, stepless)
        self._reached.update(stepless)
        return tuple(rows), list(stepless)

    def _follow(
        self,
        body: Body,
        route: Route,
        base: int,
        dead: bool,
        rows: list[Row],
        stepless: dict[Body, bool],
    ) -> None:
        self._budget -= len(body.events)
        if self._budget < 0:
            message = f"the variants pass more than {MAX_VISITS:,} steps and names in all"
            raise Refusal(Finding("limit", message, self.path))
        count = len(rows)
        stepless[body] = True  # also while it is open, so that recursion counts once
        for node, depth, dead_here in body.events:
            if isinstance(node, ast.Call):
                text = step_text(node)
                shown = collapse(text) if text is not None else ast.unparse(node)
                origin, where = (*route, (body, node)), self._ranges.of(node)
                rows.append(Row(shown, base + depth, node.lineno, (), origin, where))
                if not (dead or dead_here):
                    self._live.add(node)
            elif (helper := body.function(node.id)) and not stepless.get(helper):
                onward = (*route, (body, node))
                self._follow(helper, onward, base + depth, dead or dead_here, rows, stepless)
        stepless[body] = len(rows) == count

    def findings(self, bodies: Iterable[Body], procedures: set[str]) -> Iterator[Finding]:
        """Every step that cannot be read or cannot run, once all the variants have been walked."""
        for body in bodies:
            for node, _, _ in body.events:
                if isinstance(node, ast.Call) and (fault := self._fault(node, body)):
                    yield Finding.at(Position(self.path, *self._ranges.of(node)), *fault)
            for receiver, use, _ in body.uses:
                if use.attr == "step" and receiver in procedures:
                    message = f'a step counts only when written as: with {receiver}.step("...")'
                    yield Finding("step-unreadable", message, self.path, use.lineno)

    def _fault(self, call: ast.Call, body: Body) -> tuple[str, str] | None:
        if not (step_text(call) or "").strip():
            return "step-unreadable", "a step's text must be one string literal, and not empty"
        if body.suspends:
            return "step-unreadable", "check cannot tell when a generator or coroutine takes a step"
        if body not in self._reached:
            return "step-unreached", "no variant reaches this step through plain functions"
        if call not in self._live:
            return "step-unreached", "this step is in code that can never run"
        return None
