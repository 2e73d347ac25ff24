"""The text that a case's hash covers. Secrets and the bench's parameters are there by name only."""

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256

from scenario.run.model import Job, Setup
from scenario.steps.actions import filled, keys_of, with_known_values, word_of
from scenario.steps.binding import Binding
from scenario.steps.model import Action
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.suite.loading import Program

_as_json = json.JSONEncoder(ensure_ascii=False).encode


def listing(job: Job, binding: Binding) -> str:
    """Write out what a case does. Raises Unusable if a parameter is missing."""
    binding.require(job.variant.needs)
    lines = [line for setup in job.setups for line in _of_setup(setup, binding.from_bench)]
    return "\n".join([*lines, *_of_job(job, binding), ""])


def _of_setup(setup: Setup, by_name: Iterable[str]) -> Iterator[str]:
    for case in filter(None, (setup.opening, setup.closing)):
        assert case.job is not None
        if case is setup.opening or not isinstance(case.job.variant.body, Program):
            yield f"package {case.planned.role}"
            lines = _of_job(case.job, case.job.bind(dict.fromkeys(by_name, "")))
            yield from (f"    {line}" for line in "\n".join(lines).splitlines())


def _of_job(job: Job, binding: Binding) -> list[str]:
    variant = job.variant
    values = binding.without(binding.secrets | binding.from_bench)
    lines = [f"{name} = {value!r}" for name, value in own_port(job, binding).items()]
    if isinstance(variant.body, Program):
        named = sorted(values if variant.names is None else variant.names & values.keys())
        lines += [f"variant {variant.id}", *(f"{name} = {values[name]!r}" for name in named)]
        lines.append(variant.body.listing)
    else:
        if variant.known_failure:
            lines.append(f"known failure {variant.known_failure.as_written()}")
        for action, known in with_known_values(variant.body, values):
            lines += _of_action(filled(action, known))
    return lines


def digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()


def own_port(job: Job, binding: Binding) -> dict[str, str]:
    """Give the port and the baud rate where the case file sets them: no step need name them."""
    own = (job.from_case & binding.values.keys()) - binding.from_bench - binding.secrets
    names = (name for name in PORT_PARAMETERS if name in own and job.variant.could_use(name))
    return {name: binding.values[name] for name in names}


def _of_action(action: Action) -> list[str]:
    kind, command = word_of(action, "kind") or "action", word_of(action, "command")
    script = keys_of(action).get("script")
    lines = [f"{action.ordinal}. {kind} {command}"]
    for key, value in sorted(action.fields.items()):
        if key == "script" and script and script.is_script:
            lines += (f"   | {line}" for line in value.removesuffix("\n").split("\n"))
        elif key not in ("kind", "command"):
            lines.append(f"   {key}: {_as_json(value)}")
    for assertion in action.assertions:
        value = assertion.extractor
        if assertion.pattern:
            value += f" ~ {_as_json(assertion.pattern)}"
        lines.append(f"   expect {value} {assertion.matcher} {_as_json(assertion.expected)}")
    return lines
