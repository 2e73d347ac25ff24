"""Editing one call of a step macro, and touching nothing else."""

import re
from typing import NoReturn

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.editing.patch import Patch, one_line_comment
from scenario.languages.c.editing.placement import Places
from scenario.languages.c.lexer import Code, closing
from scenario.languages.c.macros import NEXT, MacroCall
from scenario.languages.c.writing import literals
from scenario.languages.marks import DROPPED, REWORDED
from scenario.spec.model import collapse

_CONVERSION = re.compile(r"%[-+#0]*[\d*]*(?:\.[\d*]+)?[hlLjzt]*(?:T[mf]|[a-zA-Z])")
_MAY_ACT = re.compile(rb"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\w\s*\(")


class CallEditor:
    """Rewords, marks and removes calls. Refuses where that could change what the code does."""

    def __init__(self, code: Code, patch: Patch, places: Places) -> None:
        self.code, self.patch, self.places = code, patch, places

    def refuse(self, problem: str, line: int) -> NoReturn:
        raise Refusal(Finding("sync", problem, self.code.path, line))

    def restate(self, call: MacroCall, text: str, macro: str) -> None:
        """Give a call another text or another macro, and keep its arguments."""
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

    def mark(self, call: MacroCall) -> None:
        """Put the old words under a call."""
        end = self.end_of(call)
        mark = one_line_comment(f'{REWORDED} "{call.text}"')
        end += self.code.masked.startswith(b";", end)
        self.patch.put_below(end, [mark], self.patch.indent_at(call.start))

    def has_more_than_literals(self, call: MacroCall) -> bool:
        start, end = call.literals
        gaps = re.compile(rb'" *"(\s*)').finditer(self.code.masked, start, end)
        return any(self.code.data[slice(*gap.span(1))].strip(b" \t\r\n\\") for gap in gaps)

    def format(self, call: MacroCall, text: str) -> str:
        """Write a text as a format with just the conversions that the call has arguments for."""
        if not call.has_arguments:
            return text.replace("%", "%%")
        source = self.code.data[slice(*call.literals)].decode(errors="replace")
        old = _CONVERSION.findall(re.sub(r'"\s*"', "", source).replace("%%", " "))
        if _CONVERSION.findall(text) != old:
            problem = f'"{text}" would change the conversions, which must stay {" ".join(old)}'
            self.refuse(problem, call.line)
        return re.sub(f"({_CONVERSION.pattern})|%", lambda found: found[1] or "%%", text)

    def end_of(self, call: MacroCall) -> int:
        return closing(self.code.masked, self.code.masked.index(b"(", call.start))

    def remove(self, call: MacroCall) -> None:
        """Put a mark in place of a step, with its words and its arguments."""
        end = self.end_of(call)
        rest = self.code.data[call.literals[1] : end - 1].decode(errors="replace").strip()
        acts = _MAY_ACT.search(self.code.masked, call.literals[1], end)
        if acts or self.has_more_than_literals(call):
            problem = "this step is gone from the markdown, but its arguments are code"
            self.refuse(problem, call.line)
        self.take_out(call, [one_line_comment(collapse(f'{DROPPED} "{call.text}"{rest}'))])

    def take_out(self, call: MacroCall, lines: list[str]) -> None:
        """Put comment lines in place of a call, or nothing."""
        found = self.places.statement_of(call.start)
        if found is None or self.code.data[self.end_of(call) : found[0].end].strip() != b";":
            self.refuse(f"this {call.macro} is part of a larger statement", call.line)
        statement, parent = found
        if self.places.needs_a_statement(statement, parent):
            lines = [*lines, f'{NEXT}("");']  # this is one, and no step
        self.patch.put_lines(call.start, statement.end, lines, self.patch.indent_at(call.start))
