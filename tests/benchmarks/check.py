"""Time the verbs over markdown and C as whole processes, and `check` beside TE's script.

python tests/benchmarks/check.py [--only verbs|real|shapes|peer] [--real-suite TEST_ROOT]...
    [--te-script PATH/scenario.py] [--tests N]... [--rows PATTERN] [--program PATH/bin/scenario]
"""

import argparse
import compileall
import itertools
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from c_suites import write_suite
from real_suites import imported_packages, without_refused_tests, write_real_suite
from timing import SCENARIO, empty_cache, median, once, print_row

SIZES = 500, 5000
SHAPES = {
    "5,000 tests in one package": {"tests": 5000, "per_package": 5000},
    "one test of 2,000 steps": {"tests": 1, "steps": 2000},
    "a C file of 5 MB": {"tests": 1, "steps": 9, "padding": 3000},
}
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
_edits = itertools.count()


def touch(path):
    """Edit a file without making it drift."""
    comment = "/* {} */\n" if path.suffix == ".c" else "\n<!-- {} -->\n"
    with path.open("a") as file:
        file.write(comment.format(next(_edits)))


class Verbs:
    """Times each verb on one suite. Every command's output is checked for the work that it did."""

    def __init__(self, root, program, runs):
        self.root, self.program, self.runs = root, program, runs
        self.documents = {path: path.read_bytes() for path in root.glob("ts/**/package.md")}
        self.code = {path: path.read_bytes() for path in root.glob("ts/**/*.c")}
        self.tests = re.findall(r"(\S+) implemented\n", once([program, "list"], root).output)
        for words in ("init", "add .", "commit -m start"):
            once([*GIT, *words.split()], root)

    def rows(self):
        """Give each row's name, and the function that measures it on the untouched suite."""
        count, test = len(self.tests), next(filter(self._has_step_macros, self.tests))
        file, ok = self._file_of(test), f"ok: {count} test"

        def row(words, expected, before=lambda: None, status=0):
            return partial(self._timed, words.split(), expected, before, status)

        def edit():
            file.write_bytes(self.code[file].replace(b"TEST_START;", b"TEST_START; edited();"))

        def undescribe():
            self.restore()
            for path in self.documents:
                path.unlink()

        def reworded(words, expected):
            # On real tests, sync leaves a few steps to be edited by hand, and exits with 1.
            return row(words, expected, self._reword, status=None)

        return {
            "`check`, a first run": row("check", ok, empty_cache),
            "`check` after one edit": row("check", ok, partial(touch, file)),
            "`list`": row("list", f"{test} implemented"),
            "`show` of one test": row(f"show {test}", "Steps:"),
            "`generate` of one test": row(f"generate {test}", file.name, file.unlink),
            "`move` of one test": row(f"move {test} moved", "moved", self.restore),
            "`coverage`, a first run": row("coverage", "0% covered", empty_cache, status=None),
            "`coverage` again": row("coverage", "0% covered", status=None),
            "`publish`": partial(self._publish, count),
            "`import`": row("import", "imported ", undescribe, status=None),
            "`diff` after one edit": row("diff", test, edit),
            "`diff`, all tests reworded": reworded("diff", "Reworded"),
            "`check`, the same": reworded("check", "step-changed"),
            "`sync --diff`, the same": reworded("sync --diff", "TODO(scenario)"),
            "`sync`, the same": reworded("sync --wording-only", file.name),
            "`sync --to-markdown`, the same": reworded("sync --to-markdown", "package.md"),
        }

    def measure(self, pattern):
        """Yield the name and the measure of each row that the pattern finds."""
        for name, measure in self.rows().items():
            if re.search(pattern, name):
                self.restore()
                once([self.program, "check"], self.root)  # fills the cache
                yield name, measure()

    def restore(self):
        once([*GIT, "checkout", "."], self.root)
        once([*GIT, "clean", "-f"], self.root)

    def _file_of(self, test):
        return self.root / "ts" / f"{test}.c"

    def _has_step_macros(self, test):
        return b"TEST_STEP(" in self.code[self._file_of(test)]

    def _reword(self):
        self.restore()
        for path, text in self.documents.items():
            path.write_bytes(re.sub(rb"(Steps:\s+1\. )", rb"\1Reworded ", text))
        empty_cache()

    def _timed(self, words, expected, before, status):
        measure = median([self.program, *words], self.root, self.runs, before, status, enough=5)
        assert expected in measure.output, measure.output[-500:]
        assert "Traceback" not in measure.output, measure.output[-2000:]
        return measure

    def _publish(self, count):
        with tempfile.TemporaryDirectory() as site:
            measure = self._timed(["publish", site], f"published {count:,} test", lambda: None, 0)
            assert len([*Path(site).glob("tests/**/*.html")]) >= count
        return measure


