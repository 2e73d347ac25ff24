"""What a case gets from the setups that came before it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scenario.results.record import Result
from scenario.run.execute.case import Ready
from scenario.run.model import Case
from scenario.run.plan.readying import get_ready
from scenario.steps.model import Parameters


class Heritage(NamedTuple):
    """The values that setups have captured, and the ports that they have left open."""

    values: Mapping[str, str] = {}
    hidden: frozenset[str] = frozenset()  # the values that were taken from a secret
    states: Mapping[type, Any] = {}  # of the commands' context
    certain: bool = True  # false if the states are only a dry run's guess
    positions: tuple[int, ...] = ()  # of the setups' results
    overridden: tuple[str, ...] = ()  # what --param replaced of the values that they expected

    def ready(self, case: Case, bench: str, parameters: Parameters) -> Ready:
        """Make a case ready on a bench. Captured values count as that bench's own parameters."""
        assert case.job is not None
        job = case.job._replace(hidden=case.job.hidden | self.hidden)
        planned = case.planned._replace(bench=bench, setups=self.positions)
        planned = planned._replace(overridden=self.overridden)
        binding = job.bind({**parameters, **self.values})
        return get_ready(job, planned, binding, self.states, self.certain)

    def after(self, setup: Ready, result: Result, position: int) -> "Heritage":
        """Add what one more setup has left, whether or not it went well."""
        values = setup.context.captured
        hidden = self.hidden.union(n for n in values if result.captured.get(n) != values[n])
        positions, states = (*self.positions, position), setup.context.states
        values = {**self.values, **values}
        return Heritage(values, hidden, states, True, positions, result.overridden)
