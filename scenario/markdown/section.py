"""The blocks under one test's heading, as a scenario."""

from scenario.findings import WARNING_RULES, Finding
from scenario.markdown.blocks import Block, Document
from scenario.markdown.lists import read_parameters, read_steps, report_swallowed
from scenario.markdown.notes import notes_of
from scenario.markdown.syntax import LIST_LABELS, NOTE_LABELS, label_of, number_of
from scenario.model import Label, Note, Scenario, collapse


def read_section(
    blank: Scenario, blocks: list[Block], document: Document
) -> tuple[Scenario, list[Finding]]:
    """Fill in a scenario of which only the heading is known."""
    section = _Section(blank, document)
    for block in blocks:
        section.take(block)
    return section.scenario(blocks), section.findings


class _Section:
    def __init__(self, blank: Scenario, document: Document) -> None:
        self.blank = blank
        self.document = document
        self.findings: list[Finding] = []
        self.objective = ""
        self.notes: list[Note] = []
        self.labels: dict[str, Label] = {}
        self.items: dict[str, list[Block]] = {name: [] for name in LIST_LABELS}
        self.label = ""  # the last one met
        self.cut: Block | None = None  # what stands between that label's list and a later one
        self.label_block: Block | None = None
        self.prose_level = 0  # of a further heading after the steps

    def report(self, rule: str, message: str, line: int) -> None:
        finding = Finding(rule, message, self.document.path, line, test=self.blank.name)
        self.findings.append(
            finding._replace(severity="warning") if rule in WARNING_RULES else finding
        )

    def take(self, block: Block) -> None:
        label, rest = label_of(block.text) if block.kind in ("paragraph", "heading") else ("", "")
        if label and label != "group":
            self.take_label(Label(label, (rest,) if rest else (), block.line), block)
        elif block.kind == "list":
            self.take_list(block)
        elif not block.is_comment:
            self.take_description(block)

    def take_label(self, label: Label, block: Block) -> None:
        if first := self.labels.get(label.name):
            message = f"a second {label.name.title()}: in {self.blank.name}"
            if label.name == "steps":
                self.report(
                    "steps-list", f"{message}; the first is on line {first.line}", label.line
                )
            label = first._replace(items=first.items + label.items)
        self.labels[label.name] = label
        if label.name in NOTE_LABELS:
            self.notes += notes_of(block, self.document)
        if label.items and self.label == "steps":
            self.cut = self.cut or block
        else:
            self.label, self.label_block, self.cut, self.prose_level = label.name, block, None, 0

    def take_list(self, block: Block) -> None:
        if self.label in LIST_LABELS and not self.cut:
            self.items[self.label] += block.children
        elif self.is_more_steps(block):
            self.report_cut(block)
        elif self.label not in ("", *LIST_LABELS) and not self.labels[self.label].items:
            texts = (item.children[0].text for item in block.children if item.children)
            self.fill_label(tuple(map(collapse, texts)), block)
        else:
            self.take_description(block)

    def take_description(self, block: Block) -> None:
        if self.label == "steps" and not self.prose_level:
            report_swallowed(block, self.report)
        if self.items.get(self.label) or (self.label == "steps" and block.kind == "heading"):
            self.cut = self.cut or block
        awaited = self.label not in ("", *LIST_LABELS) and not self.labels[self.label].items
        if block.kind == "heading":
            self.prose_level = block.level if self.items["steps"] else 0
        elif block.kind == "paragraph" and awaited:
            self.fill_label((collapse(block.text),), block)
        elif block.kind == "paragraph" and not self.objective and not self.prose_level:
            self.objective = collapse(block.text)
        elif not self.prose_level:
            self.notes += notes_of(block, self.document)

    def fill_label(self, items: tuple[str, ...], block: Block) -> None:
        self.labels[self.label] = self.labels[self.label]._replace(items=items)
        if self.label in NOTE_LABELS:
            self.notes += notes_of(block, self.document)

    def is_more_steps(self, block: Block) -> bool:
        """Under a further heading or label, only a list that looks like the steps is taken so."""
        if self.label == "steps" and self.cut and not self.prose_level:
            return True
        if not self.items["steps"]:
            return False
        number, first = (number_of(b, self.document) for b in (block, self.items["steps"][0]))
        alike = self.label == "steps" and self.prose_level > 2 and bool(number) == bool(first)
        return alike or number > 1

    def report_cut(self, later: Block) -> None:
        cut = self.cut or self.label_block or later
        remedy = "indent that block under the step above it"
        if cut.kind in ("heading", "hr"):
            remedy = "remove it, and group steps as sub-steps of a step"
        message = f"this list is cut off from the steps by line {cut.line}; {remedy}"
        self.report("steps-list", message, later.line)

    def scenario(self, blocks: list[Block]) -> Scenario:
        name = self.blank.name
        parameters = read_parameters(self.items["parameters"], self.document, self.report)
        steps = read_steps(self.items["steps"], self.document, self.report)
        if not self.items["steps"] and not any(f.rule == "steps-list" for f in self.findings):
            self.report_no_steps(blocks)
        broken = not steps or any(finding.rule == "steps-list" for finding in self.findings)
        if not self.objective and blocks and label_of(blocks[0].text)[0] in NOTE_LABELS:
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
            broken=broken,
        )

    def report_no_steps(self, blocks: list[Block]) -> None:
        message = f"{self.blank.name} has no steps"
        if label := self.labels.get("steps"):
            remedy = "put a blank line and then a list under Steps:"
            return self.report("test-incomplete", f"{message}; {remedy}", label.line)
        for line in range(self.blank.line + 1, blocks[-1].last_line + 1 if blocks else 0):
            if label_of(self.document.lines[line - 1].strip())[0] == "steps":
                remedy = "put a blank line before Steps: and do not indent it"
                return self.report("test-incomplete", f"{message}; {remedy}", line)
        remedy = "add Steps: and a list, or reword the heading if it is no test"
        return self.report("test-incomplete", f"{message}; {remedy}", self.blank.line)
