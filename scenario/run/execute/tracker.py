"""Where a procedure is, in its markdown and in its source, and what it raised there."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType

from scenario.core.position import NOWHERE, Position
from scenario.run.execute.ledger import INTERRUPTED, StepErred, StepFailed
from scenario.run.execute.session import Session
from scenario.run.model import Ending
from scenario.steps.model import Action
from scenario.steps.placeholders import Unusable
from scenario.suite.loading import Program
from scenario.suite.root import position_in


class Ended(BaseException):
    """The procedure has said how its case ends, and is to go no further."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Waived(BaseException):
    """The step that the procedure is in does not apply, and is to be left."""


class Tracker:
    """The blocks that a procedure is in. An exception that leaves one is recorded there, once."""

    def __init__(self, session: Session, body: Program | Sequence[Action]) -> None:
        self.session, self._ledger = session, session.ledger
        self.kind = "action"
        self.raised_in_threads: list[BaseException] = []  # and not yet recorded
        self._files: dict[str, str] = {}  # the procedure's, as Python names them and as records do
        if isinstance(body, Program):
            self._files = {str(path): position_in(body.root, path).path for path in body.sources}
        self._noted: BaseException | None = None  # the latest exception that has its step
        self._acts = 0
        self.judgements = 0  # how many asserts and expectations have run

    def acted(self) -> None:
        """Note that a statement inside a step runs."""
        self._acts += 1

    def asserted(self) -> None:
        """Note that an `assert` runs."""
        self.acted()
        self.judgements += 1
        self._ledger.verified |= bool(self._ledger.place[0])

    def waive(self, reason: str, source: Position[str], ordinal: int | None = None) -> None:
        """Record that the markdown step under way does not apply."""
        if not (self._ledger.place[0] and reason.strip()):
            raise self._ledger.refusal("not_applicable belongs inside a step, with its reason")
        step = self._ledger.blank(self.kind, source, ordinal)
        self._ledger.record(step._replace(outcome="waived", reason=reason))

    def source(self) -> Position[str]:
        """Give the line of the procedure that is running."""
        for frame in self._frames():
            return Position(self._files[frame.f_code.co_filename], frame.f_lineno)
        return NOWHERE

    @contextmanager
    def step(self, text: str) -> Iterator[None]:
        """Be in a markdown step. If nothing else is recorded there, the step itself is."""
        self.settle()
        ledger = self._ledger
        outer, count, acts = ledger.place, ledger.count, self._acts
        ledger.enter((*outer[0], text), lambda: tuple(f.f_lasti for f in self._frames()))
        try:
            with suppress(Waived), self.noting():
                yield
                self.settle()
            if ledger.count == count:
                step = ledger.blank(self.kind, self.source())
                ledger.record(step._replace(outcome="passed") if self._acts > acts else step)
        finally:
            ledger.place = outer

    @contextmanager
    def of_kind(self, kind: str) -> Iterator[None]:
        """Be in a block whose actions are all of one kind."""
        if kind == "cleanup":
            if pending := sys.exception():
                self.note(pending)
            self._settle_quietly()
        else:
            self.settle()
        outer, self.kind = self.kind, kind
        try:
            with self.noting():
                yield
                self.session.settle()
        finally:
            self.kind = outer

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.note(error)
            raise

    @contextmanager
    def to_the_end(self) -> Iterator[None]:
        """Be in the whole procedure. Nothing gets past this: `sys.exit(0)` is no pass either."""
        with suppress(BaseException), self.noting():
            yield
        self._settle_quietly()
        self._note_threads()
        self._ledger.close()

    def settle(self) -> None:
        """Raise what ought to end the procedure here, unless it is already on its way out."""
        if sys.exception():
            self._settle_quietly()
        else:
            self.session.settle()
            self._note_threads()
        kind = "cleanup" if sys.exception() else self.kind
        if self._ledger.abort and not self._ledger.allows(kind):
            raise self._ledger.abort

    def note(self, error: BaseException) -> None:
        """Record an exception of the procedure's own as a step."""
        ledger = self._ledger
        if (
            error is self._noted
            or error is ledger.abort
            or isinstance(error, StepFailed | StepErred | Waived)
        ):
            return
        self._noted = error
        self._settle_quietly()
        if isinstance(error, Ended):
            ledger.end_as(error.ending)
            return
        source, line = NOWHERE, ""
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename in self._files:
                source = Position(self._files[frame.filename], frame.lineno or 0)
                line = frame.line or ""
        if isinstance(error, KeyboardInterrupt):
            ledger.stop(error)
        step = ledger.blank(self.kind, source)
        if isinstance(error, AssertionError):
            words = str(error) or line or "an assert failed", *getattr(error, "__notes__", ())
            step = step._replace(outcome="failed", reason=", ".join(words))
        else:
            step = step._replace(outcome="error", reason=_wording(error))
        ledger.record(step)

    def _frames(self) -> Iterator[FrameType]:
        """Yield the procedure's own frames, from the innermost."""
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_code.co_filename in self._files:
                yield frame
            frame = frame.f_back

    def _note_threads(self) -> None:
        while self.raised_in_threads:
            self.note(self.raised_in_threads.pop(0))

    def _settle_quietly(self) -> None:
        with suppress(StepFailed, StepErred):
            self.session.settle()


def _wording(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    return str(error) if isinstance(error, Unusable) else f"{type(error).__name__}: {error}"
