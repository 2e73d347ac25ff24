"""Bringing a variant's `step` keys in line with the markdown, with proof that it runs the same."""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from msgspec.structs import replace
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from scenario.core.files import decode
from scenario.core.position import NOWHERE
from scenario.core.text import Splice, TextBuffer, indent_of, with_last_line_ended
from scenario.core.yaml_nodes import line_of
from scenario.languages.comments import comment, comments
from scenario.languages.interface import Source, StepEdit, by_hand
from scenario.languages.marks import ADDED, DROPPED, REWORDED
from scenario.languages.yaml.actions import origin_of
from scenario.languages.yaml.document import KeyAndValue, WrittenMapping
from scenario.languages.yaml.loading import CaseFile, WrittenVariant
from scenario.languages.yaml.reading import NamingAction, load
from scenario.languages.yaml.writing import paths_of, scalar, step_value
from scenario.spec.model import Note, Spec, StepPath, collapse
from scenario.steps.model import Action

_AT_THE_END = 10**9  # above any ordinal
_COMMA = re.compile(r"\s*,[ \t]*")


def rewritten(source: Source, spec: Spec, name: str, edits: Sequence[StepEdit]) -> bytes:
    """Give the file with the steps of the variant `name` changed."""
    before = load(source, spec)
    variant = next(one for one in before.variants if one.id == name)

    def edited(text: str) -> str:
        file = _YamlText(text, source.path)
        return file.spliced(_splices(file, before, variant, edits))

    data = with_last_line_ended(decode(source.data, source.path), edited).encode()
    if source.data.startswith(BOM_UTF8):
        data = BOM_UTF8 + data
    if _what_runs(load(replace(source, data=data), spec)) != _what_runs(before):
        why = f"the steps of {name} cannot be changed safely"
        raise by_hand(why, source.path, variant.origin.line)
    return data


def _what_runs(case: CaseFile) -> object:
    """Give all that a case file does, less its steps' names and where things are written."""

    def less_places(action: Action) -> object:
        return action.fields, [replace(one, source=NOWHERE) for one in action.assertions]

    variants = []
    for one in case.variants:
        actions = [less_places(step) for step in one.steps if step.fields or step.assertions]
        variants.append((one.id, one.target, one.parameters, actions))
    return case.capability, case.parameters, case.matrix, variants


class _NewAction(NamedTuple):
    """An item of `steps` that only names a step."""

    path: StepPath
    notes: tuple[Note, ...]
    todo: bool  # if not, it is a parent that its children's paths no longer name
    before: int = 0  # an ordinal


def _splices(
    file: "_YamlText", case: CaseFile, variant: WrittenVariant, edits: Sequence[StepEdit]
) -> list[Splice[str]]:
    paths = paths_of([edit.wanted for edit in edits if edit.wanted])
    new_actions: list[_NewAction] = []
    waiting: list[_NewAction] = []  # new steps go before the next step that stays
    dropped: set[int] = set()  # the ordinals of the actions that go
    changes: list[Splice[str]] = []
    for edit in edits:
        if edit.found is None:
            assert edit.wanted is not None
            path, _ = next(paths)
            waiting.append(_NewAction(path, (*edit.wanted.notes, Note(ADDED)), todo=True))
            continue
        naming = cast(NamingAction, edit.found.origin)
        action, origin = naming.action, origin_of(naming.action, "step")
        if edit.wanted is None:
            changes.append(file.mark(origin, f"{DROPPED} {edit.found.text}"))
            if not naming.implied:
                changes.append(file.without_step_key(origin))
                if _only_names_a_step(origin.node):
                    dropped.add(action.ordinal)
            continue
        if edit.reworded:
            changes.append(file.mark(origin, f"{REWORDED} {edit.found.text}"))
        path, stays_implied = next(paths)
        if naming.implied and not stays_implied:
            waiting.append(_NewAction(path, (), todo=False))
        new_actions += (new._replace(before=action.ordinal) for new in waiting)
        waiting = []
        if not naming.implied and path != action.step:
            changes += file.with_step_path(origin, path)
    new_actions += (new._replace(before=_end_of(variant)) for new in waiting)
    # A new step goes above the mark of the next one, so it must come first.
    return [*_insertions(file, case, variant, new_actions, dropped), *changes]


def _only_names_a_step(item: MappingNode) -> bool:
    return all(key.value in ("ordinal", "step") for key, _ in item.value)


def _end_of(variant: WrittenVariant) -> int:
    """Find the ordinal before which a new last step goes: that of the cleanup at the end."""
    end = _AT_THE_END
    for action in reversed(variant.steps):
        if action.step or action.fields.get("kind", "").lower() != "cleanup":
            break
        end = action.ordinal
    return end


# New actions and their ordinals. Variants that inherit from each other share theirs.


class _ListedAction(NamedTuple):
    """An item of one variant's own `steps`."""

    ordinal: int
    written: Node | None  # the ordinal's value, unless it is left to the position


