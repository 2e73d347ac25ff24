"""Bringing the step macros of a C file in line with the markdown, and touching nothing else."""

import re
from collections.abc import Sequence
from typing import NoReturn, cast

from scenario.findings import Finding, Refusal
from scenario.languages.c.lexer import Code, closing
from scenario.languages.c.list_editing import rewritten_list
from scenario.languages.c.literals import comment, literals
from scenario.languages.c.patch import Patch
from scenario.languages.c.placement import Places
from scenario.languages.c.steps import (
    NEXT,
    POP,
    PUSH,
    STEP,
    SUBSTEP,
    Call,
    Origin,
    level_after,
    plain_macro,
)
from scenario.languages.c.stubs import step_lines
from scenario.languages.interface import NEW_STEP_MARK, REMOVED_STEP_MARK
from scenario.model import Note, Pair, Row, Scenario

_CONVERSION = re.compile(r"%[-+#0]*[\d*]*(?:\.[\d*]+)?[hlLjzt]*(?:T[mf]|[a-zA-Z])")
_MAY_ACT = re.compile(rb"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\w\s*\(")
_NO_STATEMENT = re.compile(rb"\s*(?:\}|(?!return|goto|case)\w+[\s*]+\w)")


def rewritten(code: Code, scenario: Scenario, pairs: Sequence[Pair]) -> bytes:
    if any(pair.found and not isinstance(pair.found.origin, Origin) for pair in pairs):
        return rewritten_list(code, pairs)
    editor = _Editor(code, scenario)
    in_place = [(w, _origin(f).call) for w, f, _ in pairs if w and f and w.depth == f.depth]
    if len(in_place) == len(pairs):
        for wanted, call in in_place:
            editor.restate(call, wanted.text, call.macro)
    else:
        editor.reshape(pairs)
    return editor.patch.applied()


def _origin(row: Row) -> Origin:
    return cast(Origin, row.origin)


