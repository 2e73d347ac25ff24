"""What a `<run>` takes from the sessions around it, and so would lose in another package."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

from scenario.core.files import read_bytes
from scenario.core.findings import Refusal
from scenario.te.package_xml import PackageXml, handed_down, includes

SessionInFile = tuple[Element, Path]

_DECLARING = {"var": "variable", "arg": "variable", "enum": "type", "run-template": "template"}


def referred_to(run: Element) -> list[str]:
    """Name the variables, types and templates that a run uses and does not declare."""
    used: list[str] = []
    for one in run.iter():
        # To TE a bare <arg name="x"/> is a reference.
        bare = one.tag == "arg" and len(one) == 0 and not {"type", "value"} & {*one.keys()}
        variable = one.get("ref") or (one.get("name") if bare else None)
        names = {"variable": variable, "type": one.get("type"), "template": one.get("template")}
        used += (f"{kind} {name}" for kind, name in names.items() if name)
    own = {name for session in run.iter("session") for name in _declarations(session)}
    return [name for name in dict.fromkeys(used) if name not in own]


def declared(sessions: Iterable[SessionInFile]) -> set[str]:
    """Name the variables, types and templates of some sessions and of the files they include."""
    names, pending, seen = set[str](), list(sessions), set[Path]()
    while pending:
        session, path = pending.pop()
        names.update(_declarations(session))
        for include in includes(session):
            other = (path.parent / include.get("href", "")).resolve()
            if other not in seen:
                seen.add(other)
                with suppress(Refusal):
                    pending.append((PackageXml(read_bytes(other), other).top, other))
    return names


def surroundings(run: Element, around: Sequence[Element]) -> Iterator[str]:
    """Name the arguments, requirements and services that a run gets from the elements `around` it.

    The nearest of those comes first.
    """
    own = {argument.get("name") for argument in run.findall("arg")}
    yield from (f"argument {name}" for name in handed_down(around[0]) if name not in own)
    for up in around:
        yield from (f"requirement {req.get('id')}" for req in up.findall("req"))
        for service in ("prologue", "epilogue"):
            yield from (f"{service} {one.get('name')}" for one in up.findall(f"{service}/script"))


def _declarations(element: Element) -> Iterator[str]:
    for child in element:
        if child.tag in _DECLARING:
            yield f"{_DECLARING[child.tag]} {child.get('name')}"
        elif child.tag == "vars":
            yield from _declarations(child)
