"""The blocks under one test's heading, as a scenario."""

from scenario.findings import WARNING_RULES, Finding
from scenario.markdown.blocks import Block, Document
from scenario.markdown.lists import read_parameters, read_steps
from scenario.markdown.notes import notes_of
from scenario.markdown.syntax import ITEM_MARKER, LIST_LABELS, NOTE_LABELS, label_of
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
        self.in_prose = False  # under a further heading after the steps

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
            self.label, self.cut, self.in_prose = label.name, None, False

    def take_list(self, block: Block) -> None:
        if self.label in LIST_LABELS and not self.cut:
            self.items[self.label] += block.children
        elif self.cut and self.label == "steps" and (not self.in_prose or self.counts_on(block)):
            self.report_cut(self.cut, block)
        elif self.label not in ("", *LIST_LABELS) and not self.labels[self.label].items:
            texts = (item.children[0].text for item in block.children if item.children)
            self.fill_label(tuple(map(collapse, texts)), block)
        else:
            self.take_description(block)

    def take_description(self, block: Block) -> None:
        if self.items.get(self.label) or (self.label == "steps" and block.kind == "heading"):
            self.cut = self.cut or block
        awaited = self.label not in ("", *LIST_LABELS) and not self.labels[self.label].items
        if block.kind == "heading":
            self.in_prose = bool(self.items["steps"])
        elif block.kind == "paragraph" and awaited:
            self.fill_label((collapse(block.text),), block)
        elif block.kind == "paragraph" and not self.objective and not self.in_prose:
            self.objective = collapse(block.text)
        elif not self.in_prose:
            self.notes += notes_of(block, self.document)

    def fill_label(self, items: tuple[str, ...], block: Block) -> None:
        self.labels[self.label] = self.labels[self.label]._replace(items=items)
        if self.label in NOTE_LABELS:
            self.notes += notes_of(block, self.document)

    def counts_on(self, block: Block) -> bool:
        marker = ITEM_MARKER.match(self.document.lines[block.line - 1])
        return bool(marker and marker[2] and int(marker[2]) > 1)

    def report_cut(self, cut: Block, later: Block) -> None:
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
        broken = any(finding.severity == "error" for finding in self.findings)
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
