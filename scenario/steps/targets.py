"""Targets, and which variant serves one."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple, Protocol, TypeVar

from scenario.core.findings import WrongCall, suggestion

FAMILIES = ("CCC", "ICCE", "ICCOA", "COT")
ANY = "*"


class Target(NamedTuple):
    """What a run tests, or what a variant serves. Equal targets are spelt alike."""

    protocol: str = ANY
    device_type: str = ANY
    oem: str = ANY

    def __str__(self) -> str:
        return ANY if self == Target() else "/".join(filter(None, self)).removesuffix("/*")

    def fits(self, target: "Target") -> bool:
        return all(mine in (ANY, theirs) for mine, theirs in zip(self, target, strict=True))

    def includes(self, target: "Target") -> bool:
        """Whether a test for this applies to a target, or to a run with none, or to TE's name."""
        return target == Target() or self.fits(target.as_device())

    def as_device(self) -> "Target":
        """Take a name that TE was run under for a device type. Any other target stays as it is."""
        return self if self.device_type else Target(device_type=self.protocol)

    def fitted_by(self) -> set["Target"]:
        return set(map(Target._make, product(*((name, ANY) for name in self))))


class Tie(WrongCall):
    """No one of the variants that fit a target is the most specific."""


class Identified(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def target(self) -> Target: ...


AnyVariant = TypeVar("AnyVariant", bound=Identified)


def identity(protocol: str, device_type: str, oem: str, protocols: Sequence[str] = ()) -> Target:
    """A target in its one spelling. `protocols` are the families that the settings add."""
    names = [name.strip().lower() for name in (protocol, device_type, oem)]
    for name in names:
        if not name or "/" in name or (ANY in name and name != ANY):
            raise ValueError(f'"{name}" cannot be part of a target: write one name, or "*" for any')
    families = {family.lower(): family for family in (*FAMILIES, *protocols)}
    if names[0] != ANY and names[0] not in families:
        known = families.values()
        hint = suggestion(protocol.upper(), known) or f"; the families are {', '.join(known)}"
        remedy = f'add your own to scenario.toml with protocols = ["{protocol}"]'
        raise ValueError(f"unknown protocol family {protocol}{hint} ({remedy})")
    return Target(families.get(names[0], ANY), names[1], names[2])


def parse_target(text: str, protocols: Sequence[str] = ()) -> Target:
    """Read what `str` writes. A bare name is a device type, with any protocol."""
    parts = text.split("/") if "/" in text else [ANY, text]
    if len(parts) > 3 or _is_a_family(text, protocols):
        raise WrongCall(f"a target is DEVICE, PROTOCOL/DEVICE or PROTOCOL/DEVICE/OEM, not {text}")
    try:
        return identity(parts[0], parts[1], (*parts, ANY)[2], protocols)
    except ValueError as error:
        raise WrongCall(f"target {text}: {error}") from error


def parse_tested(text: str, protocols: Sequence[str] = ()) -> Target:
    """Read what TE tested: a target, or a plain name such as a card's, which has no family."""
    name = text.strip().lower()
    if not name or {"/", ANY} & set(name) or _is_a_family(name, protocols):
        return parse_target(text, protocols)
    return Target(name, "", "")


def fault_in_targets(texts: Iterable[str], protocols: Sequence[str]) -> str:
    """Say what is wrong with the targets that a test or a package names, if anything."""
    for text in texts:
        try:
            parse_target(text, protocols)
        except WrongCall as error:
            return str(error)
        if "/" not in text and len(text.split()) > 1:
            return f'put commas between targets, or write "*/{text}" for one name with spaces'
    return ""


def _is_a_family(name: str, protocols: Sequence[str]) -> bool:
    return name.strip().lower() in map(str.lower, (*FAMILIES, *protocols))


def resolve(variants: Iterable[AnyVariant], target: Target) -> AnyVariant | None:
    """The variant that fits the target and names the most of it."""
    fits = target.fitted_by()
    fitting = [variant for variant in variants if variant.target in fits]
    if len(fitting) < 2:
        return fitting[0] if fitting else None
    fewest = min(variant.target.count(ANY) for variant in fitting)
    best = [variant for variant in fitting if variant.target.count(ANY) == fewest]
    if len(best) > 1:
        names = " and ".join(variant.id for variant in best)
        raise Tie(f"variants {names} fit {target} equally well; add one that names more of it")
    return best[0]
