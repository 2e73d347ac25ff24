"""The markdown's words as `#` comments, which Python and YAML share."""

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
    """One line that stays a comment: it cannot end early, and no tool takes it for an order."""
    visible = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in line)
    return ("# " + _DIRECTIVE.sub(r"\1 :", visible)).rstrip()


def comments(notes: Iterable[Note], indent: int = 0) -> list[str]:
    lines: list[str] = []
    for text, kind, _ in notes:
        if lines:
            lines.append("")
        if kind == "verbatim":
            lines += text.expandtabs(4).splitlines()
        else:
            mark = f"{ADVICE_MARK} " if kind == "advice" else ""
            lines += wrapped(mark + text, WIDTH - indent - len("# "))
    return [comment(line) for line in lines]


def legal_comments(request: Stub) -> list[str]:
    style = request.style
    return [
        comment(line) for text in (style.licence, style.copyright) for line in text.splitlines()
    ]


def parameter_comments(parameters: Iterable[Parameter], spelling: str) -> list[str]:
    """What each parameter is for. `spelling` has a {} where the language puts the name."""
    lines = []
    for name, description, values, _ in parameters:
        listed = f" ({', '.join(value.text for value in values)})" if values else ""
        text = f"{spelling.format(name)}: {description}{listed}"
        lines += comments([Note(text)])
    return lines
