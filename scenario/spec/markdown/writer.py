"""A scenario as markdown. Its texts are markdown already; the templates lay them out."""

import re
from collections.abc import Iterator
from pathlib import Path

from scenario.core.templating import render
from scenario.core.wrapping import wrap
from scenario.spec.model import Note, Spec, Step

WIDTH = 80
_BULLET = re.compile(r" *- ")


def package_heading(name: str, summary: str, group: str, templates: Path | None) -> str:
    return render("package.md.j2", templates, name=name, summary=summary, group=group)


def test_section(spec: Spec, templates: Path | None) -> str:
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
    in_list = False
    for number, note in enumerate(notes):
        bullet = _BULLET.match(note.text) if note.kind != "verbatim" else None
        if number and not (bullet and in_list):
            yield ""
        in_list = bullet is not None
        if note.kind == "verbatim":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", note.text))])
            yield from (line and indent + line for line in (fence, *note.text.split("\n"), fence))
        else:
            marker = bullet[0] if bullet else ""
            yield from wrap(note.text.removeprefix(marker), WIDTH, indent + marker)
