"""Choosing how a stub declares and fetches each parameter."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from scenario.languages.c.parameters import ENVIRONMENT
from scenario.languages.c.stubs.habits import Fetch, Habits
from scenario.languages.c.stubs.kinds import SHAPES, kind_of, may_be_fractional
from scenario.languages.c.stubs.neighbourhood import Lesson, Neighbourhood, neighbourhood_of
from scenario.languages.c.writing import literals
from scenario.languages.interface import Style
from scenario.spec.model import Parameter, Spec, flatten

Choice = tuple[Fetch, list[Habits]]  # and the tests that it was learnt from

_TYPES = {
    "BOOL": "te_bool",
    "INT": "int",
    "UINT": "unsigned int",
    "INT64": "int64_t",
    "UINT64": "uint64_t",
    "DOUBLE": "double",
    "INT_LIST": "int *",
    "STRING_LIST": "char **",
}
_FROM_ENVIRONMENT = re.compile(r"TEST_GET_(?:PCO|IF|HOST|NET|ENV_IF|(?:LINK_)?ADDR\w*)")
_ALIKE = 0.3  # the least cosine at which another parameter's getter is taken


def fetches_of(spec: Spec, style: Style) -> list[Choice]:
    """Choose getters for the environment's objects that a test needs, then for its parameters."""
    around = neighbourhood_of(style.neighbours)
    names = {parameter.name for parameter in spec.parameters}
    declared = [p for p in spec.parameters if p.name != ENVIRONMENT and "*" not in p.name]
    return [
        *_environment(spec, around, names),
        *(_choice(parameter, style, around, names) for parameter in declared),
    ]


def _environment(spec: Spec, around: Neighbourhood, names: set[str]) -> Iterator[Choice]:
    """Fetch what nearly every neighbour takes from the environment, and what the steps name."""
    counts = Counter(name for habits in around.nearest for name in habits.fetches)
    usual = [name for name, count in counts.items() if count >= max(3, 0.9 * len(around.nearest))]
    named = re.findall(r"(?:@p |`)(\w+)", " ".join(row.text for row in flatten(spec.steps)))
    for name in dict.fromkeys(usual + named):
        lessons = [] if name in names else around.namesakes(name, names)
        if lessons := [x for x in lessons if _FROM_ENVIRONMENT.fullmatch(x.fetch.getter)]:
            yield _vote(lessons)


def _choice(parameter: Parameter, style: Style, around: Neighbourhood, names: set[str]) -> Choice:
    name, kind = parameter.name, kind_of(parameter)
    if given := style.getters.get(name):
        getter = given["getter"].rstrip("; ")
        statement = f"{getter};" if "(" in getter else f"{getter}({name});"
        return Fetch(name, given["type"].strip(), getter.partition("(")[0], statement), []
    if lessons := [x for x in around.namesakes(name, names) if _can_read(x.fetch, parameter)]:
        return _vote(lessons)
    alike = [x for x in around.alike(name, parameter.description) if x.weight >= _ALIKE]
    lessons = [
        lesson
        for lesson in alike + around.named_after(name)
        if _can_read(lesson.fetch, parameter) and _agrees(lesson.fetch, parameter, kind)
    ]
    if lessons:
        fetch, teachers = _vote([x._replace(weight=x.weight**4) for x in lessons])
        statement = re.sub(rf"\b{fetch.name}\b", name, fetch.statement)
        return fetch._replace(name=name, statement=statement), teachers
    return _standard(parameter, kind, around), []


def _kind(fetch: Fetch) -> str:
    return re.sub(r"^TEST_(?:GET_)?|_PARAM$", "", fetch.getter)


def _can_read(fetch: Fetch, parameter: Parameter) -> bool:
    shape = SHAPES.get(_kind(fetch))
    too_narrow = shape and kind_of(parameter).endswith("64") and _kind(fetch) != "DOUBLE"
    return (
        fetch.portable
        and not too_narrow
        and all(not shape or shape.fullmatch(v.text) for v in parameter.values)
    )


def _agrees(fetch: Fetch, parameter: Parameter, kind: str) -> bool:
    """Whether the getter of a parameter with like words suits what this one plainly is."""
    own = _kind(fetch)
    if own == "ENUM" or (fetch.needs and not _FROM_ENVIRONMENT.fullmatch(fetch.getter)):
        return False  # their other arguments are about that one parameter
    if kind in ("UINT", "INT", "DOUBLE"):
        unsigned = own == "UINT" and kind == "INT"
        return (
            not unsigned
            and re.search(r"int|double|long|size_t|unsigned", fetch.type) is not None
            and "*" not in fetch.type
        )
    if kind == "STRING" and parameter.values:
        return own == "STRING"
    return own == kind or not kind


def _vote(lessons: list[Lesson]) -> Choice:
    """Choose the weightiest getter in its commonest form. The nearest test breaks a tie."""
    weights: defaultdict[str, float] = defaultdict(float)
    for lesson in lessons:
        weights[lesson.fetch.getter] += lesson.weight
    getter = max(weights, key=weights.__getitem__)
    winners = [lesson for lesson in lessons if lesson.fetch.getter == getter]
    fetch = Counter(lesson.fetch for lesson in winners).most_common(1)[0][0]
    return fetch, [lesson.teacher for lesson in winners]


def _standard(parameter: Parameter, kind: str, around: Neighbourhood) -> Fetch:
    """Choose one of TE's own getters. Of two that would do, take the one the suite prefers."""
    name, used = parameter.name, around.getters
    if kind in ("UINT", "INT") and may_be_fractional(parameter) and used["TEST_GET_DOUBLE_PARAM"]:
        kind = "DOUBLE"
    if kind == "UINT" and used["TEST_GET_INT_PARAM"] > used["TEST_GET_UINT_PARAM"]:
        kind = "INT"
    if (
        kind == "STRING"
        and len(parameter.values) > 1
        and used["TEST_GET_ENUM_PARAM"] > used["TEST_GET_STRING_PARAM"]
    ):
        pairs = (
            f"{{{' '.join(literals(v.text, 0))}, {n}}}" for n, v in enumerate(parameter.values)
        )
        statement = f",\n{'':{len('TEST_GET_ENUM_PARAM(')}}".join(
            [f"TEST_GET_ENUM_PARAM({name}", *pairs]
        )
        return Fetch(name, "int", "TEST_GET_ENUM_PARAM", f"{statement});")
    getter = f"TEST_GET_{kind or 'STRING'}_PARAM"
    if kind.endswith("_LIST"):
        length = Fetch(f"{name}_len", "int")
        return Fetch(name, _TYPES[kind], getter, f"{getter}({name}, {length.name});", (length,))
    types = Counter(fetch.type for fetch, _ in around.fetches if fetch.getter == getter)
    type_ = "bool" if types["bool"] > types["te_bool"] else _TYPES.get(kind, "const char *")
    return Fetch(name, type_, getter, f"{getter}({name});")
