"""Reading an action: filling in its placeholders, and then reading each key."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, NoReturn

from scenario.core.findings import suggestion
from scenario.core.tables import NotInTable
from scenario.steps.capturing import CAPTURE, captured_by
from scenario.steps.command import Command, Given
from scenario.steps.commands import COMMANDS
from scenario.steps.keys import SCALAR, Key, choice, table_of, text, whole_number
from scenario.steps.model import Action, Assertion
from scenario.steps.placeholders import ByName, Unknown, Unusable, names_in, render
from scenario.steps.shell import FilledScript, parse_script

KINDS = ("action", "check", "setup", "precondition", "cleanup")


def _retry(given: Mapping[str, object]) -> dict[str, int]:
    try:
        return {key: whole_number()(given.get(key)) for key in ("every_ms", "for_ms")}
    except ValueError as error:
        raise ValueError(f"has every_ms and for_ms, and each {error}") from None


def _words(value: object) -> str:
    if not text(value).strip():
        raise ValueError("is blank")
    return text(value)


# The keys that an action may have whatever its command is.
ACTION_KEYS = {
    "kind": Key("What it means if this step goes wrong.", choice(*KINDS), KINDS),
    "command": Key("What the bench does."),
    "capture": CAPTURE,
    "retry": Key(
        "Repeats the command until its assertions hold.",
        _retry,
        shape=table_of("every_ms", "for_ms", every_ms=SCALAR, for_ms=SCALAR),
    ),
    "attach": Key("A file on the bench, to keep with the result.", _words),
    "not_applicable": Key("Why this variant leaves the markdown step out.", _words),
}

Report = Callable[[Unusable], None]


class Reading(NamedTuple):
    """An action's keys, as their readers give them."""

    name: str  # of the command; empty if there is none
    command: Command | None
    given: Given  # the command's keys
    general: Given  # those of ACTION_KEYS


def word_of(action: Action, key: str) -> str:
    """Give the `command` or the `kind` of a filled action in its one spelling."""
    return str(action.fields.get(key, "")).strip().lower()


def keys_of(action: Action) -> Mapping[str, Key]:
    """Give the keys of an action's command, or none if that is not known."""
    command = COMMANDS.get(word_of(action, "command")) if "command" in action.fields else None
    return command.keys if command else {}


def texts_of(action: Action) -> Iterator[tuple[str, str, bool]]:
    """Yield each text among an action's fields with its key, and whether it is for a shell."""
    keys = keys_of(action)
    for key, value in action.fields.items():
        yield from ((key, one, _is_script(keys.get(key), one)) for one in _texts_in(value))


def names_of(action: Action) -> Iterator[str]:
    """Yield the parameters that an action's placeholders name."""
    if not action.literal:
        keys = keys_of(action)
        for key, value in action.fields.items():
            for written in () if _is_plain(value) else _texts_in(value):
                is_script = _is_script(keys.get(key), written)
                yield from parse_script(written).names if is_script else names_in(written)
        for assertion in action.assertions:
            yield from names_in("\n".join(assertion.texts))


def judged_names(action: Action) -> Iterator[str]:
    """Yield the parameters that say what an action expects, and not only what it does."""
    keys = {**ACTION_KEYS, **keys_of(action)}
    fields = {k: value for k, value in action.fields.items() if k in keys and keys[k].is_expected}
    return names_of(action._replace(fields=fields))


def needs_of(actions: Iterable[Action]) -> tuple[str, ...]:
    """List the parameters that some actions name, but for the values that they capture."""
    needs: dict[str, None] = {}
    captured: set[str] = set()
    for action in actions:
        needs |= {name: None for name in names_of(action) if name not in captured}
        captured.update(captured_by(action))
    return tuple(needs)


def filled(action: Action, values: Mapping[str, str]) -> Action:
    """Put values in place of an action's placeholders. A text that lacks one becomes Unknown."""
    if action.literal:
        return action

    def fill(text: str, key: Key | None = None) -> str:
        if "$" not in text:
            return text
        script = parse_script(text) if _is_script(key, text) else None
        names = script.names if script else names_in(text)
        known = {name: values[name] if name in values else ByName.of(name) for name in names}
        whole = FilledScript.of(script, known) if script else render(text, known)
        return whole if all(name in values for name in names) else Unknown(whole)

    name = _each_text(action.fields.get("command", ""), fill)
    keys = keys_of(Action(0, {"command": name})) if name else {}
    fields = {
        key: value if _is_plain(value) else _each_text(value, partial(fill, key=keys.get(key)))
        for key, value in action.fields.items()
    }
    assertions = tuple(
        one
        if all(map(_is_plain, one[1:5]))
        else Assertion(one.number, *_each_text(one[1:5], fill), one.source)  # type: ignore[call-arg]
        for one in action.assertions
    )
    return Action(action.ordinal, fields, assertions, action.source, action.step, literal=True)


def is_known(value: object) -> bool:
    """Whether no part of a filled value waits for a parameter."""
    if type(value) is str:
        return True
    if isinstance(value, tuple | list | dict):
        return all(map(is_known, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, Unknown)


def _raise(error: Unusable) -> NoReturn:
    raise error


def read(action: Action, report: Report = _raise) -> Reading:
    """Read the keys of a filled action. Each fault is reported, and its key left out."""
    name, command = word_of(action, "command"), None
    if "command" in action.fields and is_known(action.fields["command"]):
        try:
            command = COMMANDS[name]
        except NotInTable as error:
            report(Unusable(str(error), "command"))
    reading = Reading(name, command, given := dict[str, Any](), general := dict[str, Any]())
    own = command.keys if command else {}
    for key, value in action.fields.items():
        if known := own.get(key) or ACTION_KEYS.get(key):
            try:
                value = known.read(value) if is_known(value) else value
                (given if key in own else general)[key] = value
            except ValueError as error:
                report(Unusable(f"{key} {error}", key))
        elif command:
            report(Unusable(f"{name} takes no {key}{suggestion(key, own)}", key))
    return reading


def lack_of(action: Action, reading: Reading) -> Unusable | None:
    """Say what an action still needs, if it is all that there is of it."""
    if reading.command:
        for key, known in reading.command.keys.items():
            if known.required and key not in action.fields:
                return Unusable(f"{reading.name} needs a {key}", "command")
    elif "command" not in action.fields:
        has_purpose = action.step or action.assertions or action.fields.keys() - {"kind"}
        if action.fields.keys() - (ACTION_KEYS.keys() - {"retry"}) or not has_purpose:
            return Unusable("the step needs a command")
    return None


def _is_plain(value: object) -> bool:
    """Whether a value is one text with no placeholder, as most are."""
    return type(value) is str and "$" not in value


def _is_script(key: Key | None, text: str) -> bool:
    return bool(key and key.is_script and key.is_script(text))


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
