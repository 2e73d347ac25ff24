"""The C file of a test as it is today, against which TE's results are held."""

import os
import re
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from scenario.core.files import exists, read_bytes
from scenario.core.findings import DRIFT_RULES, Refusal
from scenario.core.position import NOWHERE, Position
from scenario.evidence.log_steps import StepMap
from scenario.languages import language_of
from scenario.languages.interface import Implementation
from scenario.languages.marks import TAG
from scenario.spec.model import numbers_of
from scenario.suite.drift import drift_of, wanted_rows
from scenario.suite.loading import DescribedSteps, described_steps
from scenario.suite.root import as_reason, position_in
from scenario.suite.test import Test

STUB_VERDICT = "Not implemented"  # what a stub skips with
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*"([^"\n\0]+)"')


class CImplementation:
    """A test's C. The file or the markdown may be missing, since a log can name anything.

    The file is read when it is first needed, and parsed only when its text cannot tell.
    """

    def __init__(self, test: Test) -> None:
        self.test = test
        self.path = test.c_file or test.directory / f"{test.name}.c"

    @cached_property
    def source(self) -> Position[str]:
        return position_in(self.test.suite.root, self.path) if self.test.c_file else NOWHERE

    @cached_property
    def _data(self) -> bytes:
        return _data_of(self.path) if self.test.c_file else b""

    @cached_property
    def code(self) -> str:
        return _as_text(self._data)

    @cached_property
    def code_hash(self) -> str:
        return _hash(self.code)

    @cached_property
    def includes(self) -> dict[str, str]:
        """The hash of each file of the suite that it includes by a path from the including file."""
        root, hashes, pending = self.test.suite.root, {}, [(self.path, self._data)]
        while pending:
            including, data = pending.pop()
            for written in _INCLUDE.findall(data):
                path = Path(os.path.normpath(including.parent / os.fsdecode(written)))
                if path.is_relative_to(root) and exists(path):
                    name, contents = path.relative_to(root).as_posix(), _data_of(path)
                    if name not in hashes:
                        hashes[name] = _hash(_as_text(contents))
                        pending.append((path, contents))
        return hashes

    @cached_property
    def numbers(self) -> list[str]:
        """The number of each step of the `outline`, such as 1.1."""
        return list(numbers_of(len(path) for path, _ in self.outline))

    @cached_property
    def outline(self) -> DescribedSteps:
        """The markdown's steps, to which the indices of `steps` refer."""
        return described_steps(self.test.suite.root, self.test.spec) if self.test.spec else ()

    def step_text(self, index: int) -> str:
        path, _ = self.outline[index]
        return path[-1]

    @cached_property
    def steps(self) -> StepMap:
        """The markdown's steps, as a log of this C would have them."""
        if self.test.spec is None:
            return StepMap((), ())
        wanted = wanted_rows(self.test.spec, self.path)
        with suppress(Refusal):  # `objection` tells of it
            (outline,) = self._implementation.outlines
            logged = language_of(".c").logged_steps(self.test.suite.source(self.path))
            return StepMap(wanted, logged, outline.unspell, [path[-1] for path, _ in self.outline])
        return StepMap(wanted, ())

    @cached_property
    def is_stub(self) -> bool:
        with suppress(Refusal):
            return STUB_VERDICT.encode() in self._data and self._implementation.unfinished
        return False

    @cached_property
    def objection(self) -> str:
        """Why no pass of this C can verify the markdown, whatever it logged."""
        if TAG in self.code:
            return f"{self.source} holds a {TAG}"
        if fault := self._first_fault():
            return fault
        return f"{self.source} is a stub" if self.is_stub else ""

    @cached_property
    def _implementation(self) -> Implementation:
        return self.test.implementation(self.path)

    def _first_fault(self) -> str:
        """Say how its steps differ from the markdown's, or why it cannot be read."""
        suite, spec = self.test.suite, self.test.spec
        try:
            findings = list(self._implementation.findings)
            if spec:
                findings += drift_of(spec, self.path, self._implementation)
            errors = (one for one in findings if one.severity == "error")
            faults = [one for one in errors if one.rule in (*DRIFT_RULES, "step-unreached")]
        except Refusal as refusal:
            faults = list(refusal.findings)
        counted = [fault for fault in faults if fault.rule not in suite.settings.ignore]
        return as_reason(suite.root, counted[:1])


def _data_of(path: Path) -> bytes:
    """Read a file, if it is there."""
    with suppress(Refusal):
        return read_bytes(path)
    return b""


def _as_text(data: bytes) -> str:
    """Decode a file, with line ends as any checkout would agree on."""
    return data.replace(b"\r\n", b"\n").decode(errors="backslashreplace")


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest() if text else ""
