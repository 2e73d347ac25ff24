from pathlib import Path

import pytest

from scenario.languages.c import LANGUAGE as c
from scenario.languages.interface import Source

A, B = 'TEST_STEP("a");', 'TEST_STEP("b");'


def main(body):
    return f"int main(void)\n{{\n{body}\n}}\n"


def read(code):
    return c.read(Source(Path("foo.c"), code.encode("latin-1"), Path()), None)


STEPS = {
    "comments": (main(f"/* {B} */ // {B}\n{A}"), "1a"),
    "a line comment that goes on": (main(f"// x \\\n{B}\n{A}"), "1a"),
    "strings and characters": (main(f"f(\"TEST_STEP(\\\"b\\\") /*\", '\"', '\\''); {A}"), "1a"),
    "a comment in another encoding": (main(f"/* J\xfcrgen */ {A}"), "1a"),
    "if 0": (main(f"#if 0\n{B} don't\n#if 1\n{B}\n#endif\n#else\n{A}\n#endif"), "1a"),
    "if 0, spelt otherwise": (
        main(f" # if (0) /* off */\n{B}\n#elif 0 && X\n{B}\n#endif\n{A}"),
        "1a",
    ),
    "the else of if 1": (main(f"#if 1\n{A}\n#elif X\n{B}\n#else\n{B}\n#endif"), "1a"),
    "every other branch": (main(f"#ifndef X\n{A}\n#else\n{B}\n#endif"), "1a 1b"),
    "a condition that only starts with 0": (main(f"#if 0 || X\n{A}\n#endif"), "1a"),
    "branches that open one block": (
        main(f"#if X\nif (x) {{\n#else\nif (y) {{\n#endif\n{A} }} {B}"),
        "1a 1b",
    ),
    "joined literals": (main('TEST_STEP (\n"a" /* , */ "\\t"\n " b\\n");'), "1a b"),
    "escapes": (main(r'TEST_STEP("\101\x42\"\\\?\302\265\u00b5");'), '1AB"\\?\xb5\xb5'),
    "line splices": (main('TEST_\\\nSTEP("a\\\nb" \\\n"c");'), "1abc"),
    "formats": (main('TEST_STEP("%d%% of %s", n, f(a, ")"));'), "1%d% of %s"),
    "the stack": (
        main(
            f'{A} TEST_STEP_PUSH("b"); TEST_STEP_PUSH("c"); TEST_STEP_NEXT("d"); TEST_STEP_POP("");'
            'TEST_STEP_NEXT("e"); TEST_STEP_POP("f"); TEST_STEP_RESET(); TEST_STEP_PUSH("g");'
        ),
        "1a 2b 3c 3d 2e 2f 1g",
    ),
    "no steps": (main(f'TEST_STEP_PUSH_INFO("b"); TEST_STEP(" "); MY_TEST_STEP("b"); {A}'), "1a"),
    "at most one deeper": (
        main('TEST_SUBSTEP("a"); TEST_STEP_PUSH(""); TEST_STEP_PUSH("b");'),
        "1a 2b",
    ),
    "a helper after main": (main(f"f(); {B} f();") + f"void f(void) {{ {A} f(); }}", "1a 1b"),
    "a helper in a table": (
        f"void f() {{ {B} }} op t[] = {{ f }};" + main(f"{A} t[0]();"),
        "1a 1b",
    ),
    "a helper in a macro": (f"void f() {{ {B} }}\n#define GO f()\n" + main(f"{A} GO;"), "1a 1b"),
    "attributes": (
        f"X(y)\nvoid __attribute__((a(1))) f(g (*h)(int)) {{ {B} }}" + main(A + "f();"),
        "1a 1b",
    ),
    "C linkage": (
        '#ifdef __cplusplus\nextern "C" {\n#endif\n' + main(A) + "#ifdef __cplusplus\n}\n#endif",
        "1a",
    ),
    "an old-style main": (f"main(c, v) int c; char **v; {{ {A} }}", "1a"),
    "Windows line ends and a BOM": ("\xef\xbb\xbf#if 0\r\n{\r\n#endif\r\n" + main(A), "1a"),
    "old Mac line ends": (main(f"// x\r{A}\r#if 0\r{B}\r#endif"), "1a"),
    "a list before macros": ("/** @page p\n * -# b\n */" + main(A), "1b 1a"),
    "a list after a commented macro": ("/** @page p\n * -# b\n */" + main(f"/* {A} */"), "1b"),
}
FAULTS = {
    "a variable": (main("TEST_STEP(text);"), "step-unreadable", 3),
    "a macro in the text": (main('TEST_STEP("a" NAME);'), "step-unreadable", 3),
    "in a define": (f"#define S \\\n {B}\n" + main(A), "step-unreadable", 2),
    "an alias": ("#define S TEST_STEP\n" + main(A), "step-unreadable", 1),
    "as an argument": (main("EACH(TEST_STEP);"), "step-unreadable", 3),
    "not UTF-8": (main('TEST_STEP("5 \xb5s");'), "step-unreadable", 3),
    "a lone percent": (main('TEST_STEP("100%");'), "step-format", 3),
    "a helper named only in a string": (
        f"void f() {{ {B} }}\n" + main('g("f");'),
        "step-unreached",
        1,
    ),
    "no main": (f"void f() {{ {B} }}", "step-unreached", 1),
    "a brace too many": (main(A + "{") + f"void f() {{ {B} }}", "unreadable", 1),
}


@pytest.mark.parametrize(("code", "steps"), STEPS.values(), ids=STEPS)
def test_steps(code, steps):
    implementation = read(code)
    assert implementation.findings == ()
    assert " ".join(f"{row.depth}{row.text}" for row in implementation.outlines[0].rows) == steps


@pytest.mark.parametrize(("code", "rule", "line"), FAULTS.values(), ids=FAULTS)
def test_faults(code, rule, line):
    assert [(finding.rule, finding.line) for finding in read(code).findings] == [(rule, line)]


def test_only_a_live_marker_makes_a_stub():
    assert read(main('TEST_SKIP("Not implemented");')).unfinished
    assert not read(main('/* TEST_SKIP("Not implemented"); */')).unfinished
