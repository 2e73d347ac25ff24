"""The actions under each step of a case file, after inheritance and shared steps."""

import json
from collections.abc import Sequence
from typing import Any

from scenario.languages.interface import Outline
from scenario.languages.step_code import OutlineCode
from scenario.languages.yaml.outline import Naming


def code_of_steps(
    case: dict[str, Any], outlines: Sequence[Outline], is_described: bool
) -> list[OutlineCode]:
    """`case` is the file as `scenario show` gives it.

    Its values are code if markdown describes it. Otherwise they are its spec.
    """
    values = _text({key: case[key] for key in ("parameters", "matrix") if is_described})
    return [_code(*pair, values) for pair in zip(case["variants"], outlines, strict=True)]


def _code(variant: dict[str, Any], outline: Outline, values: str) -> OutlineCode:
    steps, rest = [""] * len(outline.rows), values
    origins = enumerate(row.origin for row in outline.rows)
    begun = (n for n, origin in origins if isinstance(origin, Naming) and not origin.implied)
    place = None
    for action in variant["steps"]:
        place = next(begun) if "step" in action else place
        if place is None:
            rest += _text(action)
        else:
            steps[place] += _text(action)
    return OutlineCode(steps, rest, place is not None)


def _text(action: dict[str, Any]) -> str:
    kept = {key: value for key, value in action.items() if key not in ("ordinal", "step", "todo")}
    return json.dumps(kept, sort_keys=True) if any(kept.values()) else ""
