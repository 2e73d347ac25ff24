"""The blocks under one test's heading, as a scenario."""

from itertools import takewhile

from scenario.core.findings import WARNING_RULES, Finding, Severity
from scenario.spec.markdown.blocks import Block, Document
from scenario.spec.markdown.lists import read_parameters, read_steps, report_swallowed
from scenario.spec.markdown.notes import notes_of
from scenario.spec.markdown.syntax import LIST_LABELS, NOTE_LABELS, label_of, number_of
from scenario.spec.model import Label, Note, Spec, collapse


def read_section(
    blank: Spec, blocks: list[Block], document: Document
) -> tuple[Spec, list[Finding]]:
    """Fill in a scenario of which only the heading is known."""
    section = _Section(blank, document)
    for name, run in _runs([block for block in blocks if not block.is_comment]):
        if name in LIST_LABELS:
            section.read_list(name, run[0], run[1:])
        elif name:
            section.read_field(name, run[0], run[1:])
        else:
            section.describe(run)
    return section.spec(blocks), section.findings


def _label(block: Block) -> tuple[str, str]:
    name, text = label_of(block.text) if block.kind in ("paragraph", "heading") else ("", "")
    return ("", "") if name == "group" else (name, text)


def _runs(blocks: list[Block]) -> list[tuple[str, list[Block]]]:
    """Cut before each label that stands alone, and so is about the blocks that follow it."""
    runs: list[tuple[str, list[Block]]] = [("", [])]
    for block in blocks:
        name, text = _label(block)
        if name and not text:
            runs.append((name, []))
        runs[-1][1].append(block)
    return runs


def _texts(block: Block) -> tuple[str, ...]:
    """A paragraph's text, or that of each item of a list."""
    parts = [item.children[0] for item in block.children if item.children] or [block]
    return tuple(collapse(part.text) for part in parts)


class _Section:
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
        """The first lists after the label join. What stands around them describes the test."""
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
        else:
            self.report_counting_on(label, after)

    def read_field(self, name: str, label: Block, blocks: list[Block]) -> None:
        """A label such as `Preconditions:`, whose text is the paragraph or the list under it."""
        self.report_counting_on(label, blocks)
        own = [b for b in blocks[:1] if b.kind in ("paragraph", "list") and not _label(b)[0]]
        self.add_label(name, _texts(own[0]) if own else (), [label, *own])
        self.describe(blocks[len(own) :])

    def add_label(self, name: str, items: tuple[str, ...], blocks: list[Block]) -> None:
        first = self.labels.get(name, Label(name, (), blocks[0].line))
        self.labels[name] = first._replace(items=first.items + items)
        if name in NOTE_LABELS:
            self.notes += (note for block in blocks for note in notes_of(block, self.document))

    def describe(self, blocks: list[Block]) -> None:
        in_prose = False  # under a further heading after the steps
        for block in blocks:
            name, text = _label(block)
            if name:
                self.add_label(name, (text,), [block])
            elif block.kind == "heading":
                in_prose = bool(self.items["steps"])
            elif block.kind == "paragraph" and not (self.objective or in_prose):
                self.objective = collapse(block.text)
            elif not in_prose:
                self.notes += notes_of(block, self.document)

    def report_more_steps(self, blocks: list[Block], steps: Block) -> None:
        """Under a further heading, only a list that looks like the steps is taken for more."""
        level, numbered = 0, bool(number_of(steps, self.document))
        for block in blocks:
            level = block.level or level
            if block.kind == "list":
                number = number_of(block, self.document)
                if not level or number > 1 or (level > 2 and bool(number) == numbered):
                    self.report_cut(blocks[0], block)
            elif not level:
                report_swallowed(block, self.report)

    def report_counting_on(self, label: Block, blocks: list[Block]) -> None:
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
        if not self.objective and blocks and _label(blocks[0])[0] in NOTE_LABELS:
            self.objective = collapse(blocks[0].text)  # a sentence may open with "Status:"
        if not self.objective and steps:
            message = f"{name} has no objective; write a paragraph under its heading"
            self.report("test-incomplete", message, self.blank.line)
        return self.blank._replace(
            objective=self.objective,
            type=", ".join(self.labels["type"].items) if "type" in self.labels else "",
            notes=tuple(self.notes),
            labels=tuple(label for label in self.labels.values() if label.name in NOTE_LABELS),
            parameters=parameters,
            steps=steps,
            broken=not steps or any(finding.rule == "steps-list" for finding in self.findings),
        )

    def why_no_steps(self, blocks: list[Block]) -> tuple[str, int]:
        if label := self.labels.get("steps"):
            return "put a blank line and then a list under Steps:", label.line
        for line in range(self.blank.line + 1, blocks[-1].last_line + 1 if blocks else 0):
            if label_of(self.document.lines[line - 1].strip())[0] == "steps":
                return "put a blank line before Steps: and do not indent it", line
        return "add Steps: and a list, or reword the heading if it is no test", self.blank.line
