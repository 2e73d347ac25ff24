"""The step macros of a C test, one to a line, as TE's own script prints them."""

from collections.abc import Iterator, Mapping

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.conditions import Condition, conditions_of
from scenario.languages.c.file import CFile
from scenario.languages.c.lexer import text_of
from scenario.languages.c.steps import calls_in
from scenario.languages.c.trails import PlaceInBody


def flat_steps(file: CFile, values: Mapping[str, str], show_skipped: bool) -> Iterator[str]:
    """Give a line for each macro in the file's order, less those that the `values` rule out."""
    faults: list[Finding] = []
    calls = calls_in(file.code, faults)
    if unreadable := [fault for fault in faults if fault.rule == "step-unreadable"]:
        raise Refusal(*unreadable)
    functions = [file.definitions.function_at(call.start) for call in calls]
    trails = [
        (PlaceInBody(function, call.start),) if function else ()
        for call, function in zip(calls, functions, strict=True)
    ]
    skipped = 0
    for call, trail, conditions in zip(
        calls, trails, conditions_of(file.code, trails), strict=True
    ):
        words = [f"({place.body.name.decode()})" for place in trail if place.body.name != b"main"]
        is_taken = True
        for condition in conditions:
            holds = condition.holds(values)
            if is_taken and not holds:
                words.append(f"[{_as_code(condition)}]")
            is_taken = is_taken and holds is not False
        kind = call.macro.removeprefix("TEST_").removeprefix("STEP_")
        line = f"{kind}\t{' '.join([*words, text_of(file.code, *call.literals)])}"
        if is_taken or show_skipped:
            yield line if is_taken else f"SKIP\t{line}"
        else:
            skipped += 1
    if skipped:
        yield f"{skipped} step(s) not taken with these parameters"


def _as_code(condition: Condition) -> str:
    kind, test = condition.kind, condition.test
    if (kind, test) == ("if", "0"):
        return "if (0), reached by goto"
    forms = {"if": "if ({})", "else": "!({})", "do": "do while ({})", "switch": "switch ({})"}
    return forms[kind].format(test) if kind in forms else condition.head
