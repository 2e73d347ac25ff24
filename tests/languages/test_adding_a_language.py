"""The manual's recipe, carried out on a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.samples import markdown

REPOSITORY = Path(__file__).parents[2]


def test_the_recipe_gives_a_working_language(tree):
    page = (REPOSITORY / "docs/adding-a-language.md").read_text("utf-8")
    module, row = re.findall(r"(?s)```python\n(.*?)```", page)
    top = tree({"tool/scenario/languages/sh.py": module})
    for source, copy in [("scenario", "scenario"), ("templates", "scenario/templates")]:
        shutil.copytree(REPOSITORY / source, top / "tool" / copy, dirs_exist_ok=True)
    table = top / "tool/scenario/languages/__init__.py"
    table.write_text(re.sub(r"(?m)^LANGUAGES\b.*\{\n", lambda m: m[0] + row, table.read_text()))

    def scenario(call):
        command = [sys.executable, "-m", "scenario", *call.split(), "-t", "ts"]
        environment = {**os.environ, "PYTHONPATH": "tool", "PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        return done.stdout + done.stderr

    def describe(*rows):
        tree({"ts/pkg/package.md": "---\nlanguage: sh\n---\n" + markdown(rows)})

    describe((1, "Open."), (2, "Wait."), (1, "Close."))
    assert scenario("generate pkg") == "ts/pkg/foo.sh\n"
    assert scenario("generate pkg/foo --lang python") == "ts/pkg/foo.py\n"
    os.remove("ts/pkg/foo.py")
    assert scenario("check --strict") == "ok: 1 test checked, 0 pending, 1 stub\n"

    describe((1, "Open it."), (1, "Close."), (1, "Leave."))
    rules = r"(?m)^\S+ (step-\w+):"
    assert re.findall(rules, scenario("check")) == ["step-changed", "step-extra", "step-missing"]
    scenario("sync")
    assert re.findall(rules, scenario("check")) == ["step-reworded", "step-dropped", "step-added"]

    tree({"ts/pkg/foo.sh": "step 1 'Knock.'\n"})
    scenario("sync --to-markdown")
    assert Path("ts/pkg/package.md").read_text().endswith("- Knock.\n")
