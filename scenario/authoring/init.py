"""Starting a suite: settings, and one test to run and then to replace."""

from importlib.resources import files
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.authoring.generate import GenerateOptions, generate
from scenario.core.files import exists, in_memory
from scenario.core.findings import Finding, Refusal
from scenario.suite.root import Suite, open_suite
from scenario.suite.settings import Settings, settings_in

_EXAMPLES = {"case": "loopback.yaml", "python": "loopback.py.txt"}  # C gets a stub
_PACKAGE = "wiring"


def new_suite(directory: Path, language: str) -> list[Change]:
    """Plan the files of a new suite. Refuses a directory that has one, or any of those files."""
    directory = directory.resolve()
    planned = {directory / "scenario.toml": f'language = "{language}"\n'.encode()}
    for name in filter(None, ("package.md", _EXAMPLES.get(language))):
        example = files("scenario.templates").joinpath("init", name).read_bytes()
        planned[directory / _PACKAGE / name.removesuffix(".txt")] = example
    if directory.is_dir() and _has_a_suite(directory):
        message = "there is a suite here already; add a package.md to it, or name a new directory"
        raise Refusal(Finding("exists", message, directory))
    if exists(directory / _PACKAGE):
        message = "the example would go here; name a new directory"
        raise Refusal(Finding("exists", message, directory / _PACKAGE))
    changes = [Change(path, None, data) for path, data in planned.items()]
    with in_memory(planned):
        generated = generate(Suite(directory, Settings()), [_PACKAGE], GenerateOptions(language))
    return changes + [stub for _, stub in generated.stubs]


def _has_a_suite(directory: Path) -> bool:
    """Whether a suite is here or above, so that new settings would clash with it."""
    is_package = exists(directory / "package.md") or exists(directory / "package.xml")
    return bool(is_package or settings_in(directory) or open_suite(directory).root != directory)
