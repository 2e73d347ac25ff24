"""Reading the blocks under one test's heading."""

from functools import partial
from itertools import groupby, takewhile

from msgspec.structs import replace

from scenario.core.findings import WARNING_RULES, Finding, Severity
from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.markdown.lists import ListReader
from scenario.spec.markdown.notes import advice_in, is_advice, notes_of
from scenario.spec.markdown.syntax import (
    LIST_LABELS,
    NO_LABEL,
    NOTE_LABELS,
    LabelLine,
    is_caption,
    label_in,
    label_of,
    number_of,
    split_at_labels,
)
from scenario.spec.model import Label, Note, Spec, collapse


def read_section(
    heading: Spec, blocks: list[Block], document: Document
) -> tuple[Spec, list[Finding]]:
    """Fill in a spec of which only the heading is known, and say what is wrong in its section."""
    reader = _SectionReader(heading, document)
    return reader.read(blocks), reader.findings


class _SectionReader:
    """What has been read of one test so far."""

    def __init__(self, heading: Spec, document: Document) -> None:
        self.findings: list[Finding] = []
        self._heading, self._document = heading, document
        # A method would make a cycle, which keeps the document until the garbage collector comes.
        self._report = partial(_report, self.findings, heading)
        self._lists = ListReader(document, self._report)
        self._objective = ""
        self._notes: list[Note] = []
        self._labels: dict[str, Label] = {}
        self._items: dict[str, list[Block]] = {"steps": [], "parameters": []}

    def read(self, blocks: list[Block]) -> Spec:
        visible = [block for block in blocks if not block.is_comment]
        for name, run in _cut_at_lone_labels(with_fields_unlisted(visible)):
            if name in LIST_LABELS:
                self._read_list(name, run[0], run[1:])
            elif name:
                self._read_field(name, run[0], run[1:])
            else:
                self._read_description(run)
        if not self._document.text.isascii():
            for block in visible:
                self._lists.check_odd_bullets(block, "parameters" in self._labels)
        return self._spec(blocks)

    def _read_list(self, name: str, label: Block, blocks: list[Block]) -> None:
        """Take the lists after `Steps:` or `Parameters:`. The other blocks describe the test."""
        if name not in self._labels:
            self._labels[name] = Label(name, (), label.line)
        elif name == "steps":
            first = self._labels[name].line
            message = f"a second Steps: in {self._heading.name}; the first is on line {first}"
            self._report("steps-list", message, label.line)
        before = list(takewhile(lambda block: block.kind != "list", blocks))
        lists = list(takewhile(lambda block: block.kind == "list", blocks[len(before) :]))
        after = blocks[len(before) + len(lists) :]
        self._read_description(before)
        for block in lists:
            self._items[name] += block.children
        self._read_description(after)
        if name == "steps" and lists:
            self._check_around_steps(before, lists, after)
        else:
            self._check_counting_on(label, after)

    def _read_field(self, name: str, label: Block, blocks: list[Block]) -> None:
        """Take the paragraph or the list under a label such as `Preconditions:` as its text."""
        self._check_counting_on(label, blocks)
        if blocks and blocks[0].kind in ("paragraph", "list") and not label_in(blocks[0]).name:
            self._add_label(name, _texts(blocks[0]), [label, blocks[0]])
            self._read_description(blocks[1:])
        else:
            self._add_label(name, (), [label])
            self._read_description(blocks)

    def _add_label(self, name: str, items: tuple[str, ...], blocks: list[Block]) -> None:
        if earlier := self._labels.get(name):
            self._labels[name] = earlier._replace(items=earlier.items + items)
        else:
            self._labels[name] = Label(name, items, blocks[0].line)
        if name in NOTE_LABELS:
            for block in blocks:
                self._notes += notes_of(block, self._document)

    def _read_description(self, blocks: list[Block]) -> None:
        """Take blocks as fields, as the objective or as notes."""
        in_prose = False  # under a further heading after the steps
        for block in blocks:
            label = label_in(block)
            if label.name:
                self._add_label(label.name, (label.text,), [block])
            elif block.kind == "heading":
                after_steps = bool(self._items["steps"])
                in_prose = after_steps and not is_caption(block)
                if after_steps and not in_prose:
                    self._notes += notes_of(block, self._document)
            elif in_prose:
                continue
            elif block.kind == "paragraph" and not self._objective:
                self._objective = collapse(block.text)
            else:
                self._notes += notes_of(block, self._document)

    def _spec(self, blocks: list[Block]) -> Spec:
        name, labels = self._heading.name, self._labels
        parameters = self._lists.parameters(self._items["parameters"])
        steps = self._lists.steps(self._items["steps"])
        if not self._items["steps"]:
            remedy, line = self._why_no_steps(blocks)
            self._report("test-incomplete", f"{name} has no steps; {remedy}", line)
        if not self._objective and blocks and label_in(blocks[0]).name in NOTE_LABELS:
            self._objective = collapse(blocks[0].text)  # a sentence may open with "Status:"
        if not self._objective and steps:
            message = f"{name} has no objective; write a paragraph under its heading"
            self._report("test-incomplete", message, self._heading.line)
        return self._heading._replace(
            objective=self._objective,
            type=", ".join(labels["type"].items) if "type" in labels else "",
            group=" ".join(labels["group"].items).strip("`") if "group" in labels else "",
            notes=(*self._notes, *advice_in(self._items["parameters"], self._document)),
            labels=tuple(label for label in labels.values() if label.name in NOTE_LABELS),
            parameters=parameters,
            steps=steps,
            broken=not steps or any(finding.rule == "steps-list" for finding in self.findings),
        )

    def _why_no_steps(self, blocks: list[Block]) -> tuple[str, int]:
        """Say what to do about a test with no steps, and at which line to do it."""
        if "steps" in self._labels:
            return "put a blank line and then a list under Steps:", self._labels["steps"].line
        first = self._heading.line
        last = blocks[-1].last_line if blocks else first
        for line in range(first + 1, last + 1):
            if label_of(self._document.lines[line - 1].strip()).name == "steps":
                return "put a blank line before Steps: and do not indent it", line
        return "add Steps: and a list, or reword the heading if it is no test", first

    def _check_around_steps(
        self, before: list[Block], lists: list[Block], after: list[Block]
    ) -> None:
        """Report what stands before or after the lists of steps, and seems to be more steps."""
        headings = [block for block in before if block.kind == "heading"]
        if headings:
            self._report_cut(headings[0], lists[0])
        if after:
            self._check_after_steps(after, lists[0])
        for block in (*before, *after[:1]):
            self._lists.check_run_on_lines(block, lists[-1].children[-1], "steps-list")

    def _check_after_steps(self, blocks: list[Block], steps: Block) -> None:
        """Report each list that follows the steps and seems to continue them.

        A list with a label of its own is a note. Under a further heading, a list is taken for
        steps only if it looks like them.
        """
        level, numbered, labelled = 0, bool(number_of(steps, self._document)), False
        for block in blocks:
            level = block.level or level
            if block.kind == "list":
                number = number_of(block, self._document)
                like_steps = not level or (level > 2 and bool(number) == numbered)
                if number > 1 or (like_steps and not labelled):
                    self._report_cut(blocks[0], block)
                continue
            labelled = is_caption(block)
            if not level:
                self._lists.check_swallowed_item(block)

    def _check_counting_on(self, label: Block, blocks: list[Block]) -> None:
        """Report a list under another label whose numbers go on from those of the steps."""
        if not self._items["steps"]:
            return
        for block in blocks:
            if block.kind == "list" and number_of(block, self._document) > 1:
                self._report_cut(label, block)

    def _report_cut(self, cut: Block, later: Block) -> None:
        remedy = "indent that block under the step above it"
        if cut.kind in ("heading", "hr"):
            remedy = "remove it, and group steps as sub-steps of a step"
        message = f"this list is cut off from the steps by line {cut.line}; {remedy}"
        self._report("steps-list", message, later.line)


