"""Where a Python procedure is, in its markdown and in its source, and what it raised there."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from scenario.results.record import Position, StepRecord
from scenario.run.execute.session import INTERRUPTED, Session, StepErred, StepFailed
from scenario.run.model import Checklist, Outline
from scenario.spec.model import StepPath
from scenario.steps.placeholders import Unusable


class Unfinished(BaseException):
    """`t.todo()` was reached."""


class Tracker:
    def __init__(self, session: Session, outline: Outline, files: Mapping[str, str]) -> None:
        self._session = session
        self._files = files  # the procedure's own, as Python names them and as records do
        self._checklist = Checklist(outline)
        self._path: StepPath = ()
        self._described = Position()
        self._kind = "action"
        self.noted: BaseException | None = None  # the latest exception that has its step
        self.raised_in_threads: list[BaseException] = []  # and not yet recorded
        self._acts = 0

    def acted(self) -> None:
        self._acts += 1

    def asserted(self) -> None:
        if self._path:
            self._session.verified = True

    def here(
        self, command: str = "", script: str = "", options: Mapping[str, str] = {}
    ) -> StepRecord:
        """The next step's record, not yet run."""
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename not in self._files:
            frame = frame.f_back
        source = Position(self._files.get(frame.f_code.co_filename, ""), frame.f_lineno)
        return StepRecord(
            self._session.count + 1,
            "not_run",
            self._path,
            self._kind,
            command,
            script,
            options,
            source=source,
            described=self._described,
        )

    @contextmanager
    def step(self, text: str) -> Iterator[None]:
        self.settle()
        outer, count, acts = (self._path, self._described), self._session.count, self._acts
        self._described = self._checklist.enter((*self._path, text))
        # Only a text that the markdown lacks can have been made from a secret.
        self._path += (text if self._described.path else self._session.masker.text(text),)
        try:
            yield
            self.settle()
            if self._session.count == count:
                step = self.here()
                self._session.record(step._replace(outcome="passed") if self._acts > acts else step)
        except BaseException as error:
            self.note(error)
            raise
        finally:
            self._path, self._described = outer

    @contextmanager
    def cleanup(self) -> Iterator[None]:
        if pending := sys.exception():
            self.note(pending)
        self._settle_quietly()
        outer, self._kind = self._kind, "cleanup"
        try:
            yield
            self._session.settle()
        except BaseException as error:
            self.note(error)
            raise
        finally:
            self._kind = outer

    def settle(self) -> None:
        """Raise what ought to end the procedure here, unless it is already on its way out."""
        if sys.exception():
            self._settle_quietly()
            return
        self._session.settle()
        self._note_threads()
        if self._session.abort and self._kind != "cleanup":
            raise self._session.abort

    def note(self, error: BaseException) -> None:
        """Record an exception of the procedure's own as a step, once."""
        if isinstance(error, KeyboardInterrupt):
            self._session.stop(error)
        if error is self.noted or isinstance(error, StepFailed | StepErred | Unfinished):
            return
        self.noted = error
        self._settle_quietly()
        step, line = self.here()._replace(source=Position()), ""
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename in self._files:
                source = Position(self._files[frame.filename], frame.lineno or 0)
                step, line = step._replace(source=source), frame.line or ""
        if isinstance(error, AssertionError):
            step = step._replace(outcome="failed", reason=str(error) or line or "an assert failed")
        else:
            step = step._replace(outcome="error", reason=_wording(error))
        self._session.record(step._replace(reason=self._session.masker.text(step.reason)))

    def end(self) -> None:
        """Record the markdown's steps that were never entered."""
        self._settle_quietly()
        self._note_threads()
        for place, path in self._checklist.left():
            self._session.record(
                StepRecord(self._session.count + 1, "not_run", path, described=place)
            )

    def _note_threads(self) -> None:
        while self.raised_in_threads:
            self.note(self.raised_in_threads.pop(0))

    def _settle_quietly(self) -> None:
        with suppress(StepFailed, StepErred):
            self._session.settle()


def _wording(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    return str(error) if isinstance(error, Unusable) else f"{type(error).__name__}: {error}"
