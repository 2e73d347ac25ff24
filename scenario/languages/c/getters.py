"""How a stub declares and fetches each parameter, learnt from the suite's finished tests."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Refusal
from scenario.languages.c.file import STUB_MARKER, CFile
from scenario.languages.c.parameters import ENVIRONMENT
from scenario.languages.c.syntax import Definition
from scenario.languages.c.writing import literals
from scenario.languages.interface import Style
from scenario.spec.model import Parameter, Spec, flatten

_GETTER = re.compile(
    r"[;{}]\s*+(?P<head>(?:\w++ *+= *+)?(?P<getter>[A-Z0-9_]*(?:_GET_[A-Z0-9_]+|_PARAM)))"
    r"\s*\((?P<arguments>[^;()]*)\)\s*(?=;)"
)
_GETTER_ARGUMENTS = re.compile(rb"_(?:GET_\w++|PARAM)\s*+\(([^;]*+)")
_DECLARATION = re.compile(r"\s*+(?P<base>(?:\w++\s++|\w++(?=\*))+)(?P<rest>[\s*]*+\w.*)", re.DOTALL)
_DECLARATOR = re.compile(r"\s*+(?P<stars>(?:\*\s*+)*+)(?P<name>\w++)\s*+(?:=.*)?", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*")

_NEAREST = 30  # how many tests have a say in what is usual
_SEARCHED = 300  # how many are searched for a parameter that is merely alike

_SHAPES = {
    "BOOL": re.compile(r"TRUE|FALSE|true|false|True|False"),
    "UINT": re.compile(r"\d+|0[xX][0-9a-fA-F]+"),
    "INT": re.compile(r"[-+]?(?:\d+|0[xX][0-9a-fA-F]+)"),
    "DOUBLE": re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"),
}
_SIGNED = r"(?<![\w-])-\d|\bnegative\b"
_QUANTITY = (
    "number|count|cnt|size|sz|len|length|mtu|bytes|timeout|time|ms|delay|duration|interval|index"
    "|idx|id|offset|max|min|port|queue|speed|rate|threshold|priority|prio|ttl|value"
)
# The first that matches decides. Each is tried on "words of the name: description".
_SIGNS = [
    ("INT_LIST", r"^[^:]*\b(?:ids|indices|sizes|lengths):"),
    ("STRING_LIST", r"^[^:]*: (?:\S+ )?list of\b"),
    ("NUMBER", r"^(?:n|nb|num) |: how (?:many|much|long)"),
    ("NUMBER", r": (?:the )?(?:\w+ )?(?:number|size|length|amount) of\b"),
    ("BOOL", r"^(?:is|has|do|use|check|enable|disable|with|without|no|force|need|allow|keep) "),
    ("BOOL", r"\b(?:enabled?|disabled?|on|off|supported):"),
    ("BOOL", r"^[^:]*: (?:if|should|do|is|enable|test with)\b"),
    ("BOOL", r"\b(?:whether|true|false|toggle|on/off|or (?:do )?not)\b|\?$"),
    ("NUMBER", r"\bin (?:(?:milli|micro)?seconds|bytes|percents?)\b"),
    ("NUMBER", _SIGNED),
    ("BOOL", r"^[^:]*: (?:use|run|add|send|close)\b(?!.* or )"),
    ("FILENAME", r": (?:\w+ )?file (?:for|with|to)\b|\bfile name\b"),
    ("STRING", r"^[^:]*(?::(?: \S+){0,2} (?:name|path|string)\b|\b(?:name|path):)"),
    ("NUMBER", rf"^[^:]*?(?::(?: \S+){{0,2}} )?\b(?:{_QUANTITY})s?\b"),
]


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
# Votes are raised to a power, so that one close example outweighs several distant ones.
_SHARED_POWER = 2  # for the number of parameters that two tests share
_COSINE_POWER = 4  # a cosine of 0.9 then counts for about ten of 0.5


class Fetch(NamedTuple):
    """A variable of main(), and the statement that fills it."""

    name: str
    type: str
    getter: str = ""  # the macro; none for a variable that another's getter fills
    statement: str = ""
    needs: tuple["Fetch", ...] = ()
    portable: bool = True  # it uses nothing that only its own file defines


class FinishedTest(NamedTuple):
    """What a new test can copy from one that is written."""

    licence: str
    includes: tuple[str, ...]  # each with its quotes or brackets
    hooks: tuple[str, ...]  # the definitions of TEST_START_VARS and its like
    fetches: dict[str, Fetch]
    descriptions: dict[str, str]  # of its parameters

    def description_of(self, fetch: Fetch) -> str:
        return self.descriptions.get(fetch.name, "")


@lru_cache(maxsize=1024)
def _finished_test(data: bytes) -> FinishedTest | None:
    """Read a test. Gives None for a library, and for a stub, whose getters are guesses."""
    try:
        file = CFile(data, Path())
    except Refusal:
        return None
    main = file.definitions.main
    if main is None or STUB_MARKER.search(data):
        return None
    head = data[: main.start].decode(errors="replace")
    licence = re.search(r"SPDX-License-Identifier:[^*\r\n]*", head)
    return FinishedTest(
        licence[0].strip() if licence else "",
        tuple(re.findall(r'(?m)^#\s*include\s*("[^"\n]+"|<[^>\n]+>)', head)),
        tuple(re.findall(r"(?m)^#\s*define\s+(TEST_(?:START|END)_\w+[ \t]+\w+)\s*?$", head)),
        _fetches(file, main),
        dict(re.findall(r"@param\s+(\w+)((?:[^@/]|@[pcb]\s)*)", head)),
    )


def _fetches(file: CFile, main: Definition) -> dict[str, Fetch]:
    """Find the variables of main() that getters fill."""
    body = main.text(file.code).decode("latin-1")
    outside = file.code.masked[: main.start].decode("latin-1")
    types = _variables(outside) | _variables(body.partition("TEST_START")[0])
    private = {macro.name.decode() for macro in file.definitions.macros}
    private.update(re.findall(r"\}\s*(\w+)\s*;", outside), re.findall(r"\b(\w++)\s*+\{", outside))

    fetches: dict[str, Fetch] = {}
    for call in _GETTER.finditer(body):
        arguments = [argument.strip() for argument in call["arguments"].split(",")]
        variables = [argument for argument in arguments if argument in types]
        name = next((variable for variable in variables if variable not in fetches), None)
        if name is not None and '"' not in call["arguments"]:
            needs = tuple(fetches.get(v, Fetch(v, types[v])) for v in variables if v != name)
            words = _NAME.findall(" ".join([call[0], *(types[v] for v in variables)]))
            portable = private.isdisjoint(words) and all(need.portable for need in needs)
            statement = f"{call['head']}({', '.join(arguments)});"
            fetches[name] = Fetch(name, types[name], call["getter"], statement, needs, portable)
    return fetches


def _variables(text: str) -> dict[str, str]:
    """Find the plain variables and pointers that some statements declare, with their types."""
    types = {}
    for declaration in filter(None, map(_DECLARATION.fullmatch, re.split(r"[;{}]", text))):
        base = " ".join(word for word in declaration["base"].split() if word != "static")
        if "typedef" in base:
            continue
        for variable in filter(None, map(_DECLARATOR.fullmatch, declaration["rest"].split(","))):
            stars = "".join(variable["stars"].split())
            types[variable["name"]] = f"{base} {stars}".strip()
    return types


class _Example(NamedTuple):
    """One test's way to fetch something, and how much it counts."""

    fetch: Fetch
    test: FinishedTest
    weight: float = 1


