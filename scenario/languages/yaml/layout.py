"""Where things stand in a case file's text, and the splices that change them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from scenario.core.text import Splice, TextBuffer
from scenario.languages.comments import comment, comments
from scenario.languages.edits import by_hand
from scenario.languages.yaml.loading.document import Origin, line_of
from scenario.languages.yaml.scalars import scalar, step_value
from scenario.spec.model import Note, StepPath, collapse

_SPACE = re.compile(r"\s*")
_COMMA = re.compile(r"\s*,[ \t]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)")
_REMARK = re.compile(r"(?:[ \t]*\r?\n)*( *)#.*\n")


def holds_nothing_else(item: MappingNode) -> bool:
    return all(key.value in ("ordinal", "step") for key, _ in item.value)


class Layout:
    def __init__(self, text: str, path: Path) -> None:
        self.text, self.path, self.newline = text, path, TextBuffer(text).newline

    def replace(self, node: Node, words: str) -> Splice[str]:
        return Splice(node.start_mark.index, self._end(node), words)

    def rename(self, origin: Origin, path: StepPath) -> Iterator[Splice[str]]:
        key, value = self._step_entry(origin)
        parts: list[Any] = value.value if isinstance(value, SequenceNode) else [value]
        in_flow = bool(origin.node.flow_style or getattr(value, "flow_style", False))
        if len(parts) == len(path):
            for part, text in zip(parts, path, strict=True):
                if collapse(part.value) != text:
                    self._refuse_comments(part)
                    yield self.replace(part, scalar(text, in_flow, part.style))
        else:
            self._refuse_comments(value)
            words = f": {step_value(path, bool(origin.node.flow_style))}"
            yield Splice(key.end_mark.index, self._end(value), words)

    def mark(self, origin: Origin, mark: str) -> Splice[str]:
        """A comment above a step."""
        self._step_entry(origin)
        return self._above(origin.node, [comment(mark)])

    def unname(self, origin: Origin) -> Iterator[Splice[str]]:
        """Take away a step's `step` key, or the step if that is all there is to it."""
        key, value = self._step_entry(origin)
        item = origin.node
        self._refuse_comments(item if holds_nothing_else(item) else value)
        if holds_nothing_else(item):
            yield self._cut(self._dash(item), self._end(item))
        elif not item.flow_style:
            yield self._cut(key.start_mark.index, self._end(value))
        else:
            comma = _COMMA.match(self.text, self._end(value))
            start = key.start_mark.index
            if comma:
                yield Splice(start, comma.end(), "")
            else:
                yield Splice(self.text.rindex(",", 0, start), self._end(value), "")

    def insert(
        self, steps: SequenceNode, position: int, fields: Sequence[str], notes: Sequence[Note]
    ) -> Iterator[Splice[str]]:
        """A new step in a list, written like its neighbour. A field is `key: value`."""
        last = position == len(steps.value)
        neighbour = steps.value[position - last]
        braced = f"{{{', '.join(fields)}}}"
        if steps.flow_style:
            yield self._above(neighbour, comments(notes))
            at = self._end(neighbour) if last else neighbour.start_mark.index
            yield Splice(at, at, f", {braced}" if last else f"{braced}, ")
            return
        dash = self._dash(neighbour)
        margin = " " * (dash - self._line_start(dash))
        at = self._below(neighbour, margin) if last else self._over_comments(dash, margin)
        entry = [f"- {fields[0]}", *(f"  {field}" for field in fields[1:])]
        lines = [*comments(notes, len(margin)), *entry]
        yield Splice(at, at, "".join(margin + line + self.newline for line in lines))

    def _cut(self, start: int, end: int) -> Splice[str]:
        """Take out some text with its lines, or else let what follows it move up."""
        line, rest = self._line_start(start), _REST_OF_LINE.match(self.text, end)
        if rest and not (self.text[line:start] + rest[0]).strip():
            return Splice(line, rest.end(), "")
        space = _SPACE.match(self.text, end)
        return Splice(start, space.end() if space else end, "")

    def _step_entry(self, origin: Origin) -> tuple[Node, Node]:
        if origin.path != self.path or not (entry := origin.entry("step")):
            place = origin.place("step")
            raise by_hand("this step's text is shared with other steps", place.path, place.line)
        return entry

    def _refuse_comments(self, node: Node) -> None:
        written = self.text[node.start_mark.index : self._end(node)]
        if written.count("#") != _hashes(node):
            raise by_hand("there is a comment inside this step's text", self.path, line_of(node))

    def _end(self, node: Node) -> int:
        """Just after the last character. The mark of a block is at whatever follows it."""
        while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", None):
            node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
        start: int = node.start_mark.index
        return start + len(self.text[start : node.end_mark.index].rstrip())

    def _line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def _dash(self, item: Node) -> int:
        """The dash of a list item, which may be some lines above the item's first key."""
        end: int = item.start_mark.index
        while end:
            start = self._line_start(end - 1)
            line = self.text[start:end].lstrip(" ")
            if line.startswith("-"):
                return end - len(line)
            if line.strip()[:1] not in ("", "#"):
                break
            end = start
        raise by_hand("this step is not an item of a plain list", self.path, line_of(item))

    def _over_comments(self, dash: int, margin: str) -> int:
        at = self._line_start(dash)
        while at and self.text.startswith(f"{margin}#", above := self._line_start(at - 1)):
            at = above
        return at

    def _below(self, item: Node, margin: str) -> int:
        """The start of the line after an item and after the comments indented under it."""
        rest = _REST_OF_LINE.match(self.text, self._end(item))
        at = rest.end() if rest else len(self.text)
        while (remark := _REMARK.match(self.text, at)) and len(remark[1]) > len(margin):
            at = remark.end()
        return at

    def _above(self, node: Node, lines: Sequence[str]) -> Splice[str]:
        at = self._line_start(node.start_mark.index)
        start = self.text[at : node.start_mark.index]
        margin = start[: len(start) - len(start.lstrip(" "))]
        return Splice(at, at, "".join(margin + line + self.newline for line in lines))


def _hashes(node: Node | tuple[Node, Node]) -> int:
    """How many of the # in a node are text."""
    inside = node if isinstance(node, tuple) else node.value
    return inside.count("#") if isinstance(inside, str) else sum(map(_hashes, inside))
