"""A case file as JSON, in the file's own words but with `extends` and `use` resolved."""

from typing import Any

from scenario.core.findings import WrongCall
from scenario.languages.yaml.model import CaseFile, Variant, origin_of
from scenario.steps.keys import switch
from scenario.steps.model import Action, Assertion, Parameters, Secret
from scenario.steps.targets import Target, resolve


def as_data(case: CaseFile, target: Target | None = None) -> dict[str, Any]:
    """Give a case file as JSON: with a target, only the variant that serves it."""
    variants = case.variants
    if target is not None:
        if (variant := resolve(variants, target)) is None:
            known = ", ".join(str(variant.target) for variant in variants)
            raise WrongCall(f"no variant serves {target}; there are variants for {known}")
        variants = (variant,)
    return {
        **{key: _plain(value) for key, value in case.capability.items()},
        "parameters": _parameters(case.parameters),
        "matrix": {name: list(values) for name, values in case.matrix.items()},
        "variants": [_variant(variant) for variant in variants],
    }


def _variant(variant: Variant) -> dict[str, Any]:
    return {
        "id": variant.id,
        **variant.target._asdict(),
        **({"known_failure": variant.known_failure} if variant.known_failure else {}),
        "parameters": _parameters(variant.parameters),
        "steps": [_step(step) for step in variant.steps],
    }


def _step(step: Action) -> dict[str, Any]:
    data = {
        "step": step.step[0] if len(step.step) == 1 else list(step.step),
        "todo": (todo := origin_of(step, "todo").entry("todo")) and switch(todo[1].value),
    }
    return {
        "ordinal": step.ordinal,
        **{key: value for key, value in data.items() if value},
        **step.fields,
        "assertions": [_assertion(assertion) for assertion in step.assertions],
    }


def _assertion(assertion: Assertion) -> dict[str, Any]:
    return {
        "index": assertion.number,
        "extractor": assertion.extractor,
        **({"pattern": assertion.pattern} if assertion.pattern else {}),
        "matcher": assertion.matcher,
        "expected": _plain(assertion.expected),
    }


def _parameters(parameters: Parameters) -> dict[str, Any]:
    return {k: v._asdict() if isinstance(v, Secret) else v for k, v in parameters.items()}


def _plain(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value