class Neighbours:
    """A suite's finished tests. No more of them are parsed than a question needs."""

    def __init__(self, files: tuple[bytes, ...]) -> None:
        """Take the suite's C files, which come nearest first."""
        self._files = files
        self._fetching = cache(self._find_tests_that_fetch)
        self._getter_arguments = cache(_getter_arguments)
        self.nearest = _first_tests(files, _NEAREST)

    def of_the_same_name(self, name: str, parameters: set[str]) -> list[_Example]:
        """Find how tests fetch a name. One counts for more the more `parameters` it shares."""
        examples = []
        for test in self._fetching(name):
            shared = max(len(parameters & test.fetches.keys()), 1)  # every test has a vote
            examples.append(_Example(test.fetches[name], test, shared**_SHARED_POWER))
        return examples

    def alike(self, name: str, description: str) -> list[_Example]:
        """Find parameters with the same words, weighed by cosine. A rare word tells more."""
        scores: defaultdict[int, float] = defaultdict(float)
        for word, weight in self._vector(name, description).items():
            for number, other in self._index.get(word, ()):
                scores[number] += weight * other
        return [self.examples[number]._replace(weight=score) for number, score in scores.items()]

    def named_after(self, name: str) -> list[_Example]:
        """Find getters that are called as a name begins or ends: TEST_GET_HOST for `host_send`."""
        name = re.sub("hwaddr|lladdr", "link_addr", name)  # TE's word for them
        return [
            example
            for ending, example in self._by_ending.items()
            if f"{name}_".startswith(f"{ending}_") or name.endswith(f"_{ending}")
        ]

    @cached_property
    def examples(self) -> list[_Example]:
        return [_Example(fetch, test) for test in self._searched for fetch in test.fetches.values()]

    @cached_property
    def getter_use(self) -> defaultdict[str, float]:
        """How much each getter is used, the nearest tests counting most."""
        used: defaultdict[str, float] = defaultdict(float)
        for rank, test in enumerate(self._searched, 1):
            for getter in {fetch.getter for fetch in test.fetches.values()}:
                used[getter] += 1 / rank
        return used

    def _find_tests_that_fetch(self, name: str) -> list[FinishedTest]:
        word = name.encode()
        likely = (one for one in self._files if word in one and word in self._getter_arguments(one))
        tests = (test for test in map(_finished_test, likely) if test and name in test.fetches)
        return list(islice(tests, _NEAREST))

    @cached_property
    def _searched(self) -> list[FinishedTest]:
        return _first_tests(self._files, _SEARCHED)

    @cached_property
    def _by_ending(self) -> dict[str, _Example]:
        return {
            example.fetch.getter.rpartition("GET_")[2].lower(): example
            for example in reversed(self.examples)
            if not example.fetch.getter.endswith("_PARAM")
        }

    @cached_property
    def _frequency(self) -> Counter[str]:
        """How many examples have each word."""
        return Counter(
            word
            for fetch, test, _ in self.examples
            for word in _words(fetch.name, test.description_of(fetch))
        )

    @cached_property
    def _index(self) -> dict[str, list[tuple[int, float]]]:
        """For each word, the examples that have it, with its weight in each."""
        index: dict[str, list[tuple[int, float]]] = {}
        for number, (fetch, test, _) in enumerate(self.examples):
            for word, weight in self._vector(fetch.name, test.description_of(fetch)).items():
                index.setdefault(word, []).append((number, weight))
        return index

    def _vector(self, name: str, description: str) -> dict[str, float]:
        weights = {
            word: count * math.log(2 + len(self.examples) / (1 + self._frequency[word]))
            for word, count in _words(name, description).items()
        }
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}