class _Editor:
    def __init__(self, code: Code, scenario: Scenario) -> None:
        self.code = code
        self.scenario = scenario
        self.places = Places(code)
        self.patch = Patch(code.data)
        self.level = 0  # as the reader will count it
        self.depth = 0  # of the last step
        self.pushes = 0  # not yet popped
        self.spare_pops: list[Call] = []  # those in the file since the last step

    def refuse(self, problem: str, line: int) -> NoReturn:
        raise Refusal(Finding("sync", problem, self.code.path, line))

    def reshape(self, pairs: Sequence[Pair]) -> None:
        found = [_origin(pair.found) for pair in pairs if pair.found]
        met = 0
        self.pass_over(found[0].before if found else [])
        for wanted, row, _ in pairs:
            earlier = found[met - 1] if met else None
            later = found[met] if met < len(found) else None
            if wanted and row:
                macro, pops = self.move_to(wanted.depth, row)
                self.insert(earlier, later, pops)
                self.restate(_origin(row).call, wanted.text, macro)
            elif wanted:
                macro, pops = self.move_to(wanted.depth, None)
                self.insert(earlier, later, pops, (macro, wanted))
            elif row:
                self.remove(_origin(row))
            if row:
                met += 1
                self.pass_over(_origin(row).after)
        self.insert(found[-1] if found else None, None, self.pop(self.pushes))

    def pass_over(self, textless: list[Call]) -> None:
        for call in textless:
            if call.macro == POP:
                self.spare_pops.append(call)
            else:
                self.level = level_after(call.macro, self.level)
                self.pushes = (
                    self.pushes + 1 if call.macro == PUSH else self.pushes * (call.macro == NEXT)
                )

    def move_to(self, depth: int, row: Row | None) -> tuple[str, int]:
        """The macro for the next step, which is its own if that still fits, and the pops to add."""
        pops, macro = plain_macro(self.level, depth)
        own = _origin(row).call.macro if row and row.depth == depth else ""
        if own in (STEP, SUBSTEP) and min(level_after(own, 0), self.depth + 1) == depth:
            macro = own
        elif own in (PUSH, NEXT, POP):
            needed = self.level - depth + {PUSH: 1, NEXT: 0, POP: -1}[own]
            if 0 <= needed <= min(len(self.spare_pops), self.pushes - (own != PUSH)):
                pops, macro = needed, own
        missing = self.pop(self.pushes if macro in (STEP, SUBSTEP) else pops)
        self.pushes = max(self.pushes + (macro == PUSH) - (macro == POP), 0)
        self.level = self.depth = depth
        return macro, missing

    def pop(self, count: int) -> int:
        """Use the pops that are there and drop any others. Returns how many are still missing."""
        for call in self.spare_pops[count:]:
            self.take_out(call, [])
        missing, self.spare_pops = max(count - len(self.spare_pops), 0), []
        self.pushes = max(self.pushes - count, 0)
        return missing

    def insert(
        self,
        earlier: Origin | None,
        later: Origin | None,
        pops: int,
        step: tuple[str, Row] | None = None,
    ) -> None:
        if not pops and not step:
            return
        place = self.places.between(earlier.trail if earlier else (), later.trail if later else ())
        if place is None:
            near = later or earlier
            what = f'the step "{step[1].text}"' if step else POP
            self.refuse(f"there is no safe place for {what} here", near.call.line if near else 1)
        indent = self.patch.indent_at(place) + "    " * self.code.data.startswith(b"}", place)
        lines = [f'{POP}("");'] * pops + [""] * bool(pops)
        if step:
            lines += step_lines(*step, self.scenario, len(indent.expandtabs()))
            lines += [f"/* {NEW_STEP_MARK} */", ""]
        if self.places.opens_line(place):
            self.patch.insert_lines(self.places.above_comments(place), lines, indent)
        else:
            self.patch.replace(place, place, [*lines[:-1], " "], indent)

    def restate(self, call: Call, text: str, macro: str) -> None:
        if text == call.text and macro == call.macro:
            return
        self.patch.replace(call.start, call.start + len(call.macro), [macro])
        start, end = call.literals
        if self.has_more_than_literals(call):
            if text == call.text:
                return
            self.refuse("a comment or a directive stands inside this step's text", call.line)
        if text == call.text and b"\n" not in self.code.data[start:end]:
            return
        line_start = self.places.line_start(start)
        indent = self.patch.blank_before(start)
        if line_start <= call.start:
            indent = indent[: len(indent) - len(call.macro)] + " " * len(macro)
        self.patch.replace(
            start, end, literals(self.format(call, text), len(indent.expandtabs())), indent
        )

    def has_more_than_literals(self, call: Call) -> bool:
        start, end = call.literals
        gaps = re.compile(rb'" *"(\s*)').finditer(self.code.masked, start, end)
        return any(self.code.data[slice(*gap.span(1))].strip(b" \t\r\n\\") for gap in gaps)

    def format(self, call: Call, text: str) -> str:
        """A text as a format with just the conversions that the call has arguments for."""
        if not call.has_arguments:
            return text.replace("%", "%%")
        source = self.code.data[slice(*call.literals)].decode(errors="replace")
        old = _CONVERSION.findall(re.sub(r'"\s*"', "", source).replace("%%", " "))
        if _CONVERSION.findall(text) != old:
            problem = f'"{text}" would change the conversions, which must stay {" ".join(old)}'
            self.refuse(problem, call.line)
        return re.sub(f"({_CONVERSION.pattern})|%", lambda found: found[1] or "%%", text)

    def remove(self, origin: Origin) -> None:
        call = origin.call
        end = closing(self.code.masked, self.code.masked.index(b"(", call.start))
        rest = self.code.data[call.literals[1] : end - 1].decode(errors="replace").strip()
        if _MAY_ACT.search(self.code.masked, call.literals[1], end) or self.has_more_than_literals(
            call
        ):
            self.refuse(
                "this step is gone from the markdown, but its arguments are code", call.line
            )
        todo = Note(f'{REMOVED_STEP_MARK} "{call.text}"{rest}')
        self.take_out(call, comment([todo], len(self.patch.blank_before(call.start).expandtabs())))

    def take_out(self, call: Call, lines: list[str]) -> None:
        """Put comment lines in place of a call, or nothing."""
        found = self.places.statement_of(call.start)
        if found is None:
            self.refuse(f"this {call.macro} is part of a larger statement", call.line)
        statement, parent = found
        indent = self.patch.blank_before(call.start)
        after_label = self.code.masked[parent.start : call.start].rstrip().endswith(b":")
        if parent.kind != "block" or (
            after_label and _NO_STATEMENT.match(self.code.masked, statement.end)
        ):
            lines = [*lines, f'{NEXT}("");']  # C needs some statement here, and this is no step
        line_end = self.code.data.find(b"\n", statement.end) + 1
        alone = (
            self.places.opens_line(call.start)
            and not self.code.data[statement.end : line_end].strip()
        )
        if alone and line_end and not lines:
            self.patch.replace(self.places.line_start(call.start), line_end, [""])
        else:
            self.patch.replace(call.start, statement.end, lines or [""], indent)
