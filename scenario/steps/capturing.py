"""The key `capture`: values that an action takes from its reply for later actions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scenario.steps.expect.paths import ValuePath, parse_extractor
from scenario.steps.keys import SCALAR, Key, mapping_of, table_of
from scenario.steps.model import Action
from scenario.steps.placeholders import NAME


def _paths(captures: Mapping[str, Any]) -> dict[str, ValuePath]:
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


CAPTURE = Key(
    "Values to take from the reply, by name. Later steps use them as parameters.",
    _paths,
    shape=mapping_of(table_of("extractor", extractor=SCALAR, pattern=SCALAR)),
    is_expected=True,
)


def captured_by(action: Action) -> Iterable[str]:
    names: Iterable[str] = action.fields.get("capture", ())
    return names


def with_values(
    actions: Iterable[Action], values: Mapping[str, str]
) -> Iterator[tuple[Action, Mapping[str, str]]]:
    """Pair each action with the values known ahead of a run: none that is captured before it."""
    for action in actions:
        yield action, values
        if names := captured_by(action):
            values = {name: value for name, value in values.items() if name not in names}