neighbours_of = lru_cache(maxsize=4)(Neighbours)


def _first_tests(files: tuple[bytes, ...], count: int) -> list[FinishedTest]:
    return list(islice(filter(None, map(_finished_test, files)), count))


def _getter_arguments(data: bytes) -> set[bytes]:
    """Find every name that a file may hand to a getter, far more quickly than by parsing it."""
    return set(re.findall(rb"\w+", b" ".join(_GETTER_ARGUMENTS.findall(data))))


def _words(name: str, description: str) -> Counter[str]:
    """Weigh a parameter's words: those of its name count more, and the last of them most."""
    own = re.findall("[a-z]+", name.lower())
    last = [f"{word}$" for word in own[-1:]]
    return Counter(2 * own + 2 * last + re.findall("[a-z]+", description.lower())[:12])


def _may_be_fractional(parameter: Parameter) -> bool:
    units = re.search(r"(?i)\b(?:seconds|percent(?:s|age)?|ppm|ratio)\b", parameter.description)
    return units is not None and not parameter.values


def _kind_of(parameter: Parameter) -> str:
    """Guess the middle of a getter's name, such as BOOL or INT_LIST, or give nothing."""
    words = f"{parameter.name.replace('_', ' ')}: {parameter.description}".lower()
    texts = [value.text for value in parameter.values]
    if texts:
        fits = (kind for kind, shape in _SHAPES.items() if all(map(shape.fullmatch, texts)))
        kind = next(fits, "STRING")
    else:
        kind = next((kind for kind, sign in _SIGNS if re.search(sign, words)), "")
    if kind in ("UINT", "INT") and any(abs(_number(text)) >= 2**31 for text in texts):
        return f"{kind}64"
    if kind in ("NUMBER", "UINT"):
        return "INT" if re.search(_SIGNED, words) else "UINT"
    return kind


def _number(text: str) -> int:
    return int(text[:40], 16 if "x" in text.lower() else 10)


class ChosenFetch(NamedTuple):
    fetch: Fetch
    tests: list[FinishedTest]  # those that it was learnt from


def fetches_of(spec: Spec, style: Style) -> list[ChosenFetch]:
    """Choose getters for the environment's objects that a test needs, then for its parameters."""
    around = neighbours_of(style.neighbours)
    names = {parameter.name for parameter in spec.parameters}
    declared = [p for p in spec.parameters if p.name != ENVIRONMENT and "*" not in p.name]
    return [
        *_environment(spec, around, names),
        *(_choice(parameter, style, around, names) for parameter in declared),
    ]


def _environment(spec: Spec, around: Neighbours, names: set[str]) -> Iterator[ChosenFetch]:
    """Fetch what nearly every neighbour takes from the environment, and what the steps name."""
    counts = Counter(name for test in around.nearest for name in test.fetches)
    usual = [name for name, count in counts.items() if count >= max(3, 0.9 * len(around.nearest))]
    named = re.findall(r"(?:@p |`)(\w+)", " ".join(row.text for row in flatten(spec.steps)))
    for name in dict.fromkeys(usual + named):
        if name in names:
            continue
        examples = around.of_the_same_name(name, names)
        examples = [one for one in examples if _FROM_ENVIRONMENT.fullmatch(one.fetch.getter)]
        if examples:
            yield _vote(examples)


