"""Reading the blocks under one test's heading."""

from itertools import takewhile

from scenario.core.findings import WARNING_RULES, Finding, Severity
from scenario.spec.markdown.fields import with_fields_unlisted
from scenario.spec.markdown.lists import read_parameters, read_steps, report_swallowed
from scenario.spec.markdown.notes import advice_in, is_advice, notes_of
from scenario.spec.markdown.run_ins import lost_item, run_in
from scenario.spec.markdown.syntax import (
    LIST_LABELS,
    NOTE_LABELS,
    is_caption,
    label_in,
    label_of,
    number_of,
)
from scenario.spec.markdown.tree import Block, Document
from scenario.spec.model import Label, Note, Spec, collapse


def read_section(
    blank: Spec, blocks: list[Block], document: Document
) -> tuple[Spec, list[Finding]]:
    """Fill in a spec of which only the heading is known, and say what is wrong in its section."""
    section = _Section(blank, document)
    visible = [block for block in blocks if not block.is_comment]
    for name, run in _runs(list(with_fields_unlisted(visible))):
        if name in LIST_LABELS:
            section.read_list(name, run[0], run[1:])
        elif name:
            section.read_field(name, run[0], run[1:])
        else:
            section.describe(run)
    if not document.text.isascii():
        section.report_lost_items(visible)
    return section.spec(blocks), section.findings


def _runs(blocks: list[Block]) -> list[tuple[str, list[Block]]]:
    """Cut before each label that stands alone, and so is about the blocks that follow it."""
    runs: list[tuple[str, list[Block]]] = [("", [])]
    for block in blocks:
        name, text = label_in(block)
        if name and not text:
            runs.append((name, []))
        runs[-1][1].append(block)
    return runs


def _texts(block: Block) -> tuple[str, ...]:
    """A paragraph's text, or that of each item of a list."""
    parts = [item.children[0] for item in block.children if item.children] or [block]
    return tuple(collapse(part.text) for part in parts if not is_advice(part))


