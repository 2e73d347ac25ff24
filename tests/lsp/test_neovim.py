import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.samples import markdown

MANUAL = Path(__file__).parents[2] / "docs/editor.md"
CODE = 'int main(void)\n{\n    TEST_STEP("Open.");\n    /* 🔌 */ TEST_STEP("Close 🔌 é.");\n}\n'


def test_from_a_finding_to_its_fix(tree, need, cli, tmp_path_factory):
    """Neovim 0.11 and later are set up with the manual's own lines."""
    (lines,) = re.findall(r"(?s)```lua\n(.*?)```", MANUAL.read_text("utf-8"))
    page = markdown([(1, "Open."), (1, "Close 🔌 é.")])
    tree({"ts/pkg/package.md": page, "ts/pkg/foo.c": CODE, "manual.lua": lines})
    home = str(tmp_path_factory.mktemp("neovim"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "XDG_STATE_HOME": home, "XDG_DATA_HOME": home}
    script = Path(__file__).with_name("pass.lua")
    command = [need("nvim"), "--headless", "--clean", "-n", "-c", f"luafile {script}"]
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=300
    )
    assert done.stdout.decode().splitlines() == [
        "step-changed Lock 🔌 é.",
        'TEST_STEP("Lock 🔌 é.");',
    ]
    assert done.returncode == 0
    assert "TODO" not in Path("ts/pkg/bar.c").read_text("utf-8")
    assert cli("check").exit_code == 0
