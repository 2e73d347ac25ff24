"""Finding the suite's modules that a procedure imports, against Python's own importer."""

import random
import subprocess
import sys

import pytest

from scenario import open_suite
from scenario.languages import language_of
from scenario.suite.selection import load_tests
from tests.support.writing import procedure

MODULES = ["rig.py", "lab/__init__.py", "lab/probe.py", "bare/tool.py", "time/notes.py", "idle.py"]
IMPORTS = [
    "import rig",
    "import lab",
    "import lab.probe",
    "from lab import probe",
    "from bare import tool",
    "import time",
    "from os import path",
]
LOADED = """import pathlib, runpy, sys
runpy.run_path("pkg/one.py")
files = (pathlib.Path(getattr(m, "__file__", None) or "/") for m in sys.modules.values())
print(*(file for file in files if file.is_relative_to(pathlib.Path.cwd())), sep="\\n")
"""


def needs(root):
    suite = open_suite(root)
    found = language_of(".py").needs(suite.source(root / "pkg/one.py"))
    return [(need.what, need.path.relative_to(root).as_posix()) for need in found]


@pytest.mark.parametrize("seed", range(5))
def test_a_program_has_the_files_that_python_loads(seed, tree):
    rng = random.Random(seed)
    files = dict.fromkeys(MODULES, "") | {"rig.py": rng.choice(IMPORTS[1:])}
    root = tree(files | procedure("pass", "\n".join(rng.sample(IMPORTS, 3))))
    said = subprocess.check_output([sys.executable, "-B", "-c", LOADED], text=True)
    (test,) = load_tests(open_suite(root))
    program = test.variants[0].body
    assert set(map(str, program.sources.keys() - {program.path})) == set(said.split())


def test_a_folder_with_the_name_of_a_standard_module_is_not_needed(tree):
    root = tree(
        {"pkg/time/notes.txt": "", "pkg/rig.py": ""} | procedure("pass", "import time, rig")
    )
    assert needs(root) == [("module rig", "pkg/rig.py")]


def test_a_relative_import_needs_the_module_that_its_dots_lead_to(tree):
    files = dict.fromkeys(["rig.py", "pkg/rig.py", "pkg/lab/probe.py"], "")
    root = tree(files | procedure("pass", "from .. import rig\nfrom .lab.probe import X"))
    assert needs(root) == [("module rig", "rig.py"), ("module lab", "pkg/lab")]
