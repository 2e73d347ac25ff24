"""One test on one target as cases: resolve the variant, and expand the matrix."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from scenario.core.files import read_bytes
from scenario.core.findings import Refusal
from scenario.languages.file_kinds import is_case_file, may_declare_secrets
from scenario.results.record import Capability, Result, Role
from scenario.run.benches import bench_parameters
from scenario.run.execute.masking import MASK, Masker
from scenario.run.model import NOT_IMPLEMENTED, Case, Job, Secrets, Setup, target_text
from scenario.steps.binding import combinations, secret_names
from scenario.steps.model import Parameters, Project, Secret
from scenario.steps.placeholders import Unusable
from scenario.steps.targets import Target, Tie, resolve
from scenario.suite.folders import walk
from scenario.suite.loading import PackageSetup, Variant
from scenario.suite.root import Suite
from scenario.suite.test import Test


def declarations_of(suite: Suite, loaded: Sequence[Test]) -> list[Parameters]:
    """Gather all the parameters that may hold a secret, from every file of the suite.

    A name that one of them declares secret is secret in all. `loaded` are not read again.
    """
    layers = [layer for test in loaded for layer in test.layers]
    layers += (bench_parameters(bench.parameters) for bench in suite.settings.bench.values())
    for name in suite.project_names():
        with suppress(Refusal):  # a run refuses to start, and `check` reports it
            layers.append(suite.project(name).parameters)
    read = {str(test.runnable_path) for test in loaded if not test.loaded.findings}
    for folder in walk(suite.root):
        for name in folder.yaml_files():
            if os.path.join(folder.path, name) not in read:
                layers += _declared_in(folder.path / name)
    return layers


def _declared_in(path: Path) -> list[Parameters]:
    with suppress(Refusal):
        data = read_bytes(path)
        if may_declare_secrets(data) and is_case_file(data):
            from scenario.languages.yaml.loading import secrets_in

            return list(secrets_in(data, path))
    return []


def variant_for(test: Test, target: Target, planned: Result) -> tuple[Variant | None, Result]:
    """Choose the variant to run, and plan its result. With none to run, the result is final."""
    if test.error:
        return None, planned.ended("error", test.error)
    try:
        variant = resolve(test.fitting(target), target)
    except Tie as tie:
        return None, planned.ended("error", str(tie))
    if variant:
        planned = replace(planned, variant=variant.id, source=variant.source)
        if variant.marks:
            return None, planned.ended("error", variant.marks)
    elif test.variants:
        served = ", ".join(str(other.target) for other in test.variants[:8])
        reason = f"no variant for {target}; there are variants for {served}"
        return None, planned.ended("skipped", reason)
    if variant is None or variant.unfinished:
        return None, planned.ended(*NOT_IMPLEMENTED)
    return variant, planned


class Planner:
    """Makes cases that know every secret in sight, since any script may print the environment."""

    def __init__(
        self,
        declarations: Sequence[Parameters],
        project: Project,
        pinned: Mapping[str, str],
    ) -> None:
        self._project, self._pinned = project, pinned
        self._hidden = secret_names(declarations)
        given = [
            layer[name] for layer in (*declarations, pinned) for name in self._hidden & layer.keys()
        ]
        variables = {one.env for one in given if isinstance(one, Secret)}
        environment = {name: os.environ[name] for name in variables if name in os.environ}
        values = {*environment.values(), *(one for one in given if isinstance(one, str))}
        self._secrets = Secrets(environment, frozenset(values))
        self._masker = Masker(values)
        self._setups: dict[str, Setup] = {}

    def cases(self, test: Test, target: Target) -> Iterator[Case]:
        """Yield a test's cases on one target, as yet without their positions in the plan."""
        planned = Result(test.capability, target_text(target), project=self._project.name)
        variant, planned = variant_for(test, target, planned)
        if variant is None:
            yield Case(planned)
            return
        # A value that the variant itself gives is the only one that it works with.
        matrix = {k: v for k, v in test.matrix.items() if k not in variant.parameters}
        try:
            rows = combinations(matrix, self._pinned)
        except Unusable as error:
            yield Case(planned.ended("error", str(error)))
            return
        for row in rows:
            job = self.job(test, variant, target, row)
            combination = self.masked(row)
            yield Case(replace(planned, combination=combination), job, setups=job.setups)

    def job(
        self,
        test: Test,
        variant: Variant,
        target: Target,
        row: Mapping[str, str],
    ) -> Job:
        """Lay the parameters of one combination of a test's matrix over each other."""
        below = {**test.defaults, **self._project.parameters}
        above = {**row, **variant.parameters, **self._pinned}
        defaulted = test.defaults.keys() - self._project.parameters.keys() - row.keys()
        from_the_file = defaulted | variant.parameters.keys()
        from_the_matrix = test.matrix.keys() - variant.parameters.keys()
        pinned = frozenset(self._pinned.keys() - from_the_matrix)
        return Job(
            variant,
            target,
            below=below,
            above=above,
            hidden=self._hidden,
            secrets=self._secrets,
            from_case=frozenset(from_the_file - self._pinned.keys()),
            setups=tuple(self.setup(one, target) for one in test.setups),
            pinned=pinned,
            own=frozenset(filter(variant.could_use, [*test.defaults, *variant.parameters])),
        )

    def setup(self, runnable: PackageSetup, target: Target) -> Setup:
        """Give a package's setup and teardown on a target. They know no one test's parameters."""
        source = runnable.setup.source

        def case(role: Role, variant: Variant) -> Case:
            capability = Capability(source.path, "Package setup", source.path, source=source)
            planned = Result(capability, target_text(target), variant.id, role=role, source=source)
            layers = self._project.parameters, self._pinned
            job = Job(variant, target, *layers, self._hidden, self._secrets, frozenset())
            job = job._replace(pinned=frozenset(self._pinned))
            return Case(replace(planned, project=self._project.name), job)

        key = f"{source.path} {target}"
        if key not in self._setups:
            closing = case("teardown", runnable.teardown) if runnable.teardown else None
            self._setups[key] = Setup(key, case("setup", runnable.setup), closing, runnable.gives)
        return self._setups[key]

    def masked(self, values: Mapping[str, str], unknown: Collection[str] = ()) -> dict[str, str]:
        """Make values fit for the record of a run or its plan. `unknown` ones may be secret too."""
        hidden = self._hidden.union(unknown)
        return {k: MASK if k in hidden else self._masker.text(v) for k, v in values.items()}
