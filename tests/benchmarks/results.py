"""The verbs around a run, at a usual size and at ten times that; and a big report in Chromium.

usage: python tests/benchmarks/results.py [RUNS]
"""

import json
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from ingest import DEMO, write_log
from timing import SCENARIO, median, once, print_row

sys.path.insert(0, str(Path(__file__).parents[2]))

SECTION = """
## case{case}: Case {case}

The card answers *each* frame.

Requirements: REQ-{case}

Parameters:

- `CLASS`: The class byte
  - `00`: plain
  - `80`: proprietary
  - `84`: secure

Steps:

"""
STEP = """\
      - step: Send frame {step}.
        command: serial_write
        script: "$CLASS {case:04x} {step:02x} 9000"
        length: 6
        assertions: [{{extractor: "reply.hex[8:12]", matcher: equals, expected: "9000"}}]
"""
PROJECT = """\
targets: [CCC/google]
parameters: {SERIAL_PORT: "loop://", TOKEN: {env: HOME}}
"""
# Each call, and what its output must hold to show that it did the work.
OVER_THE_STORE = {
    "report": "{cases:,} passed",
    "report --format json": '"passed": {cases}',
    "report --format junit": 'tests="{cases}"',
    "report --format html": "{cases:,} passed",
    "history": "{cases:,} passed",
    "history package0/case7": "passed   run",
    "coverage --project lab": "100% covered",
    "coverage --project lab --by requirement": "REQ-7",
    "coverage --project lab --format html": "Case 7",
}
OVER_THE_SUITE = {
    "run --project lab --dry-run": "sha256",
    "rejudge": "{cases:,} passed",
    "schema case": '"variants"',
}


def suite_with_a_run(root, cases):
    """Described tests of three cases and ten exchanges each, with a setup and a secret."""
    for case in range(cases // 3):
        package = root / f"package{case // 20}"
        if not package.exists():
            package.mkdir(parents=True)
            (package / "package.md").write_text(f"# {package.name}: Frames\n")
            (package / "package.yaml").write_text("setup: [{command: open_serial}]\n")
        with (package / "package.md").open("a") as markdown:
            markdown.write(SECTION.format(case=case))
            markdown.writelines(f"1. Send frame {step}.\n" for step in range(10))
        steps = "".join(STEP.format(case=case, step=step) for step in range(10))
        (package / f"case{case}.yaml").write_text(f"variants:\n  - id: any\n    steps:\n{steps}")
    (root / "projects").mkdir()
    (root / "projects/lab.yaml").write_text(PROJECT)
    once([SCENARIO, "run", "--project", "lab"], root)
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


def timed(root, call, proof, runs, **options):
    measure = median([SCENARIO, *call.split()], root, runs, **options)
    assert proof in measure.output, measure.output[-500:]
    return f"{measure.seconds:.2f} s, {measure.peak_mb:.0f} MB"


def time_the_calls(root, calls, cases, runs):
    return {f"`{c}`": timed(root, c, proof.format(cases=cases), runs) for c, proof in calls.items()}


def time_the_history_of_a_matrix(root, count, runs):
    root.mkdir()
    step = '{command: serial_write, script: "00", length: 1}'
    head = f"id: wide\ntitle: Wide\nmatrix: {{N: {[*range(count)]}}}\n"
    (root / "wide.yaml").write_text(f"{head}variants: [{{steps: [{step}]}}]\n")
    (root / "package.yaml").write_text('setup: [{command: open_serial, script: "loop://"}]\n')
    once([SCENARIO, "run"], root)
    return timed(root, "history wide", f"N={count - 1}", runs)


def time_the_benches(root, count, runs):
    root.mkdir()
    agent = f"command = {json.dumps([SCENARIO, 'agent'])}"
    (root / "scenario.toml").write_text("".join(f"[bench.b{n}]\n{agent}\n" for n in range(count)))
    return timed(root, "benches", f"b{count - 1}", runs)


def time_the_ingest(root, megabytes, runs):
    shutil.copytree(DEMO / "ts", root)
    (root / "scenario.toml").touch()
    proof = f"{write_log(root / 'log.xml', megabytes * 10**6, 30) // 6:,} passed"

    def forget():
        shutil.rmtree(root / ".scenario", ignore_errors=True)

    return timed(root, "ingest log.xml", proof, runs, before=forget, status=1)


def column(top, scale, runs):
    """Every row's figure at one size."""
    root = suite_with_a_run(top / "suite", 300 * scale)
    return time_the_calls(root, OVER_THE_STORE | OVER_THE_SUITE, 300 * scale, runs) | {
        "`history` of 1,000 combinations": time_the_history_of_a_matrix(
            top / "matrix", 1000 * scale, runs
        ),
        "`benches`, 4 behind agents": time_the_benches(top / "benches", 4 * scale, runs),
        "`ingest` of 10 MB": time_the_ingest(top / "ts", 10 * scale, runs),
    }


def time_the_page(root):
    from tests.support.browser import chromium  # late, or its memory counts in each child's peak

    written = once([SCENARIO, "report", "--format", "html", "-o", "report.html"], root)
    size = (root / "report.html").stat().st_size / 1e6
    print_row(f"Write the page ({size:.0f} MB)", f"{written.seconds:.2f} s")
    with chromium(shutil.which("chromium")) as browser:
        page = browser.new_page()

        def show(name, action, selector, count):
            start = time.perf_counter()
            action()
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            print_row(name, f"{time.perf_counter() - start:.2f} s")
            assert (
                page.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length") == count
            )

        shown = ".result[data-state]:not([hidden])"
        show("Open it", lambda: page.goto((root / "report.html").as_uri()), shown, 3000)
        show("First search", lambda: page.fill("[type=search]", "case999"), shown, 3)
        show("Next search", lambda: page.fill("[type=search]", "case99"), shown, 33)
        show("Unfold a result", lambda: page.click(f"{shown} > summary"), ".result[open]", 1)
        show("Clear the search", lambda: page.fill("[type=search]", ""), shown, 3000)


def main(runs=3):
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "usual"), Path(folder, "large")
        columns = column(small, 1, int(runs)), column(large, 10, 1)
        print_row("Verb", "300 cases, or as named", "Ten times that")
        print_row("---", "---", "---")
        for name in columns[0]:
            print_row(name, *(figures[name] for figures in columns))
        print()
        root = suite_with_a_run(Path(folder, "old"), 300)
        print_row("Verb", f"300 cases, with {repeat_the_run(root, 333):,} steps in the store")
        print_row("---", "---")
        for row in time_the_calls(root, OVER_THE_STORE, 300, int(runs)).items():
            print_row(*row)
        print()
        print_row("The report of 3,000 cases of 10 steps", "Time")
        print_row("---", "---")
        time_the_page(large / "suite")


if __name__ == "__main__":
    main(*sys.argv[1:])
