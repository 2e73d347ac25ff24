"""The one type for a place in a file, in findings and in the store."""

import pickle
from pathlib import Path

import msgspec

from scenario.core.position import Position
from scenario.findings import Finding


def test_a_finding_has_the_attributes_that_the_manual_names():
    whole_line = Finding("step-extra", "Extra.", Path("a.c"), 3)
    exact = Finding.at(Position(Path("a.c"), 3, 5, 4, 2), "step-extra", "Extra.")
    places = [(f.path, f.line, f.column, f.end_line, f.end_column) for f in (whole_line, exact)]
    assert places == [(Path("a.c"), 3, 0, 0, 0), (Path("a.c"), 3, 5, 4, 2)]
    assert pickle.loads(pickle.dumps([whole_line, exact])) == [whole_line, exact]


def test_a_line_is_stored_with_no_columns():
    assert msgspec.json.encode(Position("a/b.yaml", 7)) == b'{"path":"a/b.yaml","line":7}'
    assert msgspec.json.decode(b"{}", type=Position[str]) == Position("")
