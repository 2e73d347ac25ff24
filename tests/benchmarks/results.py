"""Reading the store beside few and beside 1,000,000 stored steps; and a big report in Chromium.

usage: python tests/benchmarks/results.py
"""

import json
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from timing import SCENARIO, median, once, print_row

sys.path.insert(0, str(Path(__file__).parents[2]))

STEP = """\
      - command: serial_write
        script: "{case:04x} {step:02x} 9000"
        length: 5
        assertions: [{{extractor: "reply.hex[6:10]", matcher: equals, expected: "9000"}}]
"""
# Each call, and what its output must hold to show that it did the work.
CALLS = {
    "report": "300 passed",
    "report --format json": '"passed": 300',
    "report --format junit": 'tests="300"',
    "report --format html": "300 passed",
    "history": "300 passed",
    "history case7": "passed   run",
    "coverage": "100% covered: 300 passed",
}


def suite_with_a_run(root, cases):
    """Cases of ten exchanges each, with pyserial's loop-back port."""
    root.mkdir()
    for case in range(cases):
        steps = "".join(STEP.format(case=case, step=step) for step in range(10))
        head = f"id: case{case}\ntitle: Case {case}\nvariants:\n  - id: any\n    steps:\n"
        (root / f"case{case}.yaml").write_text(head + steps)
    once([SCENARIO, "run", "--param", "SERIAL_PORT=loop://"], root)
    return root


def repeat_the_run(root, times):
    with closing(sqlite3.connect(root / ".scenario/results.db")) as sql, sql:
        (cases,) = sql.execute("SELECT count(*) FROM results").fetchone()
        for table, columns, renumbering in (
            ("runs", "*", "id = id + 1"),
            ("results", "*", f"id = id + {cases}, run_id = run_id + 1"),
            ("steps", "id, record, long_output", f"id = id + {cases << 32}"),
        ):
            sql.execute(f"CREATE TEMP TABLE copy_of_{table} AS SELECT {columns} FROM {table}")
            for _ in range(times):
                sql.execute(f"UPDATE copy_of_{table} SET {renumbering}")
                sql.execute(f"INSERT INTO {table} SELECT * FROM copy_of_{table}")
        return sql.execute("SELECT count(*) FROM steps").fetchone()[0]


def time_the_calls(root):
    for call, proof in CALLS.items():
        measure = median([SCENARIO, *call.split()], root, runs=3)
        assert proof in measure.output, measure.output[-500:]
        yield f"{measure.seconds:.2f} s, {measure.peak_mb:.0f} MB"


def time_the_page(root):
    from tests.support.browser import chromium  # late, or its memory counts in each child's peak

    written = once([SCENARIO, "report", "--format", "html", "-o", "report.html"], root)
    size = (root / "report.html").stat().st_size / 1e6
    print_row(f"Write the page ({size:.0f} MB)", f"{written.seconds:.2f} s")
    with chromium(shutil.which("chromium")) as browser:
        page = browser.new_page()

        def timed(name, action, selector, count):
            start = time.perf_counter()
            action()
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            print_row(name, f"{time.perf_counter() - start:.2f} s")
            assert (
                page.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length") == count
            )

        shown = ".result:not([hidden])"
        timed("Open it", lambda: page.goto((root / "report.html").as_uri()), shown, 3000)
        timed("First search", lambda: page.fill("[type=search]", "case2999"), shown, 1)
        timed("Next search", lambda: page.fill("[type=search]", "case299"), shown, 11)
        timed("Unfold a result", lambda: page.click(f"{shown} > summary"), ".result[open]", 1)
        timed("Clear the search", lambda: page.fill("[type=search]", ""), shown, 3000)


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = suite_with_a_run(Path(folder, "usual"), 300)
        few = list(time_the_calls(root))
        steps = repeat_the_run(root, 333)
        print_row("300 cases of 10 steps", "3,000 stored steps", f"{steps:,} stored steps")
        print_row("---", "---", "---")
        for call, *figures in zip(CALLS, few, time_the_calls(root), strict=True):
            print_row(f"`{call}`", *figures)
        print()
        print_row("The report of 3,000 cases of 10 steps", "Time")
        print_row("---", "---")
        time_the_page(suite_with_a_run(Path(folder, "large"), 3000))


if __name__ == "__main__":
    main()
