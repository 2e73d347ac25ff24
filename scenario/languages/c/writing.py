"""Text as C string literals and comments."""

import re

from scenario.core.patterns import regex
from scenario.core.wrapping import wrap
from scenario.languages.interface import ADVICE_MARK
from scenario.spec.model import Note, collapse

COLUMNS = 80

_UNIT = regex(r"\\[0-7]{3}|\\.|%%|.")


def literals(text: str, column: int) -> list[str]:
    """Write adjacent literals, one a line, that fit between `column` and a closing `);`."""
    width = max(COLUMNS - column - len('"");'), 20)
    lines = [""]
    for word in re.findall(r"[^ ]+ *| +", _escaped(text)):
        for unit in _UNIT.findall(word) if len(word) > width else [word]:
            if len(lines[-1]) + len(unit) > width:
                lines.append("")
            lines[-1] += unit
    return [f'"{line}"' for line in lines]


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    text = re.sub(r"(?<=\?)\?", r"\\?", text)  # or it may be a trigraph
    return "".join(
        c if c.isprintable() else "".join(f"\\{b:03o}" for b in c.encode()) for c in text
    )


def harmless(line: str) -> str:
    """Make a line safe for a comment: it neither ends nor nests one, and no compiler warns."""
    line = line.expandtabs(4)
    if "/" in line:
        line = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?/)", r"\\", line)
    if not line.isprintable():
        line = "".join(c if c.isprintable() else " " for c in line)
    return line.rstrip()


def escaped(text: str) -> str:
    """Escape ampersands. TE copies the header into XML, and with a bare one it runs no test."""
    return text.replace("&", "&amp;")


def header_text(text: str) -> str:
    """Give a text that is spelt as a header has it."""
    return collapse(harmless(escaped(text)))


def wrapped(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    return wrap(harmless(text), width, first, rest)


def note_lines(note: Note, width: int, first: str = "") -> list[str]:
    if note.kind == "verbatim":
        lines = [harmless(line) for line in note.text.split("\n")]
        return [first + lines[0], *((" " * len(first) + line).rstrip() for line in lines[1:])]
    return wrapped(
        f"{ADVICE_MARK} {note.text}" if note.kind == "advice" else note.text, width, first
    )


def comment(notes: list[Note], column: int) -> list[str]:
    """Write one block comment, without its indent."""
    lines = [line for note in notes for line in ("", *note_lines(note, COLUMNS - column - 3))][1:]
    if len(lines) == 1 and column + len(lines[0]) + len("/*  */") <= COLUMNS:
        return [f"/* {lines[0]} */"]
    return ["/*", *(f" * {line}".rstrip() for line in lines), " */"] if lines else []


def call(head: str, text: str, column: int) -> list[str]:
    """Write a statement such as `TEST_STEP(` + literals + `);`, without its indent."""
    first, *rest = literals(text, column + len(head))
    lines = [head + first, *(" " * len(head) + line for line in rest)]
    return [*lines[:-1], lines[-1] + ");"]
