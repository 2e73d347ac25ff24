"""A C file that has been read. Every verb learns what it needs of a file from here."""

import re
from collections import deque
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from scenario.core.patterns import regex
from scenario.languages.c.header import Header, header_of
from scenario.languages.c.lexer import Code, closing, lex, text_of
from scenario.languages.c.steps import StepsRead, read_steps, trail_of
from scenario.languages.c.syntax import Definitions

STUB_MARKER = regex(rb'TEST_SKIP\s*\(\s*"Not implemented"')
# A call that fetches a parameter by a string with its name.
FETCH_BY_NAME = regex(rb'test_(?:get|find)_\w*param\w*\s*\(\s*argc\s*,\s*argv\s*,\s*(" *")\s*[,)]')

# Other getters, such as TEST_GET_PCO, take an object of the environment, which is no parameter.
_GETTER = regex(
    rb"""TEST_(?: \w*PARAM | GET_(?: NDN_\w+ | PARAMS_VECTOR | BUFF_SIZE | PERF_BENCH | IOCTL_REQ
                    | POLL_EVT | SOCKOPT | SOCKLEVEL | SIGNUM | DOMAIN | PROTOCOL | BOOL_\w+
                    | \w*(?:FUNC|FUNCTION|TYPE|METHOD|MODE|FLAGS|STATE|SCOPE|FAMILY|HOW|MUXER) ) )
        \s*\(\s*([A-Za-z_]\w*)\s*[,)]""",
    re.VERBOSE,
)
# From a step to the next one, or to the end of the test, with nothing between that tests anything.
_NO_CODE = regex(
    rb"""(?: TEST_(?:SUB)?STEP\w*+ \s*+ \([^()]*+\) )?+
        (?: [\s;{}]++ | TEST_START\b
          | (?: UNUSED | RING | INFO | VERB | WARN | TEST_(?:SKIP|GET_\w++|PARAM_DOC)
              | TEST_STEP_(?:POP|RESET|PUSH_INFO|POP_INFO) ) \s*+ \([^()]*+\) )*+
        (?: TEST_(?:SUB)?STEP\w*+ \s*+ \([^()]*+\) | TEST_(?:SUCCESS|END)\b | cleanup \s*+ :
          | return \s*+ \w*+ \s*+ ; | \Z )""",
    re.VERBOSE,
)
_MACRO_HEAD = regex(rb"\s*(?P<name>\w+)\(\s*(?P<argument>\w+)")
_PARAMETER_DOC = regex(rb"TEST_PARAM_DOC\s*(?P<bracket>\()\s*(?P<name>\w+)")
_ARGUMENT = regex(rb",[^,]*")


class CFile:
    """A file is lexed once, and each part of it is read when it is first asked for."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.path = path
        self.code: Code = lex(data, path)
        self.definitions = Definitions(self.code)

    @cached_property
    def header(self) -> Header:
        return header_of(self.code)

    @cached_property
    def steps(self) -> StepsRead:
        return read_steps(self.definitions, self.header)

    @property
    def is_stub(self) -> bool:
        """Whether its live code has the marker that `generate` wrote."""
        data, masked = self.code.data, self.code.masked
        if b'"Not implemented"' not in data:
            return False
        return any(masked.startswith(b"TEST_SKIP", m.start()) for m in STUB_MARKER.finditer(data))

    @property
    def is_empty(self) -> bool:
        """Whether it has no code under any step. Steps in the header have all of main()'s."""
        masked, main, rows = self.code.masked, self.definitions.main, self.steps.outline.rows
        if not (main and rows):
            return False
        top = max(masked.find(b"TEST_START", main.start), main.start)
        starts = (trail[-1].offset if trail else top for trail in map(trail_of, rows))
        return all(_NO_CODE.match(masked, start) for start in starts)

    @cached_property
    def fetched(self) -> dict[str, int]:
        """The parameters that it fetches by name, each with the offset of a fetch."""
        masked = self.code.masked
        found = {getter[1].decode(): getter.start() for getter in _GETTER.finditer(masked)}
        for _, macro in self.code.defines:  # a getter of the file's own hands its argument on
            head = _MACRO_HEAD.match(macro) if b"TEST_" in macro else None
            if head and head["argument"] in _GETTER.findall(macro, head.end()):
                for use in re.finditer(
                    rb"\b%b\s*\(\s*([A-Za-z_]\w*)\s*[,)]" % head["name"], masked
                ):
                    found.setdefault(use[1].decode(), use.start())
        for call in FETCH_BY_NAME.finditer(masked):
            with suppress(ValueError):
                found.setdefault(text_of(self.code, *call.span(1)), call.start())
        return found

    @cached_property
    def parameter_docs(self) -> dict[str, int]:
        """The offset of the opening bracket of each parameter's TEST_PARAM_DOC."""
        return dict(self.parameter_doc_calls)

    @cached_property
    def parameter_doc_calls(self) -> list[tuple[str, int]]:
        """The name in each TEST_PARAM_DOC, with the offset of its opening bracket."""
        calls = _PARAMETER_DOC.finditer(self.code.masked)
        return [(call["name"].decode(), call.start("bracket")) for call in calls]

    def parameter_doc_lines(self, name: str) -> list[str]:
        """Read the texts of a TEST_PARAM_DOC. Raises ValueError unless they are UTF-8."""
        masked, bracket = self.code.masked, self.parameter_docs[name]
        arguments = _ARGUMENT.finditer(masked, bracket, closing(masked, bracket))
        return [text_of(self.code, *argument.span()) for argument in arguments]


_latest: deque[CFile] = deque(maxlen=1)


def c_file(data: bytes, path: Path) -> CFile:
    """Read a file. The latest is kept, since a verb asks several things of one in a row."""
    for file in tuple(_latest):  # to compare bytes is far quicker than to hash them
        if file.code.data == data and file.path == path:
            return file
    file = CFile(data, path)
    _latest.append(file)
    return file
