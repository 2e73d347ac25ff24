"""Choosing how a stub declares and fetches each parameter."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from scenario.languages.c.habits import Fetch, Habits, habits_of
from scenario.languages.interface import Style
from scenario.model import Parameter

_TYPES = {
    "BOOL": "te_bool",
    "INT": "int",
    "UINT": "unsigned int",
    "DOUBLE": "double",
    "STRING": "const char *",
}
_VALUES = {
    "BOOL": re.compile(r"TRUE|FALSE|true|false"),
    "UINT": re.compile(r"\d+|0[xX][0-9a-fA-F]+"),
    "INT": re.compile(r"[-+]?(?:\d+|0[xX][0-9a-fA-F]+)"),
    "DOUBLE": re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"),
}
_ASKS = re.compile(r"(?i)^(?:if|should|do|is)\b|\bwhether\b|\b(?:true|false)\b|\?$|\bor not\b")
_SWITCH = re.compile(
    r"(?:is|has|do|use|check|enable|disable|with|without|no|force|need|allow|set|keep)_\w+"
    r"|(?:\w+_)?(?:enabled?|disabled?|on|off|supported)"
)
_SIGNED = re.compile(r"(?<![\w-])-\d|(?i:\bnegative\b)")
_COUNTS = re.compile(
    r"(?i)\b(?:n|nb|num|number|count|cnt|size|sz|len|length|mtu|amount|how many|bytes|timeout|ms"
    r"|delay|duration|interval|index|idx|id|offset|max|min|port|queue|speed|rate|threshold)s?\b"
)
_VOTERS = 30  # the nearest tests that have a say


class Neighbourhood:
    """A suite's finished tests, nearest first."""

    def __init__(self, files: tuple[bytes, ...]) -> None:
        self.files = files
        self.nearest = list(islice(filter(None, map(habits_of, files)), 10 * _VOTERS))
        self.fetches = [fetch for habits in self.nearest for fetch in habits.fetches.values()]
        self.found: dict[str, list[Habits]] = {}

    def fetching(self, name: str) -> list[Habits]:
        if name not in self.found:
            candidates = (habits_of(data) for data in self.files if name.encode() in data)
            found = (habits for habits in candidates if habits and name in habits.fetches)
            self.found[name] = list(islice(found, _VOTERS))
        return self.found[name]


neighbourhood_of = lru_cache(maxsize=4)(Neighbourhood)


def fetch_of(parameter: Parameter, style: Style) -> tuple[Fetch, list[Habits]]:
    """The fetch, and the tests that it was learnt from."""
    name, around = parameter.name, neighbourhood_of(style.neighbours)
    if given := style.getters.get(name):
        getter = given["getter"].rstrip("; ")
        statement = f"{getter};" if "(" in getter else f"{getter}({name});"
        return Fetch(name, given["type"].strip(), getter.partition("(")[0], statement), []

    kind = _kind_of_values(parameter)
    teachers = [h for h in around.fetching(name) if _suits(h.fetches[name], parameter, kind)]
    if teachers:
        fetch = _commonest([habits.fetches[name] for habits in teachers])
        return fetch, [habits for habits in teachers if habits.fetches[name].getter == fetch.getter]
    if fetch_of_like := _like(parameter, kind, around):
        teachers = [h for h in around.nearest if fetch_of_like in h.fetches.values()]
        statement = re.sub(rf"\b{fetch_of_like.name}\b", name, fetch_of_like.statement)
        return fetch_of_like._replace(name=name, statement=statement), teachers
    return _plain(name, kind or _kind_of_words(parameter), around), []


def _kind_of_values(parameter: Parameter) -> str:
    texts = [value.text for value in parameter.values]
    kinds = (kind for kind, shape in _VALUES.items() if all(map(shape.fullmatch, texts)))
    kind = next(kinds, "STRING") if texts else ""
    return "INT" if kind == "UINT" and _SIGNED.search(parameter.description) else kind


def _kind_of_words(parameter: Parameter) -> str:
    if _SWITCH.fullmatch(parameter.name) or _ASKS.search(parameter.description):
        return "BOOL"
    if _SIGNED.search(parameter.description):
        return "INT"
    opening = " ".join(parameter.description.split()[:3])
    return "UINT" if _COUNTS.search(f"{parameter.name.replace('_', ' ')} {opening}") else "STRING"


def _suits(fetch: Fetch, parameter: Parameter, kind: str) -> bool:
    """Another test's way will do unless it cannot read the values that this test lists."""
    own = fetch.getter.removeprefix("TEST_GET_").removesuffix("_PARAM")
    shape = _VALUES.get(own)
    readable = not shape or all(shape.fullmatch(value.text) for value in parameter.values)
    return fetch.portable and readable and not (kind == "BOOL" and own == "STRING")


def _like(parameter: Parameter, kind: str, around: Neighbourhood) -> Fetch | None:
    """The suite's own getter for names such as this one: `tst2_if` after `iut_if` and `tst_if`."""
    if kind in _VALUES or _kind_of_words(parameter) == "BOOL":
        return None
    for word in _telling_words(parameter.name):
        kin = [fetch for fetch in around.fetches if word in _telling_words(fetch.name)]
        usable = [f for f in kin if not f.needs and _suits(f, parameter, kind)]
        if usable:
            fetch = _commonest(usable)
            agreeing = sum(other.getter == fetch.getter for other in kin)
            if 3 * agreeing >= 2 * len(kin):
                return fetch
    return None


def _telling_words(name: str) -> Iterator[str]:
    words = re.sub(r"\d+", "", name).strip("_").split("_")
    yield words[-1]
    yield words[0]


def _plain(name: str, kind: str, around: Neighbourhood) -> Fetch:
    used = Counter(fetch.getter for fetch in around.fetches)
    if kind == "UINT" and used["TEST_GET_INT_PARAM"] > used["TEST_GET_UINT_PARAM"]:
        kind = "INT"
    getter = f"TEST_GET_{kind}_PARAM"
    booleans = Counter(fetch.type for fetch in around.fetches if fetch.getter == getter)
    type_ = "bool" if booleans["bool"] > booleans["te_bool"] else _TYPES[kind]
    return Fetch(name, type_, getter, f"{getter}({name});")


def _commonest(fetches: list[Fetch]) -> Fetch:
    """The commonest getter in its commonest form. The nearest test breaks a tie."""
    getter = Counter(fetch.getter for fetch in fetches).most_common(1)[0][0]
    return Counter(fetch for fetch in fetches if fetch.getter == getter).most_common(1)[0][0]