class _Section:
    """What has been read of one test so far."""

    def __init__(self, blank: Spec, document: Document) -> None:
        self.blank = blank
        self.document = document
        self.findings: list[Finding] = []
        self.objective = ""
        self.notes: list[Note] = []
        self.labels: dict[str, Label] = {}
        self.items: dict[str, list[Block]] = {name: [] for name in LIST_LABELS}

    def report(self, rule: str, message: str, line: int) -> None:
        severity: Severity = "warning" if rule in WARNING_RULES else "error"
        path, test = self.document.path, self.blank.name
        self.findings.append(Finding(rule, message, path, line, severity, test))

    def read_list(self, name: str, label: Block, blocks: list[Block]) -> None:
        """Take the lists after `Steps:` or `Parameters:`. The other blocks describe the test."""
        if name == "steps" and (first := self.labels.get(name)):
            message = f"a second Steps: in {self.blank.name}; the first is on line {first.line}"
            self.report("steps-list", message, label.line)
        self.labels.setdefault(name, Label(name, (), label.line))
        before = list(takewhile(lambda block: block.kind != "list", blocks))
        lists = list(takewhile(lambda block: block.kind == "list", blocks[len(before) :]))
        after = blocks[len(before) + len(lists) :]
        self.describe(before)
        self.items[name] += (item for block in lists for item in block.children)
        self.describe(after)
        if name == "steps" and lists:
            if heading := next((block for block in before if block.kind == "heading"), None):
                self.report_cut(heading, lists[0])
            self.report_more_steps(after, lists[0])
            for block in (*before, *after[:1]):
                if found := run_in(block, lists[-1].children[-1], self.document):
                    self.report("steps-list", *found)
        else:
            self.report_counting_on(label, after)

    def read_field(self, name: str, label: Block, blocks: list[Block]) -> None:
        """Take the paragraph or the list under a label such as `Preconditions:` as its text."""
        self.report_counting_on(label, blocks)
        own = [b for b in blocks[:1] if b.kind in ("paragraph", "list") and not label_in(b)[0]]
        self.add_label(name, _texts(own[0]) if own else (), [label, *own])
        self.describe(blocks[len(own) :])

    def add_label(self, name: str, items: tuple[str, ...], blocks: list[Block]) -> None:
        first = self.labels.get(name, Label(name, (), blocks[0].line))
        self.labels[name] = first._replace(items=first.items + items)
        if name in NOTE_LABELS:
            self.notes += (note for block in blocks for note in notes_of(block, self.document))

    def describe(self, blocks: list[Block]) -> None:
        """Take blocks as fields, as the objective or as notes."""
        in_prose = False  # under a further heading after the steps
        for block in blocks:
            name, text = label_in(block)
            if name:
                self.add_label(name, (text,), [block])
            elif block.kind == "heading":
                after_steps = bool(self.items["steps"])
                in_prose = after_steps and not is_caption(block)
                self.notes += notes_of(block, self.document) if after_steps and not in_prose else ()
            elif block.kind == "paragraph" and not (self.objective or in_prose):
                self.objective = collapse(block.text)
            elif not in_prose:
                self.notes += notes_of(block, self.document)

    def report_more_steps(self, blocks: list[Block], steps: Block) -> None:
        """Report what follows the steps and seems to be more of them.

        A list with a label of its own is a note. Under a further heading, a list is taken for
        steps only if it looks like them.
        """
        level, numbered, labelled = 0, bool(number_of(steps, self.document)), False
        for block in blocks:
            level = block.level or level
            if block.kind == "list":
                number = number_of(block, self.document)
                like_steps = not level or (level > 2 and bool(number) == numbered)
                if number > 1 or (like_steps and not labelled):
                    self.report_cut(blocks[0], block)
                continue
            labelled = is_caption(block)
            if not level:
                report_swallowed(block, self.report)

    def report_lost_items(self, blocks: list[Block]) -> None:
        for block in blocks:
            if block.kind == "paragraph" and (
                lost := lost_item(block, "parameters" in self.labels)
            ):
                self.report("parameter" if "`" in block.text else "steps-list", *lost)

    def report_counting_on(self, label: Block, blocks: list[Block]) -> None:
        """Report a list under another label whose numbers go on from those of the steps."""
        for block in blocks if self.items["steps"] else ():
            if block.kind == "list" and number_of(block, self.document) > 1:
                self.report_cut(label, block)

    def report_cut(self, cut: Block, later: Block) -> None:
        remedy = "indent that block under the step above it"
        if cut.kind in ("heading", "hr"):
            remedy = "remove it, and group steps as sub-steps of a step"
        message = f"this list is cut off from the steps by line {cut.line}; {remedy}"
        self.report("steps-list", message, later.line)

    def spec(self, blocks: list[Block]) -> Spec:
        name = self.blank.name
        parameters = read_parameters(self.items["parameters"], self.document, self.report)
        steps = read_steps(self.items["steps"], self.document, self.report)
        if not self.items["steps"]:
            remedy, line = self.why_no_steps(blocks)
            self.report("test-incomplete", f"{name} has no steps; {remedy}", line)
        if not self.objective and blocks and label_in(blocks[0])[0] in NOTE_LABELS:
            self.objective = collapse(blocks[0].text)  # a sentence may open with "Status:"
        if not self.objective and steps:
            message = f"{name} has no objective; write a paragraph under its heading"
            self.report("test-incomplete", message, self.blank.line)
        return self.blank._replace(
            objective=self.objective,
            type=", ".join(self.labels["type"].items) if "type" in self.labels else "",
            group=" ".join(self.labels["group"].items).strip("`") if "group" in self.labels else "",
            notes=(*self.notes, *advice_in(self.items["parameters"], self.document)),
            labels=tuple(label for label in self.labels.values() if label.name in NOTE_LABELS),
            parameters=parameters,
            steps=steps,
            broken=not steps or any(finding.rule == "steps-list" for finding in self.findings),
        )

    def why_no_steps(self, blocks: list[Block]) -> tuple[str, int]:
        """What to do about a test with no steps, and the line at which to do it."""
        if label := self.labels.get("steps"):
            return "put a blank line and then a list under Steps:", label.line
        for line in range(self.blank.line + 1, blocks[-1].last_line + 1 if blocks else 0):
            if label_of(self.document.lines[line - 1].strip())[0] == "steps":
                return "put a blank line before Steps: and do not indent it", line
        return "add Steps: and a list, or reword the heading if it is no test", self.blank.line
