import os
import subprocess
import sys

PROGRAM = "from scenario.reports.junit import as_junit; print(as_junit('<a>', []))"


def test_kept_or_damaged_templates_render_the_same(tmp_path):
    environment = {
        **os.environ,
        "PYTHONPYCACHEPREFIX": str(tmp_path),
        "PYTHONDONTWRITEBYTECODE": "",
    }

    def rendered():
        return subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment)

    first = rendered()
    (kept,) = tmp_path.rglob("template-*")
    whole = kept.read_bytes()
    assert b"&lt;a&gt;" in first
    assert rendered() == first
    kept.write_bytes(whole[:100])
    assert rendered() == first
    assert len(kept.read_bytes()) == len(whole)
