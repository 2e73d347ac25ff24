"""Putting values into steps, and the text that a procedure's hash covers."""

import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import NamedTuple

from scenario.results.record import Expectation, Position, StepRecord
from scenario.run.model import Instruction, Program, RunnableVariant
from scenario.steps.binding import Binding
from scenario.steps.commands import check_keys, read_field
from scenario.steps.expect.expectations import check_assertion
from scenario.steps.expect.matchers import Expected
from scenario.steps.model import Assertion
from scenario.steps.placeholders import names_in, render
from scenario.steps.shell import parse_script


class Check(NamedTuple):
    assertion: Assertion
    record: Expectation  # with secrets by name, and not yet judged
    sound: bool = False  # it has passed `check_assertion`


class Action(NamedTuple):
    """A rendered step."""

    record: StepRecord  # with secrets by name, and not yet run
    fields: Mapping[str, str] = {}  # with the real values, less kind and command
    variables: Mapping[str, str] = {}  # what a shell script finds in its environment
    checks: tuple[Check, ...] = ()


def names_of(instruction: Instruction) -> Iterator[str]:
    fields = instruction.fields
    for key, text in fields.items():
        if "$" in text:
            is_shell = key == "script" and fields.get("command") == "shell"
            yield from parse_script(text).names if is_shell else names_in(text)
    for assertion, _ in instruction.assertions:
        yield from assertion.names


def render_step(
    instruction: Instruction, values: Mapping[str, str], shown: Mapping[str, str]
) -> Action:
    """`shown` holds the values for the record. Raises Unusable."""
    command = _word("command", instruction, values, "")
    fields = _rendered(instruction, command, values)
    if command:
        check_keys(command, fields)
    options = dict(fields) if shown is values else _rendered(instruction, command, shown)
    record = StepRecord(
        instruction.ordinal,
        "not_run",
        instruction.step,
        _word("kind", instruction, values, "action"),
        command,
        options.pop("script", ""),
        options,
        source=instruction.source,
        described=instruction.described,
    )
    variables: Mapping[str, str] = {}
    if command == "shell":
        fields["script"], variables = parse_script(instruction.fields["script"]).runnable(values)
    checks = []
    for written, source in instruction.assertions:
        real = written.rendered(values)
        if real is not written:  # the loader has checked those with no placeholder
            check_assertion(real)
        checks.append(Check(real, unjudged(written.rendered(shown), source), sound=True))
    return Action(record, fields, variables, tuple(checks))


def unjudged(assertion: Assertion, source: Position) -> Expectation:
    number, extractor, matcher, expected, pattern, _ = assertion
    text = _spelt(expected)
    return Expectation(number, extractor, matcher, text, None, False, "", pattern, None, source)


def listing(variant: RunnableVariant, binding: Binding) -> str:
    """The steps for the hash. Secrets and the bench's parameters are there by name only."""
    values = binding.without(binding.secrets | binding.from_bench)
    if isinstance(variant.body, Program):
        named = sorted(values if variant.names is None else variant.names & values.keys())
        lines = [f"variant {variant.id}", *(f"{name} = {values[name]!r}" for name in named)]
        return "\n".join([*lines, variant.body.listing, ""])
    return "".join(line for step in variant.body for line in _lines(step, values))


def digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()


def _lines(instruction: Instruction, values: Mapping[str, str]) -> Iterable[str]:
    kind = render(instruction.fields.get("kind", "action"), values).lower()
    command = render(instruction.fields.get("command", ""), values).lower()
    yield f"{instruction.ordinal}. {kind} {command}\n"
    for key, text in sorted(_rendered(instruction, command, values).items()):
        if command == "shell" and key == "script":
            yield from (f"   | {line}\n" for line in text.removesuffix("\n").split("\n"))
        else:
            yield f"   {key}: {_quoted(text)}\n"
    for written, _ in instruction.assertions:
        _, extractor, matcher, expected, pattern, _ = written.rendered(values)
        narrowed = f"{extractor} ~ {_quoted(pattern)}" if pattern else extractor
        yield f"   expect {narrowed} {matcher} {_quoted(expected)}\n"


def _rendered(instruction: Instruction, command: str, values: Mapping[str, str]) -> dict[str, str]:
    fields = {}
    for key, text in instruction.fields.items():
        if key in ("kind", "command"):
            continue
        if "$" not in text:
            fields[key] = text
        elif _is_for_a_shell(key, text, command):
            fields[key] = parse_script(text).readable(values)
        else:
            fields[key] = render(text, values)
    return fields


def _is_for_a_shell(key: str, text: str, command: str) -> bool:
    if command == "shell":
        return key == "script"
    return text.startswith("pty:") and key == ("port" if command == "serial_write" else "script")


def _word(key: str, instruction: Instruction, values: Mapping[str, str], default: str) -> str:
    written = instruction.fields.get(key)
    return default if written is None else str(read_field(key, render(written, values)))


def _spelt(expected: Expected) -> str:
    return expected if isinstance(expected, str) else f"[{', '.join(expected)}]"


_quoted = json.JSONEncoder(ensure_ascii=False).encode
