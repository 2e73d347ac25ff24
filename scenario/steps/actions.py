"""Reading an action: filling in its placeholders, and then reading each key."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scenario.core.findings import suggestion
from scenario.core.tables import NotInTable
from scenario.steps.command import Command, Given
from scenario.steps.commands import COMMANDS
from scenario.steps.expect.paths import ValuePath, parse_extractor
from scenario.steps.keys import SCALAR, Key, choice, mapping_of, table_of, text, whole_number
from scenario.steps.model import Action, Assertion
from scenario.steps.placeholders import NAME, ByName, Unknown, Unusable, is_known, names_in, render
from scenario.steps.shell import FilledScript, parse_script

KINDS = ("action", "check", "setup", "precondition", "cleanup")


class Retry(NamedTuple):
    """How long to pause between attempts, and for how long new ones begin."""

    every_ms: float
    for_ms: float


def _read_retry(given: Mapping[str, object]) -> Retry:
    try:
        return Retry(*(whole_number()(given.get(key)) for key in Retry._fields))
    except ValueError as error:
        raise ValueError(f"has every_ms and for_ms, and each {error}") from None


def _read_captures(captures: Mapping[str, Any]) -> dict[str, ValuePath]:
    for name in captures:
        if not re.fullmatch(NAME, name):
            raise ValueError(f'cannot name a value "{name}": use letters, digits, _ and -')
    try:
        return {
            name: parse_extractor(how.get("extractor", ""), how.get("pattern", ""))
            for name, how in captures.items()
        }
    except ValueError as error:
        raise ValueError(f"cannot be read: {error}") from None


def _read_words(value: object) -> str:
    if not text(value).strip():
        raise ValueError("is blank")
    return text(value)


# The keys that an action may have whatever its command is.
ACTION_KEYS = {
    "kind": Key("What it means if this step goes wrong.", choice(*KINDS), KINDS),
    "command": Key("What the bench does."),
    "capture": Key(
        "Values to take from the reply, by name. Later steps use them as parameters.",
        _read_captures,
        shape=mapping_of(table_of("extractor", extractor=SCALAR, pattern=SCALAR)),
    ),
    "retry": Key(
        "Repeats the command until its assertions hold.",
        _read_retry,
        shape=table_of("every_ms", "for_ms", every_ms=SCALAR, for_ms=SCALAR),
    ),
    "attach": Key("A file on the bench, to keep with the result.", _read_words),
    "not_applicable": Key("Why this variant leaves the markdown step out.", _read_words),
}
_KEYS_WITHOUT_A_COMMAND = ACTION_KEYS.keys() - {"retry"}


def word_of(action: Action, key: str) -> str:
    """Give the `command` or the `kind` of a filled action in its one spelling."""
    return str(action.fields.get(key, "")).strip().lower()


def keys_of(action: Action) -> Mapping[str, Key]:
    """Give the keys of an action's command, or none if that is not known."""
    command = COMMANDS.get(word_of(action, "command")) if "command" in action.fields else None
    return command.keys if command else {}


# Placeholders


def texts_of(action: Action) -> Iterator[tuple[str, str, bool]]:
    """Yield each text among an action's fields with its key, and whether it is for a shell."""
    keys = keys_of(action)
    for key, value in action.fields.items():
        for written in _texts_in(value):
            yield key, written, _is_script(keys.get(key), written)


def names_of(action: Action) -> list[str]:
    """List the parameters that an action's placeholders name."""
    names: list[str] = []
    if action.literal:
        return names
    for _, written, is_script in texts_of(action):
        if "$" in written:
            names += parse_script(written).names if is_script else names_in(written)
    for assertion in action.assertions:
        names += names_in("\n".join(assertion.texts))
    return names


def captured_by(action: Action) -> Iterable[str]:
    """Give the names of the values that an action captures."""
    names: Iterable[str] = action.fields.get("capture", ())
    return names


def needs_of(actions: Iterable[Action]) -> tuple[str, ...]:
    """List the parameters that some actions name, but for the values that they capture."""
    needs: list[str] = []
    captured: set[str] = set()
    for action in actions:
        if not action.literal:
            needs += (name for name in names_of(action) if name not in captured)
        captured.update(captured_by(action))
    return tuple(dict.fromkeys(needs))


