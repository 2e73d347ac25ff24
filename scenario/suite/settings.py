"""Reading `scenario.toml`, or `[tool.scenario]` in `pyproject.toml`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from scenario.core.files import exists, read_bytes, read_text
from scenario.core.findings import (
    BLOCKING_RULES,
    ERROR_RULES,
    WARNING_RULES,
    Finding,
    Refusal,
    suggestion,
)
from scenario.languages import LANGUAGES


class BenchSettings(NamedTuple):
    """One `[bench.NAME]` table."""

    ssh: str = ""
    command: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = {}  # as TOML has them: scalars, or {env = NAME}


class Settings(NamedTuple):
    """The keys of the settings file, as docs/settings.md explains them."""

    path: Path | None = None  # of that file, if there is one
    root: Path | None = None
    language: str = "c"
    licence: str = ""
    copyright: str = ""
    includes: tuple[str, ...] = ()
    getters: Mapping[str, Mapping[str, str]] = {}
    param_doc: bool = False
    templates: Path | None = None
    ignore: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()
    protocols: tuple[str, ...] = ()
    bench: Mapping[str, BenchSettings] = {}

    def without_ignored(self, findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.rule not in self.ignore]

    def refuse(self, message: str, *keys: str) -> NoReturn:
        """Raise a Refusal at the line of the last of `keys`, each sought after the one before."""
        assert self.path is not None
        text, offset = read_text(self.path), 0
        if self.path.name == "pyproject.toml":
            keys = ("scenario", *keys)
        for key in keys:
            found = re.compile(rf"(?m)^[^#\n]*?\b({re.escape(key)})\b").search(text, offset)
            if found:
                offset = text.rfind("\n", 0, found.start(1)) + 1
        raise Refusal(Finding("settings", message, self.path, text.count("\n", 0, offset) + 1))


# A type stands for a value of it, [type] for a list, and the key "*" for any name.
_SHAPE = {
    **dict.fromkeys(("root", "language", "licence", "copyright", "templates"), str),
    **{key: [str] for key in ("includes", "ignore", "errors", "exempt", "protocols")},
    "param_doc": bool,
    "getters": {"*": {"type": str, "getter": str}},
    "bench": {"*": {"ssh": str, "command": [str], "targets": [str], "parameters": dict}},
}
_KINDS = {str: "a string", bool: "true or false", dict: "a table", list: "a list of strings"}


def settings_in(directory: Path) -> Settings | None:
    """Read the settings that a directory has, if any."""
    path = directory / "scenario.toml"
    if exists(path):
        return _validated(_parse(path), path)
    # Another project's file is none of our business, even when it is broken.
    path = directory / "pyproject.toml"
    if path.is_file() and b"scenario" in read_bytes(path):
        tools = _parse(path).get("tool")
        if isinstance(tools, dict) and "scenario" in tools:
            return _validated(tools["scenario"], path)
    return None


def _parse(path: Path) -> dict[str, Any]:
    import tomllib

    from scenario.core.characters import blame_odd_space

    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        fault = Finding("settings", str(error), path, int(line[1]) if line else 1)
        lines = read_text(path).split("\n")
        raise Refusal(blame_odd_space(fault, lines, range(fault.line, fault.line + 1))) from error
    except Refusal as refusal:
        raise Refusal(refusal.findings[0]._replace(rule="settings")) from refusal


def _validated(table: Any, path: Path) -> Settings:
    blank = Settings(path)
    values = _shaped(table, _SHAPE, blank, ())
    for key in values.keys() & {"root", "templates"}:
        values[key] = (path.parent / values[key]).resolve()
        if not values[key].is_dir():
            blank.refuse(f"{key}: there is no directory {values[key]}", key)
    values["bench"] = {name: BenchSettings(**row) for name, row in values.get("bench", {}).items()}
    settings = Settings(path, **values)

    if settings.language not in LANGUAGES:
        settings.refuse(f"language must be one of {', '.join(LANGUAGES)}", "language")
    rules = ERROR_RULES + WARNING_RULES
    for rule in settings.ignore + settings.errors:
        if rule not in rules:
            settings.refuse(f"there is no rule {rule}{suggestion(rule, rules)}", rule)
    for rule in settings.ignore:
        if rule in BLOCKING_RULES:
            settings.refuse(
                f"{rule} cannot be ignored: check would say ok to a test that may be wrong", rule
            )
    for name, getter in settings.getters.items():
        if "type" not in getter or "getter" not in getter:
            settings.refuse(f"getters.{name} needs both type and getter", "getters", name)
    for name, bench in settings.bench.items():
        if bench.ssh and bench.command:
            settings.refuse(f"bench.{name} has both ssh and command; keep one", name, "command")
    return settings


def _shaped(value: Any, shape: Any, settings: Settings, keys: tuple[str, ...]) -> Any:
    """Hold the value at some keys against its part of `_SHAPE`, and make tuples of its lists."""
    kind: Any = shape if isinstance(shape, type) else type(shape)
    fits = isinstance(value, kind)
    if fits and kind is list:
        fits = all(type(item) is str for item in value)
    if not fits:
        settings.refuse(f"{'.'.join(keys) or 'tool.scenario'} must be {_KINDS[kind]}", *keys)
    if not isinstance(shape, dict):
        return tuple(value) if kind is list else value
    for key in value:
        if key not in shape and "*" not in shape:
            settings.refuse(f"unknown key {key}{suggestion(key, shape)}", *keys, key)
    return {
        key: _shaped(item, shape.get(key, shape.get("*")), settings, (*keys, key))
        for key, item in value.items()
    }