def _report(findings: list[Finding], test: Spec, rule: str, message: str, line: int) -> None:
    severity: Severity = "warning" if rule in WARNING_RULES else "error"
    findings.append(Finding(rule, message, test.path, line, severity, test.name))


def _cut_at_lone_labels(blocks: list[Block]) -> list[tuple[str, list[Block]]]:
    """Cut before each label that stands alone. Each run comes with the name of its label."""
    run: list[Block] = []
    runs = [("", run)]
    for block in blocks:
        label = label_in(block)
        if label.stands_alone:
            run = []
            runs.append((label.name, run))
        run.append(block)
    return runs


def _texts(block: Block) -> tuple[str, ...]:
    """Give a paragraph's text, or that of each item of a list."""
    parts = [item.children[0] for item in block.children if item.children] or [block]
    return tuple(collapse(part.text) for part in parts if not is_advice(part))


# Fields that are written as bullets, such as `- **Status:** deprecated`.

# A reply or a packet may have an id, a type, a status and a priority too, but hardly these.
_LABELS_OF_TESTS = {"suites", "requirements", "preconditions", "acceptance", *LIST_LABELS}
_VALUES_OF_TESTS = {"draft", "deprecated", "low", "medium", "high", "critical"}


def with_fields_unlisted(blocks: list[Block]) -> list[Block]:
    """Give a section's blocks, with each item that is a field replaced by the blocks inside it."""
    unlisted: list[Block] = []
    above = None
    for block in blocks:
        if block.kind == "list" and _holds_fields(block, above):
            unlisted += _unlisted(block)
        else:
            unlisted.append(block)
        above = block
    return unlisted


def _unlisted(fields: Block) -> list[Block]:
    blocks: list[Block] = []
    for is_field, run in groupby(fields.children, key=lambda item: bool(_field(item).name)):
        items = list(run)
        if is_field:
            blocks += (block for item in items for block in _contents(item))
        else:
            first, last = items[0].line, items[-1].last_line
            blocks.append(replace(fields, line=first, last_line=last, children=items))
    return blocks


def _holds_fields(block: Block, above: Block | None) -> bool:
    if above and label_in(above).stands_alone:
        return False  # the list is that label's own
    fields = [_field(item) for item in block.children]
    if above and above.kind == "list":  # lists that follow one another join, as steps do
        return all(field.name for field in fields)
    if above and (above.kind == "heading" or is_caption(above) or above.text.endswith(":")):
        return any(map(_describes_a_test, fields))
    return any(field.name for field in fields)


def _describes_a_test(field: LabelLine) -> bool:
    if field.name in ("status", "priority"):
        return field.text.strip("`.").lower() in _VALUES_OF_TESTS
    return field.name in _LABELS_OF_TESTS


def _field(item: Block) -> LabelLine:
    blocks = _contents(item)
    return label_in(blocks[0]) if blocks and ":" in blocks[0].text else NO_LABEL


def _contents(item: Block) -> list[Block]:
    """Give the blocks of an item that opens with a paragraph, which is cut at its labels."""
    if not item.children or item.children[0].kind != "paragraph":
        return []
    return [*split_at_labels(item.children[0]), *item.children[1:]]
