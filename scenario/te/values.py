"""Which value of package.xml, or of a log, a value in the markdown stands for."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from scenario.core.position import Position
from scenario.spec.model import Spec, Value
from scenario.te.manifests import ScriptRuns

_SHORT_LIST = 8  # values
_PLAIN = re.compile(r"[^`{}\s](?:[^`{}]{0,38}[^`{}\s])?")


@lru_cache(maxsize=4096)  # most values come up in many tests
def meaning(text: str) -> str:
    """Reduce a value to what it means: `true` is `TRUE`, `0x10` is `16`, and `"a"` is `a`.

    Other numbers stay as they are written: TE reads `010` as eight, and `1.10` may be a version.
    """
    text = text.strip("\"'").removesuffix("()")
    if re.fullmatch(r"-?0[xX][0-9a-fA-F]{1,32}", text):
        return str(int(text, 16))
    return text.upper() if text.lower() in ("true", "false") else text


def variable_for(text: str, variables: Collection[str]) -> str | None:
    """Find the variable that a value stands for.

    Headers name doxygen's page about a variable, such as `env-peer2peer` or
    `arg_types_env_peer2peer` for `env.peer2peer`.
    """
    if text in variables:
        return text
    page = _as_page(text)
    exact = [name for name in variables if _as_page(name) == page]
    ending = [name for name in variables if "." in name and page.endswith(f"_{_as_page(name)}")]
    found = exact or ending
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=4096)
def _as_page(name: str) -> str:
    return re.sub(r"\W", "_", name)


class SpeltOut:
    """The values that the `<arg>`s of one test spell out for a parameter."""

    def __init__(self, runs: ScriptRuns, name: str) -> None:
        from scenario.te.package_xml import ENVIRONMENT, literal_values

        found = [(xml, xml.argument(run, name)) for xml, run in runs]
        self._arguments = [
            (xml, element, literal_values(element))
            for xml, element in found
            if element is not None and name != ENVIRONMENT  # which markdown lists by other names
        ]
        texts = (text for _, _, values in self._arguments for text in values.texts)
        self._by_meaning = {meaning(text): text for text in texts}
        self._are_all = all(values.complete for _, _, values in self._arguments)

    def not_among(self, listed: Iterable[str]) -> list[str]:
        meanings = set(map(meaning, listed))
        return [text for own, text in self._by_meaning.items() if own not in meanings]

    def never_given(self, listed: Iterable[str]) -> list[str]:
        """Pick the listed values that it lacks, unless a type or a variable may give them."""
        if not (self._by_meaning and self._are_all):
            return []
        return [text for text in listed if meaning(text) not in self._by_meaning]

    def place_of(self, texts: Sequence[str]) -> Position:
        """Find the first argument that has one of some values, or else the first of all."""
        having = (one for one in self._arguments if not set(texts).isdisjoint(one[2].texts))
        xml, element, _ = next(having, self._arguments[0])
        return Position(xml.path, xml.line_of(element))

    def short_list(self) -> tuple[Value, ...]:
        """Give all the values, if they are few and plain."""
        texts = self._by_meaning.values()
        is_short = self._are_all and len(texts) <= _SHORT_LIST and all(map(_PLAIN.fullmatch, texts))
        return tuple(map(Value, texts)) if is_short else ()

    def settled(self, values: Sequence[Value]) -> tuple[Value, ...]:
        """Bring a list of values into agreement with these. Those that stay keep their comments."""
        listed = [value.text for value in values]
        unused = self.never_given(listed)
        kept = (value for value in values if value.text not in unused)
        return (*kept, *map(Value, self.not_among(listed)))


def with_values_of(runs: ScriptRuns, spec: Spec, settles: bool = False) -> Spec:
    """Give each parameter that lists no values a short list from its runs.

    If it `settles`, the lists of the others are brought into agreement with the runs too.
    """
    parameters = []
    for parameter in spec.parameters:
        given, values = SpeltOut(runs, parameter.name), parameter.values
        if settles or not values:
            values = given.settled(values) if values else given.short_list()
        parameters.append(parameter._replace(values=values))
    return spec._replace(parameters=tuple(parameters))
