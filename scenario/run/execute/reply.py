"""A command's reply, as a Python procedure reads it."""

import json
from typing import Any

from scenario.bench.screen import readable
from scenario.results.record import Capture
from scenario.run.execute.judging import kept_for
from scenario.run.execute.session import Session
from scenario.run.execute.sources import Answer, needs_bench
from scenario.steps.expect.paths import extract, parse_extractor
from scenario.steps.expect.values import Missing, Shown, lines_of


class Reply:
    """What a command answered. Reading output that is cut short or masked is an error."""

    def __init__(self, answer: Answer, session: Session) -> None:
        self._answer, self._session = answer, session

    @property
    def data(self) -> bytes:
        """The serial reply, or the script's standard output."""
        return self._whole(self._answer.raw.data, self._answer.record.output)

    @property
    def hex(self) -> str:
        """Lower-case digits with no separators."""
        return self.data.hex()

    @property
    def text(self) -> str:
        """The text. That from a port has no escape sequences, and `\\n` for each line end.

        As in a case file, `==` on that leaves out the line ends around it.
        """
        text = self._readable().decode(errors="replace")
        return Shown(text) if self._answer.raw.from_port else text

    stdout = text

    @property
    def lines(self) -> list[str]:
        """The lines of the text, with no line ends and no blank lines around them."""
        return lines_of(self.text)

    @property
    def raw(self) -> str:
        """The text untouched."""
        return self.data.decode(errors="replace")

    @property
    def stderr(self) -> str:
        data = self._whole(self._answer.raw.stderr, self._answer.record.stderr)
        return data.decode(errors="replace")

    @property
    def json(self) -> Any:
        data = self._readable()
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            raise AssertionError("the reply is not JSON") from None

    @property
    def length(self) -> int:
        kept = self._answer.record.output._replace(masked=())  # masking keeps the length
        return len(self._whole(kept.data, kept))

    @property
    def exit_code(self) -> int | None:
        """The script's status. Once it is read, it is for the procedure to judge."""
        raw = self._answer.raw
        if raw.from_port and raw.exit_code is None:
            raise self._session.ledger.refusal(
                "the reply has no exit_code: only console has one, on a port with exit_code_from"
            )
        self._session.excuse_exit_code(self._answer)
        return raw.exit_code

    @property
    def elapsed_ms(self) -> float:
        """How long the reply took. Reading it fails if the reply was there beforehand."""
        elapsed_ms: float = self.read("reply.elapsed_ms")
        return elapsed_ms

    def read(self, extractor: str, *, pattern: str = "") -> Any:
        """Give the value that an extractor reads, such as a plugin's. A missing one fails."""
        path = parse_extractor(extractor, pattern)
        if path.field == "exit_code":
            self._session.excuse_exit_code(self._answer)
        elif path.extractor.source:
            self._whole(b"", kept_for(path, self._answer))
        value = extract(path, self._answer.raw).value
        if isinstance(value, Missing):
            raise AssertionError(f"{extractor} is not there: {value.reason}")
        return value

    def _readable(self) -> bytes:
        return readable(self.data) if self._answer.raw.from_port else self.data

    def _whole(self, data: bytes, kept: Capture) -> bytes:
        if kept.truncated:
            reason = "the output was cut short; judge its start with t.expect"
        elif kept.masked and self._answer.replayed:
            reason = "the procedure reads a reply that holds a masked secret"
        else:
            return data
        raise self._session.ledger.refusal(needs_bench(reason) if self._answer.replayed else reason)
