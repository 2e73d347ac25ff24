"""The shared steps that a case file uses, and the files that hold them."""

from collections.abc import Iterator
from typing import Any

from scenario.languages.interface import Need, Source
from scenario.languages.yaml.loading.document import Table, read_table
from scenario.languages.yaml.loading.merging import Merger
from scenario.languages.yaml.sniff import SHARED_STEPS, sharing_folders


def shared_steps(source: Source) -> Iterator[Need]:
    merger, folders = Merger(source.root, []), sharing_folders(source.path.parent, source.root)
    case = read_table(source.data, source.path, [])
    lines = {t["use"]: t.origin.place("use").line for t in _users(case)}
    for name, line in lines.items():
        if home := next((folder for folder in folders if name in merger.shared_in(folder)), None):
            yield Need(f"shared step {name}", home / SHARED_STEPS, line)


def _users(value: Any) -> Iterator[Table]:
    if isinstance(value, Table) and isinstance(value.get("use"), str):
        yield value
    elif isinstance(value, Table | list):
        for item in value.values() if isinstance(value, Table) else value:
            yield from _users(item)
