"""What is known of a script once it is read. Every position is an offset into the whole script."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

SLOT = "\0"  # stands for a placeholder while a script is read

Quoting = Literal[
    "bare",
    "leading",  # bare, where a word could be a keyword, an assignment or a file descriptor
    "single",
    "double",
    "braces",  # in the word of "${x:-word}"
    "text",  # in a here-document
    "sum",  # a number of its own in $((...))
    "first digits",  # of a longer number in $((...))
    "last digits",
]


class Unreadable(ValueError):
    """The script is not well formed, or shells disagree on what it means."""


class Slot(NamedTuple):
    quoting: Quoting
    backticks: int  # how many pairs enclose it


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class ShellCommand(Struct):
    start: int
    end: int = 0
    kind: Literal["simple", "assignment", "compound", "function"] = "compound"
    name: str = ""  # as it is written: a command's, a function's, or the word that opens a compound
    name_start: int = 0
    arguments: list[str] = []  # of a simple command, as they are written
    body: list["Pipeline"] = []
    substituted: list["Pipeline"] = []  # in its $(...) and backticks

    @property
    def is_a_lookup(self) -> bool:
        """Whether it only asks if there is some command. dash then says no with the status 127."""
        has_option = self.arguments[:1] in (["-v"], ["-V"], ["-pv"])
        return self.name in ("type", "hash") or (self.name == "command" and has_option)


class Pipeline(Struct):
    """One command, or several joined by `|`."""

    commands: list[ShellCommand]
    start: int = 0  # before any `!`
    negated: bool = False
    tested: bool = False  # as the condition of `if`, `while` or `until`, or before `||`
    awaited: bool = False  # as the condition of `until` or `while !`
    excused: bool = False  # before `|| true`
    chained: bool = False  # before `&&`
    follows_another: bool = False  # after `&&` or `||`
    background: bool = False


class Tree(Struct):
    pipelines: list[Pipeline] = []
    functions: set[str] = set()
    slots: dict[int, Slot] = {}  # those where a shell would expand
    edits: list[Edit] = []  # what lets a variable stand in each of them
    portable_redirections: list[Edit] = []  # what spells `&>` so that dash reads it as bash does


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap. Insertions at one place keep their order."""
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join(pieces) + text[position:]


def within_backticks(text: str, depth: int) -> str:
    """Spell a text so that it is itself again when that many pairs of backticks are taken off."""
    for _ in range(depth):
        text = text.replace("\\", "\\\\").replace("`", "\\`")
    return text
