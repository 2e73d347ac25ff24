"""A Python file as lines that can be moved sideways without changing what they mean."""

import ast
import io
import re
import tokenize
from pathlib import Path
from typing import NoReturn

from scenario.core.text import TextBuffer
from scenario.languages.edits import by_hand

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # str.splitlines knows more ends than Python


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def shifted(lines: list[str], old: str, new: str) -> list[str]:
    return [
        new + line[len(old) :] if line.strip() and line.startswith(old) else line for line in lines
    ]


class Listing:
    """Lines are numbered from 1, as in the syntax tree.

    A line that begins inside a string must not move. So it is joined to the line on which the
    string begins, and an empty entry keeps its number.
    """

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self.lines = ["", *split_lines(text)]
        self.newline = TextBuffer(text).newline
        self.comments: dict[int, str] = {}
        tokens = list(tokenize.generate_tokens(io.StringIO(text, newline=None).readline))
        for kind, word, (first, _), (last, _), _ in reversed(tokens):
            if kind == tokenize.COMMENT:
                self.comments[first] = word
            elif last > first:
                joined = "".join(self.lines[first : last + 1])
                self.lines[first : last + 1] = [joined, *[""] * (last - first)]

    def refuse(self, why: str, node: ast.stmt | ast.expr) -> NoReturn:
        raise by_hand(why, self.path, node.lineno)

    def part(self, span: range) -> list[str]:
        return self.lines[span.start : span.stop]

    def is_remark(self, number: int) -> bool:
        """Whether a line is blank or holds only a comment."""
        line = self.lines[number]
        return line != "" and line.lstrip()[:1] in ("", "#")

    def opening_line(self, number: int) -> int:
        """The nearest line, from this one up, above which a comment can stand."""
        while not self.lines[number] or self.lines[number - 1].rstrip().endswith("\\"):
            number -= 1
        return number

    def first_line(self, statement: ast.stmt) -> int:
        decorators = getattr(statement, "decorator_list", ())
        return int(decorators[0].lineno if decorators else statement.lineno)

    def indent(self, statement: ast.stmt) -> str:
        return indent_of(self.lines[self.first_line(statement)])

    def starts_line(self, statement: ast.stmt) -> bool:
        return len(indent_of(self.lines[statement.lineno])) == statement.col_offset

    def before(self, statement: ast.stmt) -> int:
        """The last line of code above a statement."""
        number = self.first_line(statement) - 1
        while self.is_remark(number):
            number -= 1
        return number

    def last_line(self, statement: ast.stmt, deeper_than: str) -> int:
        """Where a statement ends, with those comments below it that are indented as its own."""
        last = number = statement.end_lineno or statement.lineno
        while (number := number + 1) < len(self.lines) and self.is_remark(number):
            if self.lines[number].strip():
                if len(indent_of(self.lines[number])) <= len(deeper_than):
                    break
                last = number
        return last
