"""How a stub declares and fetches each parameter, learnt from the suite's finished tests."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Refusal
from scenario.languages.c import STUB_MARKER
from scenario.languages.c.lexer import Code, lex
from scenario.languages.c.parameters import ENVIRONMENT
from scenario.languages.c.syntax import main_of
from scenario.languages.c.writing import literals
from scenario.languages.interface import Style
from scenario.spec.model import Parameter, Spec, flatten

_GETTER = re.compile(
    r"(?<=[;{}])\s*+((?:\w+ *= *)?([A-Z0-9_]*(?:_GET_[A-Z0-9_]+|_PARAM)))\s*\(([^;()]*)\)\s*(?=;)"
)
_DECLARATION = re.compile(r"\s*+((?:\w++\s++|\w++(?=\*))+)([\s*]*+\w.*)", re.DOTALL)
_DECLARATOR = re.compile(r"\s*+((?:\*\s*+)*+)(\w++)\s*+(?:=.*)?", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*")

_NEAREST = 30  # how many tests have a say in what is usual
_SEARCHED = 300  # how many are searched for a parameter that is merely alike

SHAPES = {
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


class Fetch(NamedTuple):
    """A variable of main(), and the statement that fills it."""

    name: str
    type: str
    getter: str = ""  # the macro; none for a variable that another's getter fills
    statement: str = ""
    needs: tuple["Fetch", ...] = ()
    portable: bool = True  # it uses nothing that only its own file defines


class Habits(NamedTuple):
    """What a new test can copy from one finished test."""

    licence: str
    includes: tuple[str, ...]  # each with its quotes or brackets
    hooks: tuple[str, ...]  # the definitions of TEST_START_VARS and its like
    fetches: dict[str, Fetch]
    descriptions: dict[str, str]

    def said(self, fetch: Fetch) -> str:
        return self.descriptions.get(fetch.name, "")


@lru_cache(maxsize=1024)
def habits_of(data: bytes) -> Habits | None:
    """Read a test's habits. A library has none, nor has a stub, whose getters are guesses."""
    with suppress(Refusal):
        code = lex(data, Path())
        if (main := main_of(code)) and not STUB_MARKER.search(data):
            head = data[: main.start].decode(errors="replace")
            licence = re.search(r"SPDX-License-Identifier:[^*\r\n]*", head)
            includes = re.findall(r'(?m)^#\s*include\s*("[^"\n]+"|<[^>\n]+>)', head)
            hooks = re.findall(r"(?m)^#\s*define\s+(TEST_(?:START|END)_\w+[ \t]+\w+)\s*?$", head)
            fetches = _fetches(code, main.start, main.end)
            said = dict(re.findall(r"@param\s+(\w+)((?:[^@/]|@[pcb]\s)*)", head))
            return Habits(
                licence[0].strip() if licence else "", (*includes,), (*hooks,), fetches, said
            )
    return None


def _fetches(code: Code, start: int, end: int) -> dict[str, Fetch]:
    body = code.masked[start:end].decode("latin-1")
    outside = code.masked[:start].decode("latin-1")
    types = _variables(outside) | _variables(body.partition("TEST_START")[0])
    private = {
        word[0] for _, text in code.defines if (word := _NAME.search(text.decode("latin-1")))
    }
    private.update(re.findall(r"\}\s*(\w+)\s*;", outside), re.findall(r"\b(\w++)\s*+\{", outside))

    fetches: dict[str, Fetch] = {}
    for call in _GETTER.finditer(body):
        arguments = [argument.strip() for argument in call[3].split(",")]
        variables = [argument for argument in arguments if argument in types]
        name = next((variable for variable in variables if variable not in fetches), None)
        if name is not None and '"' not in call[3]:
            needs = tuple(fetches.get(v, Fetch(v, types[v])) for v in variables if v != name)
            words = _NAME.findall(" ".join([call[0], *(types[v] for v in variables)]))
            portable = private.isdisjoint(words) and all(need.portable for need in needs)
            statement = f"{call[1]}({', '.join(arguments)});"
            fetches[name] = Fetch(name, types[name], call[2], statement, needs, portable)
    return fetches


def _variables(text: str) -> dict[str, str]:
    """Find the plain variables and pointers that some statements declare, with their types."""
    types = {}
    for statement in re.split(r"[;{}]", text):
        if declaration := _DECLARATION.fullmatch(statement):
            base = " ".join(word for word in declaration[1].split() if word != "static")
            for part in declaration[2].split(","):
                if (declarator := _DECLARATOR.fullmatch(part)) and "typedef" not in base:
                    types[declarator[2]] = f"{base} {''.join(declarator[1].split())}".strip()
    return types