def table(writers, arguments):
    """Print a column for each of the functions, which write a suite into a directory."""
    columns = []
    for write in writers.values():
        with tempfile.TemporaryDirectory() as directory:
            write(Path(directory))
            verbs = Verbs(Path(directory), arguments.program.absolute(), arguments.runs)
            columns.append(dict(verbs.measure(arguments.rows)))
    print_row("", *writers)
    print_row(*["---"] * (len(writers) + 1))
    for name in columns[0]:
        print_row(name, *(_figures(column[name]) for column in columns))
    print()


def _figures(measure):
    return f"{measure.seconds:.2f} s, {measure.cpu_seconds:.2f} s CPU, {measure.peak_mb:.0f} MB"


def real_table(sizes, arguments):
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        packages = imported_packages(arguments.real_suite, scratch)
        write = partial(write_real_suite, packages=packages, scratch=scratch)
        table({f"{n:,} real tests": partial(write, tests=n) for n in sizes}, arguments)


def beside_peer(root, kind, script, runs):
    """The two take turns, so that a slow spell of the machine falls on both."""
    theirs, ours = [sys.executable, script], [SCENARIO]
    lists = (once([*one, "list"], root).output for one in (theirs, ours))
    their_tests, tests = (sorted(re.findall(r"(\S+) implemented\n", text)) for text in lists)
    assert tests == their_tests
    sources = [root / "ts" / f"{test}.c" for test in tests]
    # The script reads only macros, so on real tests it has findings about those with other steps.
    said = [once([*one, "check"], root, status=None) for one in (theirs, ours)]
    assert f"ok: {len(tests)} tests checked" in said[1].output
    ways = {
        "A first run": empty_cache,
        "After editing one C file": partial(touch, sources[0]),
        "After editing one package.md": partial(touch, sources[0].with_name("package.md")),
    }
    for name, prepare in ways.items():
        times = []
        for _ in range(runs):
            prepare()
            pair = [once([*one, "check"], root, status=None) for one in (theirs, ours)]
            assert [one.output for one in pair] == [one.output for one in said]
            times.append([one.seconds for one in pair])
        peer, own = map(statistics.median, zip(*times, strict=True))
        seconds = f"{peer:.3f} s", f"{own:.3f} s"
        print_row(name, f"{len(tests):,} {kind}", *seconds, f"{peer / own:.2f}x")
    step = re.compile(r'^( {4}TEST_STEP\(")', re.MULTILINE)
    last = next(path for path in reversed(sources) if step.search(path.read_text()))
    last.write_text(step.sub(r"\1Planted ", last.read_text(), 1))
    for one in (theirs, ours):  # both read to the end
        assert "Planted" in once([*one, "check"], root, status=1).output


def peer_table(script, real_suites, sizes, runs):
    compileall.compile_dir(script.parent, quiet=1)
    with tempfile.TemporaryDirectory() as directory:
        scratch, writers = Path(directory), {"generated": write_suite}
        if real_suites:
            packages = without_refused_tests(imported_packages(real_suites, scratch), script)
            writers["real"] = partial(write_real_suite, packages=packages, scratch=scratch)
        print_row("`check`", "Tests", "TE's script", "scenario", "Ratio")
        print_row(*["---"] * 5)
        for (kind, write), tests in itertools.product(writers.items(), sizes):
            root = scratch / f"{kind}{tests}"
            write(root, tests)
            beside_peer(root, kind, script, runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--te-script", type=Path)
    parser.add_argument("--real-suite", type=Path, action="append", help="a TE suite's test root")
    parser.add_argument("--program", type=Path, default=Path(SCENARIO), help="another release")
    parser.add_argument("--only", choices=["verbs", "real", "shapes", "peer"])
    parser.add_argument("--tests", type=int, action="append", help="a size of suite")
    parser.add_argument("--rows", default="", help="a pattern for the names of the rows to time")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    sizes = arguments.tests or SIZES
    if arguments.te_script and arguments.only in (None, "peer"):
        peer_table(arguments.te_script.resolve(), arguments.real_suite, sizes, arguments.runs)
    if arguments.real_suite and arguments.only in (None, "real"):
        real_table(sizes, arguments)
    if arguments.only in (None, "verbs"):
        table({f"{n:,} tests": partial(write_suite, tests=n) for n in sizes}, arguments)
    if arguments.only in (None, "shapes"):
        table({name: partial(write_suite, **shape) for name, shape in SHAPES.items()}, arguments)


if __name__ == "__main__":
    main()
