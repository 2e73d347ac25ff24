"""The words of a script: quotes, expansions and here-documents."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple, Self

from scenario.bench.shell.tree import (
    SLOT,
    Edit,
    Pipeline,
    Quoting,
    ShellCommand,
    Slot,
    Tree,
    Unreadable,
    within_backticks,
)

MAX_NESTING = 50
WORD_ENDS = " \t\n;&|<>()"

_compiled = cache(re.compile)  # which is quicker than the cache of `re`


class HereDocument(NamedTuple):
    """One whose body is still to come, after the end of the line."""

    owner: ShellCommand
    word: re.Match[str]
    strips_tabs: bool


class WordReader(ABC):
    """Reads a script, or a piece of one, and notes in the tree how each slot is quoted."""

    def __init__(self, text: str, tree: Tree) -> None:
        self.text, self.tree, self.at = text, tree, 0
        self.origin: Sequence[int] = range(len(text) + 1)  # each offset's place in the whole script
        self.backticks = self.depth = 0
        self.command = ShellCommand(0)  # the one that is being read

    @abstractmethod
    def commands(self, *closers: str) -> list[Pipeline]:
        """Read commands up to one of these words, or with none to the end."""

    def sees(self, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).match(self.text, self.at)

    def takes(self, pattern: str) -> re.Match[str] | None:
        if match := self.sees(pattern):
            self.at = match.end()
        return match

    def close(self, closer: str) -> None:
        if not self.takes(re.escape(closer)):
            raise Unreadable(f"the script lacks a closing {closer}")

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= MAX_NESTING:
            raise Unreadable(f"the script nests more than {MAX_NESTING} deep")
        self.depth += 1
        yield
        self.depth -= 1

    def word(self, quoting: Quoting = "bare") -> str:
        """Read one word, and return it as it is written. It is empty where none begins."""
        start = self.at
        if self.takes(r"[<>]\("):
            self._substitution()
        self.read_to(WORD_ENDS, quoting)
        while self.at > start and self.text[self.at - 1] in "=@?*+!" and self.takes(r"\("):
            self.enclosed(")", quoting)  # an array or an extended pattern of bash
            self.read_to(WORD_ENDS, quoting)
        return self.text[start : self.at]

    def enclosed(self, closer: str, quoting: Quoting) -> None:
        with self.nested():
            self.read_to(closer[0], quoting)
        self.close(closer)

    def read_to(self, ends: str, quoting: Quoting) -> None:
        """Read on to the first of these characters that nothing quotes, or to the end."""
        while self.takes(r"[\w./=,-]*") and (char := self.text[self.at : self.at + 1]):
            if char in ends:
                return
            self.at += 1
            if char == SLOT:
                self._slot(self.at - 1, quoting)
            elif quoting == "single":
                continue
            elif char == "\\":
                self.takes(r"(?s).")
            elif char == "$":
                self._expansion(quoting)
            elif char == "`":
                self._backticks(quoting)
            elif char == "'" and quoting in ("bare", "leading"):
                self.enclosed("'", "single")
            elif char == '"' and quoting != "text":
                self.enclosed('"', "sum" if quoting == "sum" else "double")
            elif char == "(" and quoting == "sum":
                self.enclosed(")", "sum")

    def here_document(self, document: HereDocument) -> None:
        """Read a body and its last line. A quoted one that holds a slot is made an unquoted one."""
        delimiter = re.sub(r"""\\(.)|'([^']*)'|"([^"]*)\"""", r"\1\2\3", document.word[0])
        quoted, start = delimiter != document.word[0], self.at
        line = r"[^\n]*\n?" if quoted else r"(?s)(?:\\.|[^\n])*\n?"
        while (last := self.takes(line)) and last[0]:
            if last[0].lstrip("\t" * document.strips_tabs).removesuffix("\n") == delimiter:
                break
        end = last.start() if last else self.at
        body = self.text[start:end]
        if not quoted:
            reader = self._reader_of(body, self.origin[start : end + 1])
            reader.command = document.owner
            reader.read_to("", "text")
        elif SLOT in body:
            delimiter = "END_" + re.sub(r"\W", "_", delimiter)
            while delimiter in body:
                delimiter *= 2
            self._edit(*document.word.span(), delimiter)
            for special in re.compile(r"[\0\\$`]").finditer(self.text, start, end):
                if special[0] == SLOT:
                    self._slot(special.start(), "text")
                else:
                    self._edit(special.start(), special.start(), "\\")
            self._edit(end, self.at, f"{delimiter}\n")

    def _slot(self, at: int, quoting: Quoting) -> None:
        before, after = self.text[at - 1 : at], self.text[at + 1 : at + 2]
        if quoting == "sum" and re.match(r"[\w#\0]", before):
            quoting = "last digits"
        elif quoting == "sum" and re.match(r"[\w#\0]", after):
            quoting = "first digits"
        elif quoting == "bare" and after in ("<", ">"):
            quoting = "leading"
        self.tree.slots[self.origin[at]] = Slot(quoting, self.backticks)

    def _expansion(self, quoting: Quoting) -> None:
        """Read what follows a `$`."""
        if self.takes(r"\(\("):
            self.enclosed("))", "sum")
        elif self.takes(r"\("):
            self._substitution()
        elif self.takes(r"\{"):
            self._braces(quoting)
        elif self.sees(r"\[[^]\n]*]"):  # the older spelling of $((...)) in bash
            self.enclosed("]", "sum")
        elif self.sees(SLOT):  # a `$` of its own, which must not join the value
            self._edit(self.at - 1, self.at - 1, "\\")
        elif name := self.takes(r"[A-Za-z_]\w*(?=\0)"):
            self._edit(*name.span(), f"{{{name[0]}}}")
        elif quoting in ("bare", "leading") and (ansi := self.takes(r"(?s)'(?:\\.|[^'\\])*'")):
            if SLOT in ansi[0]:
                raise Unreadable("shells disagree on $'...', so a placeholder cannot stand in it")
        else:
            self.takes(r"\$")

    def _braces(self, quoting: Quoting) -> None:
        """Read what follows a `${`."""
        self.takes(r"[#!]?(?:\w+|[-@*#?$!])?")
        if self.sees(SLOT):
            raise Unreadable("a placeholder cannot name a variable of the script")
        if self.takes(r"\["):
            self.enclosed("]", "sum")
        if quoting == "sum" or self.sees(r":[^-=?+]"):
            self.enclosed("}", "sum")
        elif quoting in ("bare", "leading") or self.sees("[#%/]"):
            self.enclosed("}", "bare")
        else:
            self.enclosed("}", "braces")

    def _substitution(self) -> None:
        self.command.substituted += self.commands(")")
        self.close(")")

    def _backticks(self, quoting: Quoting) -> None:
        """Read what a pair of backticks holds, less the backslashes that a shell takes off."""
        start = self.at
        self.takes(r"(?s)(?:\\.|[^`\\])*")
        end, written = self.at, self.text[start : self.at]
        self.close("`")
        nests = quoting == "double" and re.search(r"\$[({]", written)
        if (nests or quoting in ("text", "braces", "sum")) and SLOT in written and '\\"' in written:
            raise Unreadable('shells disagree on \\" in these backticks; write $(...) instead')
        escaped = r"\\$`\0" if quoting in ("bare", "leading") else r'\\$`\0"'
        characters = list(re.finditer(rf"(?s)\\[{escaped}]|.", written))
        text = "".join("$" if one[0] == f"\\{SLOT}" else one[0][-1] for one in characters)
        origin = [self.origin[start + one.start()] for one in characters]
        reader = self._reader_of(text, [*origin, self.origin[end]])
        reader.backticks += 1
        self.command.substituted += reader.commands()

    def _reader_of(self, text: str, origin: Sequence[int]) -> Self:
        reader = type(self)(text, self.tree)
        reader.origin, reader.backticks, reader.depth = origin, self.backticks, self.depth
        return reader

    def _edit(self, start: int, end: int, text: str) -> None:
        spelt = within_backticks(text, self.backticks)
        self.tree.edits.append(Edit(self.origin[start], self.origin[end], spelt))