def with_known_values(
    actions: Iterable[Action], values: Mapping[str, str]
) -> Iterator[tuple[Action, Mapping[str, str]]]:
    """Pair each action with the values known ahead of a run: none that is captured before it."""
    for action in actions:
        yield action, values
        if "capture" in action.fields:
            captured = captured_by(action)
            values = {name: value for name, value in values.items() if name not in captured}


def filled(action: Action, values: Mapping[str, str]) -> Action:
    """Put values in place of an action's placeholders. A text that lacks one becomes Unknown."""
    if action.literal:
        return action

    def fill(written: str, key: Key | None = None) -> str:
        if "$" not in written:
            return written
        script = parse_script(written) if _is_script(key, written) else None
        names = script.names if script else names_in(written)
        known = {name: values[name] if name in values else ByName.of(name) for name in names}
        whole = FilledScript.of(script, known) if script else render(written, known)
        return whole if all(name in values for name in names) else Unknown(whole)

    def fill_assertion(assertion: Assertion) -> Assertion:
        return replace(
            assertion,
            extractor=fill(assertion.extractor),
            matcher=fill(assertion.matcher),
            expected=_each_text(assertion.expected, fill),
            pattern=fill(assertion.pattern),
        )

    command = _each_text(action.fields.get("command", ""), fill)
    keys = keys_of(Action(0, {"command": command})) if command else {}
    fields = {
        key: _each_text(value, partial(fill, key=keys.get(key)))
        for key, value in action.fields.items()
    }
    assertions = tuple(map(fill_assertion, action.assertions))
    # Loading has not seen these values, so what it validated does not hold for them.
    return replace(action, fields=fields, assertions=assertions, literal=True, is_validated=False)


def _is_script(key: Key | None, written: str) -> bool:
    return bool(key and key.is_script and key.is_script(written))


def _texts_in(value: object) -> list[str]:
    found: list[str] = []
    _each_text(value, found.append)
    return found


def _each_text(value: Any, change: Callable[[str], Any]) -> Any:
    """Copy a value with each text in it changed, at whatever depth."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_each_text(item, change) for item in value)
    return value


# Keys


class ActionKeys(Struct, frozen=True):
    """An action's keys, as their readers give them."""

    name: str  # of the command; empty if there is none
    command: Command | None
    given: Given  # the command's keys
    general: Given  # those of ACTION_KEYS


def read_keys(action: Action, faults: list[Unusable]) -> ActionKeys:
    """Read the keys of a filled action. A key with a fault is left out, and adds to `faults`."""
    name, command = word_of(action, "command"), None
    if "command" in action.fields and is_known(action.fields["command"]):
        try:
            command = COMMANDS[name]
        except NotInTable as error:
            faults.append(Unusable(str(error), "command"))
    own_keys = command.keys if command else {}
    given: dict[str, Any] = {}
    general: dict[str, Any] = {}
    for key, value in action.fields.items():
        if key in own_keys:
            reader, values = own_keys[key].read, given
        elif key in ACTION_KEYS:
            reader, values = ACTION_KEYS[key].read, general
        else:
            if command:
                faults.append(Unusable(f"{name} takes no {key}{suggestion(key, own_keys)}", key))
            continue
        try:
            values[key] = reader(value) if type(value) is str or is_known(value) else value
        except ValueError as error:
            faults.append(Unusable(f"{key} {error}", key))
    return ActionKeys(name, command, given, general)


def missing_key(action: Action, keys: ActionKeys) -> Unusable | None:
    """Say which key an action needs and does not have."""
    if keys.command:
        for name in _required_keys(keys.name):
            if name not in action.fields:
                return Unusable(f"{keys.name} needs a {name}", "command")
    elif "command" not in action.fields:
        has_purpose = action.step or does_something(action)
        if action.fields.keys() - _KEYS_WITHOUT_A_COMMAND or not has_purpose:
            return Unusable("the step needs a command")
    return None


@cache
def _required_keys(command: str) -> list[str]:
    return [name for name, key in COMMANDS[command].keys.items() if key.required]


def does_something(action: Action) -> bool:
    """Whether an action is more than the heading of a markdown step."""
    return "command" in action.fields or bool(action.assertions or action.fields.keys() - {"kind"})
