"""Giving parameters their values, layer over layer."""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from math import prod
from typing import NamedTuple

from scenario.steps.model import Parameters, Secret
from scenario.steps.placeholders import ByName, Unusable

MAX_COMBINATIONS = 10_000


class Binding(NamedTuple):
    """The parameters of one case on one bench."""

    values: Mapping[str, str]
    secrets: frozenset[str] = frozenset()
    from_bench: frozenset[str] = frozenset()
    unset: Mapping[str, str] = {}  # secrets with no value, and the variables that should hold it
    made_up: frozenset[str] = frozenset()  # secrets whose values only stand in for the real ones
    awaited: frozenset[str] = frozenset()  # the names that a step of the case captures
    own: frozenset[str] = frozenset()  # the test's own file gives it, whichever layer has won
    overridden: frozenset[str] = frozenset()  # --param has changed the test's own value
    only_pinned: frozenset[str] = frozenset()  # --param gives it, and no file's parameters do

    @property
    def shown(self) -> Mapping[str, str]:
        """The values for a record, with each secret by name."""
        return self.without(self.secrets)

    def with_values(self, values: Mapping[str, str], secrets: Iterable[str] = ()) -> "Binding":
        return self._replace(
            values={**self.values, **values},
            secrets=self.secrets.difference(values).union(secrets),
            made_up=self.made_up.difference(values),
        )

    def without(self, hidden: Iterable[str]) -> Mapping[str, str]:
        """Give the values, with these parameters' names in place of theirs."""
        by_name = {name: ByName.of(name) for name in hidden}
        return {**self.values, **by_name} if by_name else self.values

    def require(self, names: Iterable[str]) -> None:
        if absent := [name for name in dict.fromkeys(names) if name not in self.values]:
            raise Unusable("; ".join(map(self.why_absent, absent)))

    def why_absent(self, name: str) -> str:
        if name in self.awaited:
            return f"{name} has no value, as no step has captured it so far"
        if name in self.unset:
            return f"the secret {name} has no value: set {self.unset[name]} in the environment"
        spelt = f"${name}" if name.isupper() else f"${{{name}}}"
        return (
            f"the parameter {name} has no value: give it in a project or with "
            f"--param {name}=VALUE, or write ${spelt} for a literal {spelt}"
        )


def bind(
    below: Parameters,
    bench: Parameters,
    above: Parameters,
    secrets: Collection[str],
    environment: Mapping[str, str],
) -> Binding:
    """Lay each layer over the one before. A name in `secrets` is secret whichever gives it."""
    values, unset = {}, {}
    for name, given in {**below, **bench, **above}.items():
        if not isinstance(given, Secret):
            values[name] = given
        elif environment.get(given.env):  # a CI server gives "" for a secret that it withholds
            values[name] = environment[given.env]
        else:
            unset[name] = given.env
    hidden = frozenset(name for name in secrets if name in values or name in unset)
    return Binding(values, hidden, frozenset(bench.keys() - above.keys()), unset)


def secret_names(layers: Iterable[Parameters]) -> frozenset[str]:
    return frozenset(k for layer in layers for k, v in layer.items() if isinstance(v, Secret))


def combinations(
    matrix: Mapping[str, tuple[str, ...]], pinned: Mapping[str, str]
) -> list[dict[str, str]]:
    columns = [(pinned[name],) if name in pinned else values for name, values in matrix.items()]
    if (count := prod(map(len, columns))) > MAX_COMBINATIONS:
        raise Unusable(f"the matrix has {count:,} combinations; the limit is {MAX_COMBINATIONS:,}")
    return [dict(zip(matrix, row, strict=True)) for row in product(*columns)]
