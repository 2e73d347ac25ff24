import os
import random
import subprocess
from pathlib import Path

import pytest

from scenario.languages.c import getters
from scenario.languages.interface import Style
from scenario.spec.model import Parameter, Spec
from tests.support.samples import HEAD, SKIPPED, any_text, markdown, random_rows, run_c

PARAMETERS = """Parameters:

- `env`: Environment */ & more
- `mtu`: MTU
- `offset`: Offset, or -1
- `enable`: Switch
- `name`: Driver /* or ??/
- `ratio`: Ratio
  - `0.5`

"""
TE_LIBRARIES = ["tapi", "tools", "asn", "confapi", "conf_oid", "rcfapi", "loggerten"]
TE_CONFIG = "".join(
    [
        "#define STDC_HEADERS 1\n",
        *(f"#define HAVE_{h}_H 1\n" for h in ("ASSERT", "SETJMP", "SIGNAL", "STDLIB", "SYS_TIME")),
        *(
            f"#define SIZEOF_{name} {size}\n"
            for name, size in (("CHAR", 1), ("SHORT", 2), ("INT", 4), ("LONG_LONG", 8))
        ),
    ]
)


def generated(seed, tree, cli, parameters=PARAMETERS):
    rng = random.Random(seed)
    rows = random_rows(rng, any_text)
    text = markdown(rows, lambda step: f"> {step}" * (len(step) % 2))
    head = HEAD.replace("Check the port.", any_text(rng)).replace("Foo test", any_text(rng) + ".")
    tree({"pkg/package.md": text.replace(HEAD, head + parameters)})
    assert cli("generate", "pkg/foo", "--author", any_text(rng)).exit_code == 0
    return rows


@pytest.mark.parametrize("seed", range(20))
def test_a_stub_logs_its_markdown_and_ends_as_skipped(seed, tree, cli, need):
    rows = generated(seed, tree, cli)
    assert run_c(need("gcc"), "pkg/foo.c") == (SKIPPED, rows)


@pytest.mark.parametrize("seed", range(150))
def test_any_tree_survives_generate_and_check(seed, tree, cli):
    generated(seed, tree, cli)
    tree({"scenario.toml": 'ignore = ["deep-nesting"]'})
    assert cli("check").output == "ok: 1 test checked, 0 pending, 1 stub\n"
    lines = Path("pkg/foo.c").read_text(encoding="utf-8").split("\n")
    assert all(len(line) <= 80 for line in lines if line.lstrip().startswith(('"', "TEST_")))


@pytest.mark.skipif("TE_BASE" not in os.environ, reason="TE_BASE names no copy of TE")
@pytest.mark.parametrize("seed", range(10))
def test_a_stub_compiles_against_the_real_headers(seed, tree, cli, need):
    lists = "- `queue_ids`: Queues\n- `words`: List of words\n- `config`: A file with settings\n\n"
    generated(seed, tree, cli, PARAMETERS + lists)
    tree({"te_config_internal.h": TE_CONFIG})
    te = Path(os.environ["TE_BASE"])
    folders = [".", te / "include", *(te / "lib" / library for library in TE_LIBRARIES)]
    flags = ["-fsyntax-only", "-Wall", "-W", "-Werror", "-D_GNU_SOURCE"]
    command = [need("gcc"), *flags, *(f"-I{folder}" for folder in folders), "pkg/foo.c"]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""


def test_the_author_is_gits_or_else_the_user(tree, cli, need, monkeypatch):
    tree({"pkg/package.md": markdown([(1, "Open.")])})
    subprocess.run([need("git"), "init", "-q"], check=True)
    subprocess.run(["git", "config", "user.name", "A Tester"], check=True)
    subprocess.run(["git", "config", "user.email", "tester@example.com"], check=True)
    assert "@author A Tester <tester@example.com>\n" in cli("generate", "pkg", "--stdout").output
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("LOGNAME", "somebody")
    assert "@author somebody\n" in cli("generate", "pkg", "--stdout").output


def test_a_failed_write_leaves_the_old_file_whole(tree, cli, monkeypatch):
    def disk_is_full(draft, target):
        raise OSError(28, "No space left on device")

    tree({"pkg/package.md": markdown([(1, "Open.")]), "pkg/foo.c": "precious"})
    monkeypatch.setattr(Path, "replace", disk_is_full)
    result = cli("generate", "pkg/foo", "--force")
    assert (result.exit_code, "No space left" in result.output) == (2, True)
    assert Path("pkg/foo.c").read_text() == "precious"
    assert sorted(os.listdir("pkg")) == ["foo.c", "foo.c.orig", "package.md"]


def test_a_far_test_teaches_its_getter_and_files_that_only_use_the_name_are_not_parsed(monkeypatch):
    parsed, read = [], getters.CFile
    monkeypatch.setattr(getters, "CFile", lambda *given: parsed.append(given) or read(*given))
    others = [b"int main() { int depth; work(depth, %d); }" % number for number in range(500)]
    teacher = b"int main() { long depth; TEST_START; TEST_GET_DEPTH(\n depth /* far */); }"
    spec = Spec("deep", "Deep", Path(), parameters=(Parameter("depth"),))
    [chosen] = getters.fetches_of(spec, Style(neighbours=(*others, teacher)))
    assert (chosen.fetch.type, chosen.fetch.statement) == ("long", "TEST_GET_DEPTH(depth);")
    assert len(parsed) < 40
