"""Writing a spec as markdown. Its texts are markdown already; the templates lay them out."""

import re
from collections.abc import Iterator
from pathlib import Path

from scenario.core.templating import render
from scenario.core.text import wrap
from scenario.spec.markdown.syntax import WIDTH, fence_for
from scenario.spec.model import Note, Spec, Step

_MARKER = re.compile(r" *(?:- |\d+\. )?")
_TABLE = re.compile(r"\|.*\|\n\|(?: --- \|)+(?:\n\|.*\|)*")


def package_heading(name: str, summary: str, group: str, templates: Path | None) -> str:
    """Write the top of a package.md."""
    return render("package.md.j2", templates, name=name, summary=summary, group=group)


def test_section(spec: Spec, templates: Path | None) -> str:
    """Write one test's part of a package.md."""
    return render(
        "test.md.j2",
        templates,
        scenario=spec,
        wrap=lambda text, first="": "\n".join(wrap(text, WIDTH, first)),
        notes="\n".join(_note_lines(spec.notes, "")),
        steps="\n".join(_step_lines(spec.steps, "")).rstrip("\n"),
    )


def _step_lines(steps: tuple[Step, ...], indent: str) -> Iterator[str]:
    for number, step in enumerate(steps, 1):
        marker = f"{indent}{number}. "
        yield from wrap(step.text, WIDTH, marker)
        if step.notes:
            yield from ("", *_note_lines(step.notes, " " * len(marker)), "")
        yield from _step_lines(step.steps, " " * len(marker))


def _note_lines(notes: tuple[Note, ...], indent: str) -> Iterator[str]:
    """Lay notes out as blocks. One that opens with a marker is an item of a list."""
    in_list = False
    for number, note in enumerate(notes):
        start = _MARKER.match(note.text) if note.kind != "verbatim" else None
        marker = start[0] if start else ""
        if number and not (marker.strip() and in_list):
            yield ""
        in_list = bool(marker.strip())
        if start:
            yield from wrap(note.text[len(marker) :], WIDTH, indent + marker)
        else:
            yield from (indent + line if line else "" for line in _verbatim_lines(note.text))


def _verbatim_lines(text: str) -> list[str]:
    """Give a table as it is, and any other text in a fence."""
    lines, fence = text.split("\n"), fence_for(text)
    return lines if _TABLE.fullmatch(text) else [fence, *lines, fence]