def _insertions(
    file: "_YamlText",
    case: CaseFile,
    variant: WrittenVariant,
    new_actions: list[_NewAction],
    dropped: set[int],
) -> Iterator[Splice[str]]:
    """Put in the new actions, and change whatever ordinals must make room for them."""
    related = [action for one in _family(variant, case) for action in _listed_actions(one)]
    moved, free = _renumbered(related, Counter(new.before for new in new_actions), dropped)
    for ordinal, written in related:
        if written and ordinal not in dropped and moved[ordinal] != ordinal:
            yield file.replaced(written, str(moved[ordinal]))

    home = _furthest_with_same_steps(variant, case)
    steps, listed = _own_list(home), list(_listed_actions(home))
    is_numbered = any(action.written for action in listed)
    for new in new_actions:
        if steps is None:
            raise by_hand("the variant needs a list of steps", home.origin.path, home.origin.line)
        fields = [f"step: {step_value(new.path, bool(steps.flow_style))}"]
        if is_numbered:
            fields.insert(0, f"ordinal: {next(free[new.before])}")
        if new.todo:
            fields.append("todo: true")
        later = (index for index, action in enumerate(listed) if action.ordinal >= new.before)
        yield from file.with_item(steps, next(later, len(listed)), fields, new.notes)


def _own_list(variant: WrittenVariant) -> SequenceNode | None:
    """Give the `steps` that are written in a variant itself, if there are any."""
    entry = variant.origin.entry("steps")
    steps = entry.value if entry else None
    return steps if isinstance(steps, SequenceNode) and steps.value else None


def _listed_actions(variant: WrittenVariant) -> Iterator[_ListedAction]:
    steps = _own_list(variant)
    if steps is None:
        return
    for position, node in enumerate(steps.value, 1):
        if ordinal := WrittenMapping(variant.origin.path, node).entry("ordinal"):
            yield _ListedAction(int(ordinal.value.value), ordinal.value)
        else:
            yield _ListedAction(position, None)


def _family(variant: WrittenVariant, case: CaseFile) -> list[WrittenVariant]:
    """List all the variants that descend from the same one as this."""
    heirs = defaultdict(list)
    for one in case.variants:
        heirs[one.extends].append(one)
    members = [case.lineage(variant)[-1]]
    for member in members:  # which grows meanwhile
        members += heirs.pop(member.id, ())
    return members


def _furthest_with_same_steps(variant: WrittenVariant, case: CaseFile) -> WrittenVariant:
    """Find the ancestor into which a new step goes, so that it serves that one's heirs too."""

    def named(one: WrittenVariant) -> list[tuple[int, StepPath]]:
        return [(action.ordinal, action.step) for action in one.steps if action.step]

    furthest = variant
    for ancestor in case.lineage(variant):
        if named(ancestor) != named(variant):
            break
        furthest = ancestor
    return furthest


