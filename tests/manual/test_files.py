"""The manual's markdown, C and settings, read by the product."""

import gzip
import json
import shutil
from pathlib import Path

from scenario import open_suite
from tests.support.manual import blocks, exchanges
from tests.support.writing import case, markdown, procedure, shell

HEAD = "# pkg: Things\n\n## one: One\n\nIt works.\n\n"


def steps_of(cli, reference="pkg/one"):
    return [
        step["text"] for step in json.loads(cli("show", reference, "--format=json").stdout)["steps"]
    ]


def test_what_is_no_step_in_the_dialect(tree, cli):
    fields, labelled, boxed = blocks("dialect", "markdown")[-3:]
    tree({"pkg/package.md": f"{HEAD}{fields}\n{labelled}"})
    assert steps_of(cli) == ["Plug in the cable."]
    tree({"pkg/package.md": f"{HEAD}Steps:\n\n{boxed}"})
    assert steps_of(cli) == ["Plug it."]


def test_texts_that_look_alike(tree, cli):
    code = 'int main(void) { TEST_STEP("Say it\u2019s done."); }'
    tree({"pkg/package.md": markdown("Say it's done."), "pkg/one.c": code})
    assert blocks("dialect", "text")[0].strip() in cli("check").output


def test_the_model_s_labels_describe_the_capability(tree, run):
    steps = [shell("true", step=text) for text in ("Lock the doors.", "Ask for the state.")]
    tree(
        {
            "car/package.md": "# car: A car\n\n" + blocks("model", "markdown")[0],
            "car/lock_state.yaml": json.dumps({"variants": [{"steps": steps}]}),
        }
    )
    result = run("--suite=nightly").result
    assert (result["capability"], result["definition"]["priority"]) == ("tc.lock-state", "high")


def test_a_c_test_may_mix_the_forms_of_a_step(tree, cli):
    tree({"usecases/link.c": blocks("c-tests", "c")[1] + "}\n"})
    assert cli("import").exit_code == 0
    assert steps_of(cli, "usecases/link") == [
        "Plug the cable.",
        "Set the link up.",
        "Send a frame.",
    ]
    assert "   1. Wait for the carrier.\n" in Path("usecases/package.md").read_text()


def test_sync_leaves_the_marks_that_are_shown(tree, cli):
    body = 'with t.step("Check that it is locked."):\n    t.shell("lock status")'
    code = 'int\nmain(void)\n{\n    TEST_STEP("Check that it is locked.");\n    check();\n}\n'
    folder = tree(procedure(body, steps=["Measure the battery."]) | {"pkg/one.c": code})
    statuses = [
        cli(*line.partition("#")[0].split()[1:]).exit_code
        for line in blocks("sync", "sh")[0].splitlines()
    ]
    assert statuses[1:] == [0, 1]
    for language, name in [("python", "one.py"), ("c", "one.c")]:
        synced = (folder / "pkg" / name).read_text()
        assert all(line in synced for line in blocks("sync", language)[0].splitlines())


def test_the_settings_shape_a_stub(tree, cli):
    document = markdown("Go.", notes="Parameters:\n\n- `iut_addr`: Where to send")
    tree({"scenario.toml": blocks("settings", "toml")[0], "ts/pkg/package.md": document})
    stub = cli("generate", "pkg/one", "--stdout").stdout
    for words in ("Apache-2.0", '#include "suite_test.h"', "<poll.h>", "TEST_GET_ADDR_NO_PORT"):
        assert words in stub


def test_the_benches_are_read(tree, cli):
    folder = tree(
        {"scenario.toml": "\n".join(blocks("benches", "toml")), "a.yaml": case(shell("true"))}
    )
    assert list(open_suite(folder).settings.bench) == ["rig1", "rig2"]


def test_a_log_of_te_is_ingested_as_shown(tree, cli):
    logs = Path(__file__).parents[1] / "evidence/logs/endings"
    shutil.copytree(logs / "ts", tree({"scenario.toml": ""}), dirs_exist_ok=True)
    tree({"log.xml": gzip.decompress((logs / "log.xml.gz").read_bytes())})
    session, reason, _ = blocks("te-results", "text")
    command, shown = exchanges(session)[-1]
    assert cli(*command.split()[1:]).stdout.endswith(shown)
    assert reason.strip() in cli("report", "--format=json").stdout