def _choice(parameter: Parameter, style: Style, around: Neighbours, names: set[str]) -> ChosenFetch:
    """Go by the settings, else by tests with this parameter or one like it, else by its kind."""
    name, kind = parameter.name, _kind_of(parameter)
    if given := style.getters.get(name):
        getter = given["getter"].rstrip("; ")
        statement = f"{getter};" if "(" in getter else f"{getter}({name});"
        fetch = Fetch(name, given["type"].strip(), getter.partition("(")[0], statement)
        return ChosenFetch(fetch, [])
    same = [one for one in around.of_the_same_name(name, names) if _can_read(one.fetch, parameter)]
    if same:
        return _vote(same)
    alike = [one for one in around.alike(name, parameter.description) if one.weight >= _ALIKE]
    examples = [
        example._replace(weight=example.weight**_COSINE_POWER)
        for example in alike + around.named_after(name)
        if _can_read(example.fetch, parameter) and _agrees(example.fetch, parameter, kind)
    ]
    if not examples:
        return ChosenFetch(_standard(parameter, kind, around), [])
    fetch, tests = _vote(examples)
    statement = re.sub(rf"\b{fetch.name}\b", name, fetch.statement)
    return ChosenFetch(fetch._replace(name=name, statement=statement), tests)


def _getter_kind(fetch: Fetch) -> str:
    return re.sub(r"^TEST_(?:GET_)?|_PARAM$", "", fetch.getter)


def _can_read(fetch: Fetch, parameter: Parameter) -> bool:
    """Whether another test's getter serves a new test, for all of a parameter's values."""
    if not fetch.portable:
        return False
    kind = _getter_kind(fetch)
    if kind not in _SHAPES:
        return True
    too_narrow = _kind_of(parameter).endswith("64") and kind != "DOUBLE"
    return not too_narrow and all(_SHAPES[kind].fullmatch(one.text) for one in parameter.values)


def _agrees(fetch: Fetch, parameter: Parameter, kind: str) -> bool:
    """Whether the getter of a parameter with like words suits what this one plainly is."""
    own = _getter_kind(fetch)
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


def _vote(examples: list[_Example]) -> ChosenFetch:
    """Choose the weightiest getter in its commonest form. The nearest test breaks a tie."""
    weights: defaultdict[str, float] = defaultdict(float)
    for example in examples:
        weights[example.fetch.getter] += example.weight
    getter = max(weights, key=weights.__getitem__)
    winners = [example for example in examples if example.fetch.getter == getter]
    [(fetch, _)] = Counter(example.fetch for example in winners).most_common(1)
    return ChosenFetch(fetch, [example.test for example in winners])


def _standard(parameter: Parameter, kind: str, around: Neighbours) -> Fetch:
    """Choose one of TE's own getters. Of two that would do, take the one the suite prefers."""
    name, used = parameter.name, around.getter_use
    if kind in ("UINT", "INT") and _may_be_fractional(parameter) and used["TEST_GET_DOUBLE_PARAM"]:
        kind = "DOUBLE"
    if kind == "UINT" and used["TEST_GET_INT_PARAM"] > used["TEST_GET_UINT_PARAM"]:
        kind = "INT"
    if (
        kind == "STRING"
        and len(parameter.values) > 1
        and used["TEST_GET_ENUM_PARAM"] > used["TEST_GET_STRING_PARAM"]
    ):
        return _enum_fetch(parameter)
    getter = f"TEST_GET_{kind or 'STRING'}_PARAM"
    if kind.endswith("_LIST"):
        length = Fetch(f"{name}_len", "int")
        return Fetch(name, _TYPES[kind], getter, f"{getter}({name}, {length.name});", (length,))
    types = Counter(fetch.type for fetch, _, _ in around.examples if fetch.getter == getter)
    type_ = "bool" if types["bool"] > types["te_bool"] else _TYPES.get(kind, "const char *")
    return Fetch(name, type_, getter, f"{getter}({name});")


def _enum_fetch(parameter: Parameter) -> Fetch:
    getter, arguments = "TEST_GET_ENUM_PARAM", [parameter.name]
    for number, value in enumerate(parameter.values):
        arguments.append(f"{{{' '.join(literals(value.text, 0))}, {number}}}")
    separator = ",\n" + " " * len(f"{getter}(")
    return Fetch(parameter.name, "int", getter, f"{getter}({separator.join(arguments)});")
