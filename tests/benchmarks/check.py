"""Time the verbs over markdown and C as whole processes, and `check` beside TE's script.

python tests/benchmarks/check.py [--te-script PATH/scenario.py] [--only verbs|shapes|peer]
"""

import argparse
import compileall
import itertools
import statistics
import sys
import tempfile
from pathlib import Path

from c_suites import write_suite
from timing import SCENARIO, empty_cache, median, once, print_row

SIZES = {f"{tests:,} tests": {"tests": tests} for tests in (10, 500, 5000)}
SHAPES = {
    "5,000 tests in one package": {"tests": 5000, "per_package": 5000},
    "one test of 2,000 steps": {"tests": 1, "steps": 2000},
    "a C file of 5 MB": {"tests": 1, "steps": 9, "padding": 3000},
}
API = (
    "from scenario import check, open_suite; report = check(open_suite(), use_cache=False);"
    "print('ok' * report.ok)"
)
_edits = itertools.count()


def touch(path):
    """Edit a file without making it drift."""
    comment = "/* {} */\n" if path.suffix == ".c" else "\n<!-- {} -->\n"
    with path.open("a") as file:
        file.write(comment.format(next(_edits)))


def time_verbs(root, tests, runs):
    """Each row's name and measure. Every command's output is checked for the work it did."""
    documents = {path: path.read_text() for path in root.glob("ts/*/package.md")}
    code = {path: path.read_text() for path in root.glob("ts/*/*.c")}
    first = root / "ts/p0/t0.c"

    def restore(files, old="", new=""):
        for path, text in files.items():
            path.write_text(text.replace(old, new) if old else text)

    def remove(paths):
        for path in paths:
            path.unlink(missing_ok=True)

    def timed(words, expected, before=lambda: None, status=0, program=SCENARIO):
        command = [program, *(words.split() if isinstance(words, str) else words)]
        measure = median(command, root, runs, before, status)
        assert expected in measure.output, measure.output[-500:]
        return measure

    ok = f"ok: {tests} test"
    yield "`check --no-cache`", timed("check --no-cache", ok)
    yield "`check` from Python, no cache", timed(["-c", API], "ok", program=sys.executable)
    yield "`list`, no cache", timed("list", "p0/t0 implemented", empty_cache)
    yield "`list`", timed("list", "p0/t0 implemented")
    yield "`check` after one edit", timed("check", ok, lambda: touch(first))
    yield "`show`", timed("show p0/t0", "Steps:")
    yield "`steps`", timed("steps ts/p0/t0.c", "Steps:")
    yield "`generate`", timed("generate p0/t0", "t0.c", lambda: remove([first]))
    yield (
        "`import`",
        timed("import", f"imported {tests:,} test", lambda: (remove(documents), restore(code))),
    )

    def drift():
        restore(documents, " 2.\n", " two.\n")
        restore(code)
        empty_cache()

    yield "`check`, most tests drifted", timed("check --no-cache", "finding(s)", drift, 1)
    yield "`sync`, most tests drifted", timed("sync", ".c", drift)
    drift()
    once([SCENARIO, "sync", "--wording-only"], root)
    assert once([SCENARIO, "check"], root).output.startswith(ok)
    yield "`sync --to-markdown`", timed("sync --to-markdown", "package.md", drift)


def table(suites, runs):
    columns = []
    for shape in suites.values():
        with tempfile.TemporaryDirectory() as directory:
            write_suite(Path(directory), **shape)
            columns.append(dict(time_verbs(Path(directory), shape["tests"], runs)))
    print_row("", *suites)
    print_row(*["---"] * (len(suites) + 1))
    for name in columns[0]:
        print_row(name, *(f"{c[name].seconds:.2f} s, {c[name].peak_mb:.0f} MB" for c in columns))
    print()


def beside_peer(script, runs):
    """The two take turns, so that a slow spell of the machine falls on both."""
    compileall.compile_dir(script.parent, quiet=1)
    print_row("`check`", "Tests", "TE's script", "scenario", "Ratio")
    print_row(*["---"] * 5)
    for tests in (10, 500, 5000):
        with tempfile.TemporaryDirectory() as directory:
            root = Path(directory)
            write_suite(root, tests)
            theirs, ours = [sys.executable, script, "check"], [SCENARIO, "check"]
            ways = {
                "`--no-cache`": lambda: ["--no-cache"],
                "a first run": empty_cache,
                "after editing one C file": lambda root=root: touch(root / "ts/p0/t0.c"),
                "after editing one package.md": lambda root=root: touch(root / "ts/p0/package.md"),
            }
            for name, prepare in ways.items():
                times = []
                for _ in range(runs):
                    flags = prepare() or []
                    peer, own = once(theirs, root), once([*ours, *flags], root)
                    assert (peer.output, own.output) == (
                        "ok\n",
                        f"ok: {tests} tests checked, 0 pending\n",
                    )
                    times.append((peer.seconds, own.seconds))
                peer, own = map(statistics.median, zip(*times, strict=True))
                print_row(name, f"{tests:,}", f"{peer:.3f} s", f"{own:.3f} s", f"{peer / own:.1f}x")
            last = max(root.glob("ts/*/*.c"))
            last.write_text(last.read_text().replace("TEST_STEP(", 'TEST_STEP("x" ', 1))
            for command in (theirs, ours):  # both really read every file
                assert once(command, root, status=1).output.endswith("1 finding(s)\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--te-script", type=Path)
    parser.add_argument("--only", choices=["verbs", "shapes", "peer"])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.only in (None, "verbs"):
        table(SIZES, arguments.runs)
    if arguments.only in (None, "shapes"):
        table(SHAPES, arguments.runs)
    if arguments.te_script and arguments.only in (None, "peer"):
        beside_peer(arguments.te_script.resolve(), arguments.runs)


if __name__ == "__main__":
    main()
