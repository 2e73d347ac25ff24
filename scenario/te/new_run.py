"""The `<run>` that registers a new test. It holds only what TE's Tester accepts."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding, suggestion
from scenario.core.templating import render
from scenario.spec.model import Parameter, Spec, Value
from scenario.te.package_xml import ENVIRONMENT, PackageXml, handed_down


class NewRun(NamedTuple):
    text: str
    warnings: list[Finding]  # of the values and parameters that are left for a person to add


def new_run(
    spec: Spec, xml: PackageXml, variables: Collection[str], templates: Path | None
) -> NewRun:
    """Write a test's run for a package's own session, where `variables` can be referred to."""
    inherited = handed_down(xml.session)
    parameters, warnings = list[Parameter](), list[Finding]()
    for parameter in spec.parameters:
        name = parameter.name
        values, problems = _accepted(parameter, variables)
        if "*" in name:  # a family of names is only documented
            continue
        if values or name not in inherited:
            parameters.append(parameter._replace(values=values))
        if not (values or name in inherited or name in variables):
            problems.append(
                f"{name} has no value, so {spec.name} fails under TE until you add "
                f'<arg name="{name}"> to {xml.path.name}'
            )
        warnings += (
            Finding("register", one, spec.path, parameter.line, "warning") for one in problems
        )
    if ENVIRONMENT not in (one.name for one in spec.parameters) and _needs_environment(xml):
        problem = (
            f"the package's other tests have an {ENVIRONMENT}, and {spec.name} has none; if it "
            f'needs one, it fails under TE until you add <arg name="{ENVIRONMENT}">'
        )
        warnings.append(Finding("register", problem, spec.path, spec.line, "warning"))
    text = render(
        "run.xml.j2", templates, scenario=spec, parameters=parameters, variables=variables
    )
    return NewRun(text, warnings)


def _needs_environment(xml: PackageXml) -> bool:
    """Whether every test of a package is given an environment that a new one would not inherit."""
    runs = [run for run in xml.runs if not run.is_service]
    given = all(xml.argument(run, ENVIRONMENT) is not None for run in runs)
    return bool(runs) and given and ENVIRONMENT not in handed_down(xml.session)


def _accepted(
    parameter: Parameter, variables: Collection[str]
) -> tuple[tuple[Value, ...], list[str]]:
    """Give the values as the Tester must have them, and why any other is left out."""
    is_boolean = all(value.text.upper() in ("TRUE", "FALSE") for value in parameter.values)
    values, problems = {}, []
    for value in parameter.values:
        text = value.text.upper() if is_boolean else value.text
        if not text:
            problems.append(f"TE passes no empty value, so that of {parameter.name} is left out")
        elif parameter.name != ENVIRONMENT or "{" in text:
            values[text] = value._replace(text=text)
        elif variable := _variable_for(text, variables):
            values[variable] = value._replace(text=variable)
        else:  # with a reference to no variable, the Tester runs no test at all
            near = suggestion(text, variables)
            problems.append(f"no package.xml defines the variable {text}, so it is left out{near}")
    return tuple(values.values()), problems


def _variable_for(text: str, variables: Collection[str]) -> str | None:
    """Find the variable that a value stands for.

    Headers name doxygen's page about a variable, such as `env-peer2peer` or
    `arg_types_env_peer2peer` for `env.peer2peer`.
    """
    if text in variables:
        return text
    page = re.sub(r"\W", "_", text)
    names = {name: re.sub(r"\W", "_", name) for name in variables}
    exact = [name for name, plain in names.items() if plain == page]
    ending = [name for name, plain in names.items() if "." in name and page.endswith(f"_{plain}")]
    return found[0] if len(found := exact or ending) == 1 else None
