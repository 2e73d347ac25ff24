"""Writing the markdown's words as `#` comments, which Python and YAML share."""

import re
import textwrap
from collections.abc import Iterable

from scenario.languages.interface import ADVICE_MARK, Stub
from scenario.spec.model import Note, Parameter

WIDTH = 88
_DIRECTIVE = re.compile(r"((?:^|#)\s*(?:type|mypy|ruff|fmt|yapf|yaml-language-server)):")


def wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, max(width, 40), break_long_words=False, break_on_hyphens=False)


def comment(line: str) -> str:
    """Write one line as a comment that cannot end early, and that no tool takes for a directive."""
    visible = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in line)
    return ("# " + _DIRECTIVE.sub(r"\1 :", visible)).rstrip()


def comments(notes: Iterable[Note], indent: int = 0) -> list[str]:
    """Write notes as comments that fit after so many columns of indent."""
    lines: list[str] = []
    for note in notes:
        if lines:
            lines.append("")
        if note.kind == "verbatim":
            lines += note.text.expandtabs(4).splitlines()
        else:
            mark = f"{ADVICE_MARK} " if note.kind == "advice" else ""
            lines += wrapped(mark + note.text, WIDTH - indent - len("# "))
    return [comment(line) for line in lines]


def legal_comments(request: Stub) -> list[str]:
    style = request.style
    return [
        comment(line) for text in (style.licence, style.copyright) for line in text.splitlines()
    ]


def parameter_comments(parameters: Iterable[Parameter], spelling: str) -> list[str]:
    """Say what each parameter is for. `spelling` has a {} where the language puts the name."""
    lines = []
    for parameter in parameters:
        text = f"{spelling.format(parameter.name)}: {parameter.description}"
        if parameter.values:
            text += f" ({', '.join(value.text for value in parameter.values)})"
        lines += comments([Note(text)])
    return lines
