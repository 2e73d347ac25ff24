"""Bringing the step macros of a C file in line with the markdown, and touching nothing else."""

import re
from collections.abc import Sequence
from typing import NoReturn, cast

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.definitions import Trail
from scenario.languages.c.editing.patch import Patch, one_line_comment
from scenario.languages.c.editing.placement import Places
from scenario.languages.c.editing.stack import Stack
from scenario.languages.c.lexer import Code, closing
from scenario.languages.c.macros import NEXT, POP, Call
from scenario.languages.c.steps import MacroOrigin
from scenario.languages.c.stubs.body import step_lines
from scenario.languages.c.writing import literals
from scenario.languages.interface import StepEdit
from scenario.languages.marks import ADDED, DROPPED, REWORDED
from scenario.spec.model import Row, Spec, collapse

_CONVERSION = re.compile(r"%[-+#0]*[\d*]*(?:\.[\d*]+)?[hlLjzt]*(?:T[mf]|[a-zA-Z])")
_MAY_ACT = re.compile(rb"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\w\s*\(")


def rewritten_macros(code: Code, spec: Spec, edits: Sequence[StepEdit]) -> bytes:
    editor = _Editor(code, spec)
    for _, found, reworded in edits:
        if found and reworded:
            editor.mark(_origin(found).call)
    in_place = [(w, _origin(f).call) for w, f, _ in edits if w and f and w.depth == f.depth]
    if len(in_place) == len(edits):
        for wanted, call in in_place:
            editor.restate(call, wanted.text, call.macro)
    else:
        editor.reshape(edits)
    return editor.patch.applied()


def _origin(row: Row) -> MacroOrigin:
    return cast(MacroOrigin, row.origin)


class _Editor:
    def __init__(self, code: Code, spec: Spec) -> None:
        self.code = code
        self.spec = spec
        self.patch = Patch(code)
        self.places = Places(code, self.patch)
        self.stack = Stack()
        self.spare_pops: list[Call] = []  # those in the file since the last step

    def refuse(self, problem: str, line: int) -> NoReturn:
        raise Refusal(Finding("sync", problem, self.code.path, line))

    def reshape(self, edits: Sequence[StepEdit]) -> None:
        found = [_origin(edit.found) for edit in edits if edit.found]
        earlier: Trail = ()
        met = depth = 0  # how many found rows are behind, and the depth of the last of them
        inner = False  # every new step since that one is under it
        self.pass_over(found[0].before if found else [])
        for wanted, row, _ in edits:
            later = found[met].trail if met < len(found) else ()
            if wanted:
                own = _origin(row).call.macro if row and row.depth == wanted.depth else ""
                macro, pops = self.stack.step(wanted.depth, own, len(self.spare_pops))
                if row:
                    self.insert(earlier, later, self.pop(pops))
                    self.restate(_origin(row).call, wanted.text, macro)
                else:
                    inner &= wanted.depth > depth
                    self.insert(earlier, later, self.pop(pops), (macro, wanted), inner)
            elif row:
                self.remove(_origin(row).call)
            if row:
                earlier, met, depth, inner = later, met + 1, (wanted or row).depth, True
                self.pass_over(_origin(row).after)
        self.insert(earlier, (), self.pop(self.stack.pushes))

    def pass_over(self, textless: list[Call]) -> None:
        for call in textless:
            if call.macro == POP:
                self.spare_pops.append(call)
            else:
                self.stack.pass_over(call.macro)

    def pop(self, count: int) -> int:
        """Use the pops that are there and drop any others. Returns how many are still missing."""
        for call in self.spare_pops[count:]:
            self.take_out(call, [])
        missing, self.spare_pops = max(count - len(self.spare_pops), 0), []
        return missing

    def insert(
        self,
        earlier: Trail,
        later: Trail,
        pops: int,
        step: tuple[str, Row] | None = None,
        inner: bool = False,
    ) -> None:
        """An `inner` step is a sub-step of the earlier one."""
        if not pops and not step:
            return
        spot = self.places.between(earlier, later, inner)
        if spot is None:
            what = f'the step "{step[1].text}"' if step else POP
            near = later or earlier
            line = self.code.line_at(near[-1][1]) if near else 1
            self.refuse(f"there is no safe place for {what} here", line)
        indent = self.patch.indent_at(spot)
        if self.code.data.startswith(b"}", spot):
            indent += "    "
        lines = [*[f'{POP}("");'] * pops, ""] if pops else []
        if step:
            lines += step_lines(*step, self.spec, len(indent.expandtabs()))
            lines += [one_line_comment(ADDED), ""]
        spot = self.places.outside_conditionals(spot, earlier)
        if self.patch.opens_line(spot):
            self.patch.insert_lines(self.places.above_comments(spot), lines, indent)
        else:
            self.patch.put_lines(spot, spot, lines[:-1], indent)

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
        line_start = self.patch.line_start(start)
        indent = self.patch.blank_before(start)
        if line_start <= call.start:
            indent = indent[: len(indent) - len(call.macro)] + " " * len(macro)
        lines = literals(self.format(call, text), len(indent.expandtabs()))
        self.patch.replace(start, end, lines, indent)

    def mark(self, call: Call) -> None:
        """Put the old words under a call."""
        end = self.end_of(call)
        mark = one_line_comment(f'{REWORDED} "{call.text}"')
        end += self.code.masked.startswith(b";", end)
        self.patch.put_below(end, [mark], self.patch.indent_at(call.start))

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

    def end_of(self, call: Call) -> int:
        return closing(self.code.masked, self.code.masked.index(b"(", call.start))

    def remove(self, call: Call) -> None:
        end = self.end_of(call)
        rest = self.code.data[call.literals[1] : end - 1].decode(errors="replace").strip()
        acts = _MAY_ACT.search(self.code.masked, call.literals[1], end)
        if acts or self.has_more_than_literals(call):
            problem = "this step is gone from the markdown, but its arguments are code"
            self.refuse(problem, call.line)
        self.take_out(call, [one_line_comment(collapse(f'{DROPPED} "{call.text}"{rest}'))])

    def take_out(self, call: Call, lines: list[str]) -> None:
        """Put comment lines in place of a call, or nothing."""
        found = self.places.statement_of(call.start)
        if found is None or self.code.data[self.end_of(call) : found[0].end].strip() != b";":
            self.refuse(f"this {call.macro} is part of a larger statement", call.line)
        statement, parent = found
        if self.places.needs_a_statement(statement, parent):
            lines = [*lines, f'{NEXT}("");']  # this is one, and no step
        self.patch.put_lines(call.start, statement.end, lines, self.patch.indent_at(call.start))
