"""A merged step, checked as far as it can be without parameters or a bench."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from scenario.core.findings import Finding
from scenario.languages.yaml.loading.merging import Layers, Merger
from scenario.spec.model import collapse
from scenario.steps.commands import check_keys, check_reply_field, encode, read_field
from scenario.steps.expect.expectations import check_assertion
from scenario.steps.expect.extractors import parse_extractor
from scenario.steps.expect.matchers import check_matcher
from scenario.steps.model import Assertion, CaseStep
from scenario.steps.placeholders import Unusable, literal
from scenario.steps.shell import parse_script

_STRUCTURE = frozenset(("ordinal", "step", "use", "skip", "todo", "assertions"))
_ESCAPE = re.compile(r"\\[rn]$|\\r\\n|^\\x[0-9a-fA-F]{2}")  # as hardly any Windows path has one


class StepReader:
    """Reads each step once, however many variants inherit it."""

    def __init__(self, merger: Merger, findings: list[Finding]) -> None:
        self._merger, self._findings = merger, findings
        self._read: dict[tuple[int, bool], CaseStep] = {}

    def steps(self, merged: Mapping[int, Layers]) -> tuple[CaseStep, ...]:
        steps, hex_by_default = [], True
        for ordinal, layers in sorted(merged.items()):
            key = id(layers), hex_by_default
            if key not in self._read:
                self._read[key] = self._step(ordinal, layers, hex_by_default)
            steps.append(self._read[key])
            if "encoding" in layers.fields and layers.fields.get("command") != "serial_write":
                hex_by_default = False
        return tuple(steps)

    def check_shared(self, layers: Layers) -> None:
        """What a shared step leaves out, its users may give. What it gives must be right."""
        self._step(0, layers._replace(faulty=True), hex_by_default=False)

    def _step(self, ordinal: int, layers: Layers, hex_by_default: bool) -> CaseStep:
        fields = {key: text for key, text in layers.fields.items() if key not in _STRUCTURE}
        named = layers.fields.get("step", [])
        path = tuple(map(collapse, [named] if isinstance(named, str) else named))
        if not all(path) or ("step" in layers.fields and not path):
            self._findings.append(layers.finding("step needs the markdown step's text", "step"))
        todo = self._merger.switch(layers, "todo")
        for error in _field_errors(fields, hex_by_default):
            self._findings.append(layers.finding(str(error), error.key))
        if not (todo or layers.faulty):
            try:
                _check_command(fields, bool(path or layers.assertions))
            except Unusable as error:
                self._findings.append(layers.finding(str(error), error.key))
        command = (literal(fields.get("command", "")) or "").strip().lower()
        for key in ("script", "until") if command == "serial_write" else ("until",):
            if "\\" in fields.get(key, ""):
                self._findings += _unread_escapes(layers, key)
        assertions = tuple(
            assertion
            for index, own in sorted(layers.assertions.items())
            if (assertion := self._assertion(index, own, command, layers.faulty))
        )
        return CaseStep(ordinal, path, todo, fields, assertions, layers.origins)

    def _assertion(self, index: int, own: Layers, command: str, faulty: bool) -> Assertion | None:
        fields = own.fields
        if absent := [key for key in ("extractor", "matcher", "expected") if key not in fields]:
            if not (faulty or own.faulty):
                self._findings.append(own.finding(f"the assertion needs {' and '.join(absent)}"))
            return None
        expected = fields["expected"]
        if expected == "" and (blanks := own.table_of("expected").blanks("expected")):
            self._findings += blanks
            return None
        if "\\" in "".join(expected) and literal(fields["matcher"]) not in ("matches", None):
            self._findings += _unread_escapes(own, "expected")
        assertion = Assertion(
            index,
            fields["extractor"],
            fields["matcher"],
            expected if isinstance(expected, str) else tuple(expected),
            fields.get("pattern", ""),
        )
        for error in _assertion_errors(assertion, command):
            self._findings.append(own.finding(str(error), error.key))
        return assertion._replace(place=own.tables[0].origin.place())


def _unread_escapes(layers: Layers, key: str) -> Iterator[Finding]:
    """Double quotes and blocks show that a backslash is meant. Bare text and '...' do not."""
    for node in layers.table_of(key).scalars(key):
        if node.style in ("", "'") and _ESCAPE.search(node.value):
            message = f'{key} needs double quotes for a line end or other escape, as in "\\r\\n"'
            yield layers.finding(f'{message}; a backslash itself is "\\\\"', key)


def _check_command(fields: Mapping[str, str], has_other_purpose: bool) -> None:
    if "command" not in fields:
        if fields.keys() - {"kind"} or not has_other_purpose:
            raise Unusable("the step needs a command")
    elif (command := _known(literal(fields["command"]))) is not None:
        check_keys(command, fields)


def _known(command: str | None) -> str | None:
    try:
        return None if command is None else str(read_field("command", command))
    except Unusable:
        return None


def _field_errors(fields: Mapping[str, str], hex_by_default: bool) -> Iterator[Unusable]:
    command = _known(fields.get("command"))
    is_hex = fields.get("encoding", "hex" if hex_by_default else "").lower() == "hex"
    for key, written in fields.items():
        try:
            if (key, command) == ("script", "shell"):
                parse_script(written)
            elif (text := literal(written)) is not None:
                read_field(key, text)
                if key in ("script", "until") and command == "serial_write" and is_hex:
                    encode(key, text, "hex")
        except Unusable as error:
            yield error


@lru_cache(maxsize=1024)
def _assertion_errors(assertion: Assertion, command: str) -> list[Unusable]:
    """The faults in those of an assertion's fields that hold no placeholder."""
    extractor, matcher = literal(assertion.extractor), literal(assertion.matcher)
    errors = []
    try:
        if extractor is not None:
            field = parse_extractor(extractor, literal(assertion.pattern) or "").field
            if _known(command):
                check_reply_field(field, command)
    except Unusable as error:
        errors.append(error)
    try:
        if matcher is not None:
            check_matcher(matcher)
        if not errors and not assertion.names:
            check_assertion(assertion.rendered({}))
    except Unusable as error:
        errors.append(error)
    return errors
