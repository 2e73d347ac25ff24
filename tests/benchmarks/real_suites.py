"""Suites of a chosen size, made of the packages of real TE suites as `import` describes them.

To write one: python tests/benchmarks/real_suites.py NEW_FOLDER TESTS TEST_ROOT...
"""

import itertools
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import SCENARIO, once

TEST_HEADING = re.compile(r"^(?=## [a-z0-9_]+: )", re.MULTILINE)
READ_BY_CHECK = (".c", ".md", ".xml", ".build")


def imported_packages(suites, scratch):
    """Import a copy of each suite, and give its packages."""
    packages = []
    for number, suite in enumerate(suites):
        root = shutil.copytree(suite, scratch / f"s{number}", symlinks=True)
        subprocess.run([SCENARIO, "import", "-t", root], capture_output=True, check=False)
        packages += (path.parent for path in sorted(root.glob("*/**/package.md")))
    return [package for package in packages if tests_in(package)]


def without_refused_tests(packages, script):
    """Take the tests that TE's script cannot parse out of the packages."""
    refused = _drop_refused_tests(packages, script)
    packages = [package for package in packages if tests_in(package)]
    kept = sum(map(tests_in, packages))
    print(f"{kept:,} real tests are used. TE's script cannot parse {refused:,} others.\n")
    return packages


def tests_in(package):
    return len(TEST_HEADING.findall((package / "package.md").read_text()))


def _drop_refused_tests(packages, script):
    """The script skips a whole package for one such test, so it is shown each test by itself."""
    parts = [TEST_HEADING.split((package / "package.md").read_text()) for package in packages]
    with tempfile.TemporaryDirectory() as probe:
        for number, (_, *sections) in enumerate(parts):
            for place, section in enumerate(sections):
                folder = Path(probe, f"probe_{number}_{place}")
                folder.mkdir()
                (folder / "package.md").write_text(f"# {folder.name}: One test\n\n{section}")
        said = subprocess.run([sys.executable, script, "check"], cwd=probe, capture_output=True)
    refused = {(int(a), int(b)) for a, b in re.findall(rb"probe_(\d+)_(\d+)/", said.stdout)}
    for number, (package, (opening, *sections)) in enumerate(zip(packages, parts, strict=True)):
        kept = (text for place, text in enumerate(sections) if (number, place) not in refused)
        (package / "package.md").write_text(opening + "".join(kept))
    return len(refused)


def write_real_suite(root, tests, packages, scratch):
    """Copy whole packages, over and over if need be, until there are about that many tests."""
    packages = random.Random(1).sample(packages, len(packages))
    left = tests
    for turn, package in ((turn, one) for turn in itertools.count() for one in packages):
        if tests_in(package) > left + tests // 50:
            continue
        suite, *below = package.relative_to(scratch).parts
        folder = root.joinpath("ts", f"{suite}_{turn}", *below)
        folder.mkdir(parents=True, exist_ok=True)
        own_name = rb"\1%b/" % f"{suite}_{turn}".encode()
        for path in package.iterdir():
            if path.suffix in READ_BY_CHECK:
                data = re.sub(rb'(TE_TEST_NAME\s+")', own_name, path.read_bytes())
                (folder / path.name).write_bytes(data)
        if (left := left - tests_in(package)) <= 0:
            break
    assert once([SCENARIO, "list"], root).output.count(" implemented\n") == tests - left


def main(root, tests, *suites):
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        write_real_suite(Path(root), int(tests), imported_packages(suites, scratch), scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