class Lesson(NamedTuple):
    """One test's way to fetch something, and how much it counts."""

    weight: float
    fetch: Fetch
    teacher: Habits


class Neighbourhood:
    def __init__(self, files: tuple[bytes, ...]) -> None:
        """Learn from the suite's C files, which come nearest first."""
        self.files = files
        self.searched = list(islice(filter(None, map(habits_of, files)), _SEARCHED))
        self.nearest = self.searched[:_NEAREST]
        self.fetches = [(f, habits) for habits in self.searched for f in habits.fetches.values()]
        self.fetching = lru_cache(maxsize=None)(self._fetching)

    def _fetching(self, name: str) -> list[Habits]:
        candidates = (habits_of(data) for data in self.files if name.encode() in data)
        return list(islice((h for h in candidates if h and name in h.fetches), _NEAREST))

    def namesakes(self, name: str, company: set[str]) -> list[Lesson]:
        """Find how tests fetch a name. One counts for more the more parameters it shares."""
        return [
            Lesson(len(company & habits.fetches.keys()) ** 2 or 1, habits.fetches[name], habits)
            for habits in self.fetching(name)
        ]

    def alike(self, name: str, description: str) -> list[Lesson]:
        """Find parameters with the same words, weighed by cosine. A rare word tells more."""
        scores: defaultdict[int, float] = defaultdict(float)
        for word, weight in self._vector(name, description).items():
            for number, other in self._index.get(word, ()):
                scores[number] += weight * other
        return [Lesson(score, *self.fetches[number]) for number, score in scores.items()]

    def named_after(self, name: str) -> list[Lesson]:
        """Find getters that are called as a name begins or ends: TEST_GET_HOST for `host_send`."""
        name = re.sub("hwaddr|lladdr", "link_addr", name)  # TE's word for them
        return [
            Lesson(1, fetch, habits)
            for ending, (fetch, habits) in self._by_ending.items()
            if f"{name}_".startswith(f"{ending}_") or name.endswith(f"_{ending}")
        ]

    @cached_property
    def _by_ending(self) -> dict[str, tuple[Fetch, Habits]]:
        own = (use for use in reversed(self.fetches) if not use[0].getter.endswith("_PARAM"))
        return {use[0].getter.rpartition("GET_")[2].lower(): use for use in own}

    @cached_property
    def getters(self) -> defaultdict[str, float]:
        """How much each getter is used, the nearest tests counting most."""
        used: defaultdict[str, float] = defaultdict(float)
        for rank, habits in enumerate(self.searched, 1):
            for getter in {fetch.getter for fetch in habits.fetches.values()}:
                used[getter] += 1 / rank
        return used

    @cached_property
    def _frequency(self) -> Counter[str]:
        return Counter(
            w for fetch, test in self.fetches for w in _words(fetch.name, test.said(fetch))
        )

    @cached_property
    def _index(self) -> dict[str, list[tuple[int, float]]]:
        index: dict[str, list[tuple[int, float]]] = {}
        for number, (fetch, test) in enumerate(self.fetches):
            for word, weight in self._vector(fetch.name, test.said(fetch)).items():
                index.setdefault(word, []).append((number, weight))
        return index

    def _vector(self, name: str, description: str) -> dict[str, float]:
        weights = {
            word: count * math.log(2 + len(self.fetches) / (1 + self._frequency[word]))
            for word, count in _words(name, description).items()
        }
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}


neighbourhood_of = lru_cache(maxsize=4)(Neighbourhood)


def _words(name: str, description: str) -> Counter[str]:
    """Weigh a parameter's words: those of its name count more, and the last of them most."""
    own = re.findall("[a-z]+", name.lower())
    return Counter(
        [
            *own,
            *own,
            *(f"{word}$" for word in own[-1:] * 2),
            *re.findall("[a-z]+", description.lower())[:12],
        ]
    )


def may_be_fractional(parameter: Parameter) -> bool:
    units = re.search(r"(?i)\b(?:seconds|percent(?:s|age)?|ppm|ratio)\b", parameter.description)
    return units is not None and not parameter.values


def kind_of(parameter: Parameter) -> str:
    """Guess the middle of a getter's name, such as BOOL or INT_LIST, or give nothing."""
    words = f"{parameter.name.replace('_', ' ')}: {parameter.description}".lower()
    texts = [value.text for value in parameter.values]
    if texts:
        fits = (kind for kind, shape in SHAPES.items() if all(map(shape.fullmatch, texts)))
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


Choice = tuple[Fetch, list[Habits]]  # and the tests that it was learnt from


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
