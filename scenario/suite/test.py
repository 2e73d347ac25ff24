"""A test, as every verb sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from scenario.core.findings import Finding, WrongCall
from scenario.core.position import NOWHERE, Position
from scenario.languages import RUNNABLE, language_of
from scenario.languages.interface import Implementation, Source
from scenario.spec.labels import described_capability
from scenario.spec.model import Label, Parameter, Spec, Value, flatten, matrix_of
from scenario.suite.root import Suite, as_reason, position_in

if TYPE_CHECKING:
    from scenario.results.record import Capability
    from scenario.steps.model import Parameters
    from scenario.steps.targets import Target
    from scenario.suite.loading import Compiler, PackageSetup, RunnableFile, Variant


class Test:
    """What the markdown says of a test, and the files that implement it.

    Making one reads no file. Its case file or procedure is loaded once, when a property first
    needs it, so `check` and the tests in C pay nothing for what only `run` uses.
    """

    def __init__(
        self,
        suite: Suite,
        reference: str,
        directory: Path,
        spec: Spec | None = None,
        files: tuple[Path, ...] = (),
        group: str = "",
        faults: Sequence[Finding] = (),
    ) -> None:
        self.suite = suite
        self.reference = reference
        self.directory = directory
        self.spec = spec  # the markdown's; a case file may stand alone
        self.files = files  # its implementations; a pending test has none
        self.group = group  # doxygen's
        self.faults = faults  # the errors of its markdown
        self.named = False  # it was asked for by itself, and not as one of a package
        self.id_clash = ""  # says which selected tests share its id, if any do
        self.package_targets: tuple[str, ...] = ()  # of the nearest package that names any

    def __repr__(self) -> str:
        return f"Test({self.reference})"

    @property
    def name(self) -> str:
        return self.reference.rpartition("/")[2]

    @property
    def package(self) -> str:
        """The reference of its package, which is empty for the root."""
        return self.reference.rpartition("/")[0]

    @property
    def c_file(self) -> Path | None:
        """Its implementation in C, which only TE runs."""
        return next((path for path in self.files if path.suffix == ".c"), None)

    @property
    def runnable_path(self) -> Path | None:
        """Its case file or procedure."""
        return next((path for path in self.files if path.suffix in RUNNABLE), None)

    def source(self, path: Path, data: bytes | None = None) -> Source:
        """Give one of its files for a language to work on. `data` stands in for the contents."""
        return replace(self.suite.source(path, data), reference=self.reference, group=self.group)

    def implementation(self, path: Path, data: bytes | None = None) -> Implementation:
        """Read the steps of one of its files, and whatever is wrong in it apart from drift."""
        return language_of(path.suffix).read(self.source(path, data), self.spec)

    # All from here on needs its case file or procedure.

    @cached_property
    def loaded(self) -> "RunnableFile":
        """All that its case file or procedure says."""
        return self.load()

    def load(self, compiler: "Compiler | None" = None) -> "RunnableFile":
        """Read its case file or procedure anew."""
        from scenario.suite.loading import RunnableFile, load_file

        if self.runnable_path is None:
            return RunnableFile()
        return load_file(self.suite, self.runnable_path, self.reference, self.spec, compiler)

    @cached_property
    def effective_spec(self) -> Spec:
        """The markdown's spec, or else what a case file says of itself, as if markdown said it."""
        if self.spec:
            return self.spec
        fields = dict(self.loaded.capability)
        title, description = fields.pop("title", ""), fields.pop("description", "")
        labels = (
            Label(name, value if isinstance(value, tuple) else (value,), 0)
            for name, value in fields.items()
        )
        parameters = (
            Parameter(name, values=tuple(map(Value, self.matrix.get(name, ()))))
            for name in {**self.defaults, **self.matrix}
        )
        return Spec(
            self.name,
            title,
            self.files[0],
            objective=description,
            labels=tuple(labels),
            parameters=tuple(parameters),
            steps=self.loaded.steps,
            broken=bool(self.loaded.findings),
        )

    @cached_property
    def capability(self) -> "Capability":
        """The test as results record it. What the markdown says overrides a case file."""
        from scenario.results.record import Capability
        from scenario.steps.model import STATUSES

        fields = {"id": self.reference, "title": self.reference}
        given = {**fields, **self.loaded.capability, **self._markdown_fields()}
        given.pop("targets", None)
        status = given.pop("status", "").lower()
        return Capability(
            suites=given.pop("suite", ()),
            status=status if status in STATUSES else "active",  # so that its error is seen
            reference=self.reference,
            outline=tuple(row.text for row in flatten(self.spec.steps)) if self.spec else (),
            source=self._described_at(),
            **given,
        )

    @cached_property
    def targets(self) -> tuple["Target", ...]:
        """The only targets that it applies to. With none, it applies to all."""
        from scenario.steps.targets import parse_target

        own = self._markdown_fields().get("targets") or self.loaded.capability.get("targets")
        try:
            protocols = self.suite.settings.protocols
            return tuple(parse_target(text, protocols) for text in own or self.package_targets)
        except WrongCall:  # which has its finding
            return ()

    def applies_to(self, target: "Target") -> bool:
        """Whether it is to be run and counted on a target."""
        return not self.targets or any(own.includes(target) for own in self.targets)

    @property
    def variants(self) -> tuple["Variant", ...]:
        """The ways in which `run` can do it. With none and no error, `run` calls it pending."""
        return self.loaded.variants

    def fitting(self, target: "Target") -> list["Variant"]:
        """Find the variants that fit a target, without going through a thousand others."""
        known = self._index_by_target
        indices = (known[served] for served in target.fitted_by() if served in known)
        return [self.variants[index] for index in sorted(indices)]

    @property
    def defaults(self) -> "Parameters":
        """The values that its case file gives to all variants."""
        return self.loaded.defaults

    @property
    def layers(self) -> list["Parameters"]:
        """All the values that its case file gives: the defaults, and those of each variant."""
        return [self.defaults, *(variant.parameters for variant in self.variants)]

    @cached_property
    def matrix(self) -> Mapping[str, tuple[str, ...]]:
        """The values of each parameter that has a list: the markdown's, then a case file's."""
        return matrix_of(self.spec, self.loaded.matrix)

    @property
    def markdown_matrix(self) -> Mapping[str, tuple[str, ...]]:
        """The part of the matrix that holds for its C too."""
        return matrix_of(self.spec)

    @cached_property
    def setups(self) -> tuple["PackageSetup", ...]:
        """The setups of its packages, the outermost first."""
        from scenario.suite.loading import SetupLoader

        return SetupLoader(self.suite.root).setups_in(self.directory) if self.variants else ()

    @property
    def error(self) -> str:
        """Why it cannot run, or nothing."""
        reasons = (self._own_error, *(setup.error for setup in self.setups), self.id_clash)
        return next(filter(None, reasons), "")

    @property
    def readable(self) -> bool:
        """Whether its id, status and suites could be read. If not, --suite must keep it."""
        return not self.faults and self.loaded.legible

    @cached_property
    def _index_by_target(self) -> dict["Target", int]:
        return {variant.target: index for index, variant in enumerate(self.variants)}

    @cached_property
    def _own_error(self) -> str:
        findings = (*self.faults, *self.loaded.findings)
        return as_reason(self.suite.root, [one for one in findings if one.severity == "error"])

    def _markdown_fields(self) -> dict[str, Any]:
        if self.spec is None:
            return {}
        return described_capability(self.spec, self.reference)

    def _described_at(self) -> Position[str]:
        root = self.suite.root
        if self.spec:
            return position_in(root, self.spec.path, self.spec.line)
        if self.runnable_path:
            return position_in(root, self.runnable_path, 1)
        if self.faults:  # its markdown is too broken to give a spec
            return position_in(root, self.faults[0].path, self.faults[0].line)
        return NOWHERE


class TestSummary(Struct, frozen=True, array_like=True):
    """The line that `check` and `list` print of a test.

    The cache keeps it with the findings, so that an unchanged suite's specs need not be loaded.
    """

    reference: str
    summary: str
    files: list[str]  # the names of its implementations
    stub: bool
    from_comment: bool
    id: str
    described_at: Position[str]  # with the path from the test's directory

    @property
    def state(self) -> str:
        return "implemented" if self.files else "pending"
