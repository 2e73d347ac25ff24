"""The capability as the markdown gives it, and where a case file says otherwise."""

from collections.abc import Iterator
from typing import Any

from scenario.core.findings import Finding
from scenario.core.position import Position
from scenario.languages.yaml.model import CaseFile
from scenario.spec.model import Spec, collapse
from scenario.spec.requirements import requirement_ids
from scenario.steps.suites import is_ambiguous, suite_names


def described_capability(spec: Spec, reference: str) -> dict[str, Any]:
    """The fields that the markdown gives, keyed and typed as in `CaseFile.capability`."""
    fields: dict[str, Any] = {
        "id": reference,
        "title": spec.summary,
        "description": spec.objective,
    }
    for name, items, _ in spec.labels:
        if name == "suites":
            fields["suite"] = () if is_ambiguous(",".join(items)) else suite_names(items)
        elif name == "requirements":
            fields[name] = requirement_ids((*fields.get(name, ()), *items))
        elif name == "preconditions":
            fields[name] = items
        elif name == "acceptance":
            fields[name] = "\n".join(items)
        else:
            fields[name] = spec.label(name)
    return {key: value for key, value in fields.items() if value}


def capability_drift(case: CaseFile, spec: Spec, reference: str) -> Iterator[Finding]:
    described = described_capability(spec, reference)
    lines = {label.name.replace("suites", "suite"): label.line for label in spec.labels}
    for key, found in case.capability.items():
        wanted = described.get(key, found)
        if case.origin and _comparable(key, wanted) != _comparable(key, found):
            wording = _shown(wanted), _shown(found)
            message = f'{key} is "{wording[1]}" here and "{wording[0]}" in the markdown'
            remedy = f"write Id: {found} there" if key == "id" else "make them the same"
            yield Finding.at(
                case.origin.place(key),
                "capability-drift",
                f"{message}; remove it here, or {remedy}",
                related=Position(spec.path, lines.get(key, spec.line)),
                wording=wording,
            )


def _shown(value: str | tuple[str, ...]) -> str:
    return collapse(value if isinstance(value, str) else ", ".join(value))


def _comparable(key: str, value: str | tuple[str, ...]) -> object:
    if key in ("suite", "requirements"):
        return set(value)
    return _shown(value).lower() if key in ("priority", "status") else _shown(value)
