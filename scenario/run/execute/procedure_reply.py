"""A reply as a Python procedure reads it, with values that know when they are judged."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from scenario.run.execute.case_run import CaseRun
from scenario.run.execute.judging import bytes_read_by
from scenario.run.execute.replies import Answer, needs_bench
from scenario.steps.expect.expectations import OURS, is_value_in_doubt, with_erased
from scenario.steps.expect.paths import extract, parse_extractor
from scenario.steps.expect.values import Missing, ScreenText, as_text, lines_of

T = TypeVar("T")


class Reply:
    """What a command answered. Reading output that is cut short or masked is an error.

    Its fields are those that the extractors of a case file read.
    """

    def __init__(self, answer: Answer, run: CaseRun) -> None:
        self._answer, self._run = answer, run

    def __bool__(self) -> bool:
        """Whether anything came: any bytes, or an exit code, which is judged in any case."""
        return self._answer.raw.exit_code is not None or self.length > 0

    @property
    def data(self) -> bytes:
        """The serial reply, or the script's standard output."""
        return bytes.fromhex(self.hex)

    @property
    def hex(self) -> str:
        """Lower-case digits with no separators."""
        return str(self._value("reply.hex"))

    @property
    def text(self) -> str:
        """The text. That from a port has no escape sequences, and `\\n` for each line end.

        As in a case file, `==` on that leaves out the line ends around it.
        """
        text = self._text("reply.text")
        if whole := with_erased(self._answer.raw):
            text = _TextWithErasures(text)
            text.whole, text.refuse = as_text(whole.data), self._run.refuse
        return text

    stdout = text

    @property
    def lines(self) -> list[str]:
        """The lines of the text, with no line ends and no blank lines around them."""
        lines = lines_of(text := self.text)
        if isinstance(text, _TextWithErasures):
            lines = _LinesWithErasures(lines)
            lines.whole, lines.refuse = lines_of(str(text.whole)), text.refuse
        return lines

    @property
    def raw(self) -> str:
        """The text untouched."""
        return self._text("reply.raw")

    @property
    def stderr(self) -> str:
        return self._text("reply.stderr")

    @property
    def json(self) -> Any:
        value = self._value("reply.json")
        if isinstance(value, Missing):
            raise AssertionError(value.reason)
        return value

    @property
    def length(self) -> int:
        length: int = self._value("reply.length")
        return length

    @property
    def exit_code(self) -> int | None:
        """The script's status. Unless that is 0, the procedure must compare it or test it."""
        raw = self._answer.raw
        if raw.from_port and raw.exit_code is None:
            raise self._run.refuse(
                "the reply has no exit_code: only console has one, on a port with exit_code_from"
            )
        return None if raw.exit_code is None else self._exit_code(raw.exit_code)

    @property
    def elapsed_ms(self) -> float:
        """How long the reply took. Reading it fails if the reply was there beforehand."""
        elapsed_ms: float = self.read("reply.elapsed_ms")
        return elapsed_ms

    def read(self, extractor: str, *, pattern: str = "") -> Any:
        """Give the value that an extractor reads, such as a plugin's. A missing one fails."""
        value = self._value(extractor, pattern)
        if isinstance(value, Missing):
            raise AssertionError(f"{extractor} is not there: {value.reason}")
        return value

    def _exit_code(self, value: int) -> int:
        if not value:
            return value
        self._run.leave_exit_code(self._answer)
        code = ExitCode(value)
        code.note_judged = partial(self._run.note_exit_code_judged, self._answer)
        return code

    def _text(self, extractor: str) -> str:
        """Read a text, with U+FFFD for each byte that is no UTF-8, so that it can be printed."""
        text: str = self._value(extractor)
        return type(text)(text.encode(errors="surrogateescape").decode(errors="replace"))

    def _value(self, extractor: str, pattern: str = "") -> Any:
        path, answer = parse_extractor(extractor, pattern), self._answer
        kept, source = bytes_read_by(path, answer), path.extractor.source
        if path.field == "exit_code" and answer.raw.exit_code and not (path.parts or pattern):
            return self._exit_code(answer.raw.exit_code)
        if source and kept.truncated:
            reason = "the output was cut short; judge its start with t.expect"
            raise self._run.refuse(needs_bench(reason) if answer.replayed else reason)
        if source not in ("", "size") and kept.masked and answer.replayed:
            reason = "the procedure reads a reply that holds a masked secret"
            raise self._run.refuse(needs_bench(reason))
        if is_value_in_doubt(path, answer.raw):
            raise self._run.refuse(f"{extractor} cannot be read: {OURS}")
        return extract(path, answer.raw).value


def _judging(operation: Callable[..., T]) -> Callable[..., T]:
    return lambda code, *others: operation(code.judged(), *others)


class ExitCode(int):
    """An exit code that notes when it is compared or tested. To print it is not to judge it."""

    note_judged: Callable[[], None]

    def judged(self) -> int:
        self.note_judged()
        return int.__int__(self)

    __eq__, __ne__ = _judging(operator.eq), _judging(operator.ne)
    __lt__, __le__ = _judging(operator.lt), _judging(operator.le)
    __gt__, __ge__ = _judging(operator.gt), _judging(operator.ge)
    __bool__, __int__ = _judging(bool), _judging(int)
    # What is worked out from it is a plain number, which can be followed no further.
    __and__ = __rand__ = _judging(operator.and_)
    __or__ = __ror__ = _judging(operator.or_)
    __add__ = __radd__ = _judging(operator.add)
    __sub__, __rshift__ = _judging(operator.sub), _judging(operator.rshift)
    __hash__ = _judging(hash)  # as in `code in {1, 2}`, which may compare nothing

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int.__int__(self),)


class _WithErasures:
    """A port's text or lines, of which the device has erased some. `in` does not pass over that."""

    whole: str | list[str]
    refuse: Callable[[str], Exception]

    def __contains__(self, part: Any) -> bool:
        is_shown: bool = super().__contains__(part)  # type: ignore[misc]
        if not is_shown and part in self.whole:
            raise self.refuse(
                "the device said that and erased it again, so `in` cannot tell; use t.expect"
            )
        return is_shown


class _TextWithErasures(_WithErasures, ScreenText):
    pass


class _LinesWithErasures(_WithErasures, list[str]):
    pass
