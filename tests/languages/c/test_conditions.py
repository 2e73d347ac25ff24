import random
from pathlib import Path

import pytest

from scenario.languages.c.lexer import lex
from scenario.languages.c.syntax import Definitions, body_at
from tests.support.samples import markdown

STEP = 'TEST_STEP("Send.");'
TRUE = [
    ("Only if `up`.", f"if (up) {{ {STEP} }}"),
    ("Only if `up`.", f"if (up == TRUE && n > 1) {{ for (;;) {STEP} }}"),
    ("Only if `n>1`.", f"if (n > 1 /* why */) {STEP}"),
    ("Unless `up`.", f"if (!up) {STEP}"),
    ("Unless `mode == FAST`.", f"if (mode != FAST) {STEP}"),
    ("Only if `up`.", f"{STEP} if (up) send();"),
    ("Only if `up`.", f"if (!up) {{ RING(); TEST_SUCCESS; }} {STEP}"),
    ("Only if `up`.", "if (up)\n/*- Send. */\nsend();"),
    ("When `n` is `1` or `2`.", f"switch (n) {{ case 0: f(); case 1: case 2: f(); {STEP} }}"),
    ("Only if `up`, in the loop `while (n--)`.", f"if (up) while (n--) {STEP}"),
    ("In the loop `while (TRUE)`, only if `up`.", f"while (TRUE) if (up) {STEP}"),
    ("Only if `up` is wanted.", STEP),
    ("Only if `up`.", f'{STEP} TEST_SKIP("Not implemented");'),
]
STALE = [
    ("Only if `up`.", STEP, "the step under no condition"),
    ("Only if `up`.", f"if (!up) {STEP}", '"Only if `!up`."'),
    ("Only if `up`.", f"if (up || n) {STEP}", '"Only if `up || n`."'),
    ("Only if `up`.", f"if (up) f(); else {STEP}", '"Unless `up`."'),
    ("Only if `a && b`.", f"if (a) {STEP}", '"Only if `a`."'),
    ("Only if `(a || b) && c`.", f"if (a || (b && c)) {STEP}", '"Only if `a || (b && c)`."'),
    ("Only if `f(a && b)`.", f"if (f(a) && b) {STEP}", '"Only if `f(a) && b`."'),
    ("Only if `(a + b) * c`.", f"if (a + b * c) {STEP}", '"Only if `a + b * c`."'),
    ("In the loop `while (n < 3)`.", f"while (n < 4) {STEP}", '"In the loop `while (n < 4)`."'),
    ("When `n` is `1`.", f"switch (n) {{ case 2: {STEP} }}", '"When `n` is `2`."'),
    ("Only if `up`.", "if (up) { f(); } /*- Send. */ f();", "the step under no condition"),
]


@pytest.fixture
def checked(tree, cli):
    def check(note, body, *options):
        text = markdown([(1, "Send.")], lambda _: note)
        tree({"pkg/package.md": text, "pkg/foo.c": f"int main(void) {{\n{body}\n}}\n"})
        return cli("check", *options)

    return check


@pytest.mark.parametrize(("note", "body"), TRUE)
def test_a_true_note_is_left_alone(checked, note, body):
    output = checked(note, body, "--strict").output
    assert output.replace(", 1 stub", "") == "ok: 1 test checked, 0 pending\n"


@pytest.mark.parametrize(("note", "body", "now"), STALE)
def test_a_stale_note_is_reported_with_both_conditions(checked, note, body, now):
    result = checked(note, body)
    assert result.exit_code == 0
    assert f':11: condition-note: warning: this note says "{note}", but foo.c has {now}' in (
        result.output
    )
    assert checked(note, body, "--strict").exit_code == 1


@pytest.mark.parametrize(("note", "body", "now"), STALE)
def test_sync_to_markdown_mends_a_stale_note(checked, cli, note, body, now):
    checked(note, body)
    assert cli("sync", "--to-markdown").exit_code == 0
    sentence = now.strip('"') if now.startswith('"') else ""
    text = Path("pkg/package.md").read_text(encoding="utf-8")
    assert text.partition("Send.")[2].strip() == sentence
    assert cli("check", "--strict").exit_code == 0


def statement(rng, depth):
    forms = ["f(a, b);", "x = y ? 1 : 2;", "HERE();", "int v[] = {1, 2};", "ON(f(); g());"]
    if depth:
        block = "{ " + " ".join(statement(rng, depth - 1) for _ in range(rng.randint(0, 4))) + " }"
        inner = rng.choice([block, statement(rng, depth - 1)])
        heads = ["", "if (a)", "if (a) f(); else", "for (;;)", "EACH(i)", "switch (a)", "out:"]
        heads += ["while (a)", "if (a) do f(); while (b); else"]
        forms += [f"{head} {inner}" for head in heads] + [f"do {inner} while (a);"]
    return rng.choice(forms)


@pytest.mark.parametrize("seed", range(5))
def test_a_partial_parse_gives_the_paths_of_a_whole_one(seed, tmp_path):
    rng = random.Random(seed)
    for _ in range(60):
        source = f"main() {{ {' '.join(statement(rng, 3) for _ in range(5))} }}"
        code = lex(source.encode(), tmp_path)
        places = [at for at in range(len(source)) if source.startswith("HERE", at)]
        places = sorted(rng.sample(places, rng.randint(0, len(places))))
        main = Definitions(code).main
        whole, partial = (body_at(code, main.start, some) for some in (None, places))
        for place in places:
            paths = [
                [(one.kind, one.start, one.end) for one in tree.path_to(place)]
                for tree in (whole, partial)
            ]
            assert paths[0] == paths[1], source
