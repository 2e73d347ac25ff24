"""YAML case files."""

from collections.abc import Iterable, Sequence
from typing import Any

from scenario.core.files import exists
from scenario.core.findings import Finding, Refusal, has_errors
from scenario.languages.file_kinds import PROJECTS, is_setup
from scenario.languages.interface import (
    Implementation,
    Language,
    Need,
    Outline,
    OutlineCode,
    Source,
    StepEdit,
    Stub,
)
from scenario.spec.model import Spec, StepPath


class Yaml(Language):
    """Each method imports what it needs, so that none loads another's modules."""

    step_opening = r"\bstep: +"

    def read(self, source: Source, spec: Spec | None) -> Implementation:
        from scenario.languages.yaml.reading import implementation_of, load

        return implementation_of(load(source, spec), source.root, spec)

    def stub(self, request: Stub) -> str:
        from scenario.languages.yaml.writing import case_stub

        return case_stub(request)

    def rewrite(self, source: Source, spec: Spec, variant: str, edits: Sequence[StepEdit]) -> bytes:
        from scenario.languages.yaml.editing import rewritten

        return rewritten(source, spec, variant, edits)

    def step_literal(self, path: StepPath) -> str:
        from scenario.languages.yaml.writing import step_value

        return step_value(path, in_flow=True)

    def code_of(
        self, source: Source, spec: Spec | None, outlines: Sequence[Outline]
    ) -> list[OutlineCode]:
        from scenario.languages.yaml.details import code_of_steps

        if not outlines:
            return []
        return code_of_steps(self.details(source, spec, ""), outlines, spec is not None)

    def needs(self, source: Source) -> Iterable[Need]:
        from scenario.languages.yaml.details import shared_steps

        return shared_steps(source)

    def shared_faults(self, source: Source) -> Sequence[Finding]:
        from scenario.languages.yaml.loading import check_shared_steps, load_project, load_setup

        path = source.path
        if is_setup(path.name, source.data):
            return load_setup(path, source.root).findings
        if path.parent == source.root / PROJECTS and not exists(path.with_name("package.md")):
            load_project(source.root, path.stem, source.protocols)  # which refuses a faulty one
            return ()
        return check_shared_steps(path.parent, source.root)

    def details(self, source: Source, spec: Spec | None, target: str) -> dict[str, Any]:
        from scenario.languages.yaml.details import as_data
        from scenario.languages.yaml.reading import load
        from scenario.steps.targets import parse_target

        wanted = parse_target(target, source.protocols) if target else None
        case = load(source, spec)
        if has_errors(case.findings):
            raise Refusal(*case.findings)
        return as_data(case, wanted)


LANGUAGE = Yaml()