def _renumbered(
    actions: Collection[_ListedAction], new_before: Mapping[int, int], dropped: Collection[int]
) -> tuple[dict[int, int], dict[int, Iterator[int]]]:
    """Give what each ordinal becomes, and the ordinals for so many new actions before each.

    New actions spread over the room that there is. A written ordinal changes only for lack of it.
    """
    positional = {action.ordinal for action in actions if not action.written}
    moved: dict[int, int] = {}
    free: dict[int, Iterator[int]] = {}
    last = 0
    for ordinal in sorted({action.ordinal for action in actions} | {_AT_THE_END}):
        count = new_before.get(ordinal, 0)
        if ordinal == _AT_THE_END:
            gap = 1 if positional else 10
        else:
            gap = 1 if ordinal in positional else max((ordinal - last) // (count + 1), 1)
        free[ordinal] = iter(range(last + gap, last + gap * count + 1, gap))
        last += gap * count
        if ordinal not in positional:
            last = moved[ordinal] = max(ordinal, last + 1) if ordinal or count else 0
        elif ordinal not in dropped:
            last = moved[ordinal] = last + 1
    return moved, free


class _YamlText(TextBuffer[str]):
    """A case file's text, where its nodes stand in it, and the splices that change them."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path

    def replaced(self, node: Node, words: str) -> Splice[str]:
        return Splice(node.start_mark.index, self._end(node), words)

    def mark(self, action: WrittenMapping, mark: str) -> Splice[str]:
        """Put a comment above an action, whose `step` key must be its own."""
        self._step_entry(action)
        return self._above(action.node, [comment(mark)])

    def with_step_path(self, action: WrittenMapping, path: StepPath) -> Iterator[Splice[str]]:
        """Give a `step` key another path. Those parts of it that stay keep their bytes."""
        key, value = self._step_entry(action)
        in_braces = bool(action.node.flow_style)
        parts: list[Any] = [value]
        in_flow = in_braces
        if isinstance(value, SequenceNode):
            parts, in_flow = value.value, in_braces or bool(value.flow_style)
        if len(parts) != len(path):
            self._refuse_comments(value)
            yield Splice(key.end_mark.index, self._end(value), f": {step_value(path, in_braces)}")
            return
        for part, text in zip(parts, path, strict=True):
            if collapse(part.value) != text:
                self._refuse_comments(part)
                yield self.replaced(part, scalar(text, in_flow, part.style))

    def without_step_key(self, action: WrittenMapping) -> Splice[str]:
        """Take away an action's `step` key, or the action if that is all there is to it."""
        key, value = self._step_entry(action)
        item = action.node
        if _only_names_a_step(item):
            self._refuse_comments(item)
            return self._cut(self._dash(item), self._end(item))
        self._refuse_comments(value)
        start, end = key.start_mark.index, self._end(value)
        if not item.flow_style:
            return self._cut(start, end)
        if comma := _COMMA.match(self.text, end):
            return Splice(start, comma.end(), "")
        return Splice(self.text.rindex(",", 0, start), end, "")

    def with_item(
        self, steps: SequenceNode, index: int, fields: Sequence[str], notes: Sequence[Note]
    ) -> Iterator[Splice[str]]:
        """Put an action into a list, written like its neighbour. A field is `key: value`."""
        is_last = index == len(steps.value)
        neighbour = steps.value[-1 if is_last else index]
        if steps.flow_style:
            braced = f"{{{', '.join(fields)}}}"
            at = self._end(neighbour) if is_last else neighbour.start_mark.index
            yield self._above(neighbour, comments(notes))
            yield Splice(at, at, f", {braced}" if is_last else f"{braced}, ")
            return
        dash = self._dash(neighbour)
        margin = self.before(dash)
        line = self._below(neighbour, margin) if is_last else self._above_comments(dash, margin)
        first, *more = fields
        lines = [*comments(notes, len(margin)), f"- {first}", *(f"  {field}" for field in more)]
        yield self.splice_of_lines(line, line, self.as_lines(lines, margin))

    def _step_entry(self, action: WrittenMapping) -> KeyAndValue:
        entry = action.entry("step")
        if entry is None or action.path != self._path:
            place = action.place("step")
            raise by_hand("this step's text is shared with other steps", place.path, place.line)
        return entry

    def _refuse_comments(self, node: Node) -> None:
        written = self.text[node.start_mark.index : self._end(node)]
        if written.count("#") != _hashes_in_texts(node):
            raise by_hand("there is a comment inside this step's text", self._path, line_of(node))

    def _cut(self, start: int, end: int) -> Splice[str]:
        """Take out some text with its lines, or else let what follows it move up."""
        if self.opens_line(start) and not self.text[end : self.line_end(end)].strip():
            return Splice(self.line_start(start), self.next_line_start(end), "")
        return Splice(start, len(self.text) - len(self.text[end:].lstrip()), "")

    def _above(self, node: Node, lines: Sequence[str]) -> Splice[str]:
        start = node.start_mark.index
        at = self.line_start(start)
        return Splice(at, at, self.as_lines(lines, self.indent_at(start)))

    def _end(self, node: Node) -> int:
        """Find the end of a node's last character. The mark of a block is at what follows it."""
        while not isinstance(node, ScalarNode) and not getattr(node, "flow_style", None):
            last = node.value[-1]
            node = KeyAndValue(*last).value if isinstance(node, MappingNode) else last
        start: int = node.start_mark.index
        return start + len(self.text[start : node.end_mark.index].rstrip())

    def _dash(self, item: Node) -> int:
        """Find the dash of a list item, which may be some lines above the item's first key."""
        end: int = item.start_mark.index
        while end:
            start = self.line_start(end - 1)
            line = self.text[start:end].lstrip(" ")
            if line.startswith("-"):
                return end - len(line)
            if line.strip()[:1] not in ("", "#"):
                break
            end = start
        raise by_hand("this step is not an item of a plain list", self._path, line_of(item))

    def _above_comments(self, dash: int, margin: str) -> int:
        """Find the first line of the comments right above an item, or else the item's own."""
        number = self.line_at(dash)
        while number > 1 and self.lines[number - 2].startswith(f"{margin}#"):
            number -= 1
        return number

    def _below(self, item: Node, margin: str) -> int:
        """Find the line after an item, and after the comments that are indented under it."""
        last = self.line_at(self._end(item))
        for number, line in enumerate(self.lines[last:], last + 1):
            if line.lstrip(" ").startswith("#") and len(indent_of(line)) > len(margin):
                last = number
            elif line.strip():
                break
        return last + 1


def _hashes_in_texts(node: Node | tuple[Node, Node]) -> int:
    """Count the `#` that are part of a node's texts."""
    inside = node if isinstance(node, tuple) else node.value
    return inside.count("#") if isinstance(inside, str) else sum(map(_hashes_in_texts, inside))
