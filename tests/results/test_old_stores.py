"""Stores that released versions wrote. Every later version must open each of them whole.

Never remake one. For a new format, run the example suite and add `stores/N.db.gz` (the file after
VACUUM) and `stores/N.json.gz` (a list of what `report --format json` gave for each run).
"""

import gzip
import json
from pathlib import Path

import pytest

from scenario.results.database import MIGRATIONS

STORES = Path(__file__).with_name("stores")


def leaves(data, path=()):
    if not isinstance(data, dict | list) or not data:
        return {path: data}
    parts = data.items() if isinstance(data, dict) else enumerate(data)
    return {at: leaf for key, part in parts for at, leaf in leaves(part, (*path, key)).items()}


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def reports(request, tree):
    """Put the store of that format in place, and give its runs as they were reported then."""
    store, runs = (STORES / f"{request.param}.{kind}.gz" for kind in ("db", "json"))
    tree({"scenario.toml": "", ".scenario/results.db": gzip.decompress(store.read_bytes())})
    return json.loads(gzip.decompress(runs.read_bytes()))


def test_every_value_is_still_there(reports, cli):
    today = [json.loads(cli("report", run["run"], "--format", "json").output) for run in reports]
    then, now = leaves(reports), leaves(today)
    for path in then:  # what 0.1.0 gave as a serial reply's `text` has the name `raw`
        if path[-2:] == ("reply", "text") and (raw := (*path[:-1], "raw")) not in then:
            now[path] = now.get(raw, now.get(path))
    assert {path: now.get(path, "lost") for path in then} == then


@pytest.mark.parametrize("form", ["text", "junit", "html"])
def test_every_run_still_renders(reports, cli, form):
    for run in reports:
        output = cli("report", run["run"], "--format", form).output
        assert all(result["capability"] in output for result in run["results"])


def test_history_still_tells_the_change(reports, cli):
    assert "the procedure changed since run" in cli("history", "digital_key/enrol").output


def test_it_still_takes_new_runs(reports, cli, tree):
    tree({"a.yaml": "id: a\ntitle: A\nvariants: [{id: v, steps: [{command: get_system_info}]}]"})
    assert f"run {len(reports) + 1}: 1 passed" in cli("run").output
