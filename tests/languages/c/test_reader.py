from pathlib import Path

import pytest

from scenario.core.findings import Refusal
from scenario.languages.c import LANGUAGE as c
from scenario.languages.c import file
from scenario.languages.c.lexer import lex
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
    # TE's own Tester logged these depths for these calls.
    "the stack as TE logs it": (
        main(
            'TEST_STEP("a"); TEST_STEP_PUSH("b"); TEST_STEP_PUSH("c"); TEST_STEP_NEXT("d");'
            'TEST_STEP_POP("e"); TEST_STEP_NEXT("f"); TEST_STEP_PUSH("g"); TEST_STEP_POP("");'
            'TEST_STEP_POP("h"); TEST_STEP_NEXT("i"); TEST_STEP_PUSH_INFO("no step");'
            'TEST_STEP_NEXT("j"); TEST_STEP_POP_INFO(""); TEST_SUBSTEP("k"); TEST_STEP_RESET();'
            'TEST_STEP_PUSH("l"); TEST_STEP_PUSH("m");'
        ),
        "1a 2b 3c 3d 3e 2f 3g 2h 1i 2j 2k 1l 2m",
    ),
    "sub-steps with no step above": (
        main(f'TEST_SUBSTEP("c"); TEST_SUBSTEP("d"); {A}'),
        "1c 1d 1a",
    ),
    "comment steps": (main("/*- a */ f(); /*-- b\n * c */ /*--- d*/ /*- e */"), "1a 2b c 3d 1e"),
    "comments among macros": (main(f'{A} /*-- b */ /*- c */ TEST_SUBSTEP("d");'), "1a 2b 1c 2d"),
    "a list in a comment step": (
        main("    /*- a:\n     *  - b\n     *    - c\n     *\n     *  A note. */\n    /*- d */"),
        "1a: 2b 3c 1d",
    ),
    "a comment step that opens below": (main("/*-\n * a\n */"), "1a"),
    "list items in the code": (main("/** -# a */ f();\n/**\n * -# b\n * -# c\n */"), "1a 1b 1c"),
    "a comment step in a helper": (
        "void f() { /*- b */ }" + main(f"{A} f(); /*- c */"),
        "1a 1b 1c",
    ),
    "comment steps in no function": ("/*- c */\n" + main(A) + "/*- d */", "1c 1a 1d"),
    "rulers, licences and hints": (
        "/*-\n * Copyright\n */\n/*- Helpers -*/\n/** -# of a helper */ void f();"
        + main(f"/*------ b ------*/ /*-fallthrough*/ f(/*-1*/ 0); /*- */ {A}").replace(
            "int main", "/** @page p */ int main"
        ),
        "1a",
    ),
    "dashes that are in no comment": (
        main(f'f("/*- b */"); // /*- b */\n#if 0\n/*- b */\n#endif\n/* /*- b */ {A}'),
        "1a",
    ),
    "a header of slashes": ("/// @page p\n///\n/// -# a\n///    -# b\n" + main(""), "1a 2b"),
    "a header of slashes, with CRLF": (
        "//! \\page p\r\n//! -# a\r\n//!    b\r\n" + main(""),
        "1a b",
    ),
    "a plain comment is no header": ("// @page p\n// -# b\n" + main(A), "1a"),
    "a header with no margin": (
        "/*! \\page p\n\\par Scenario:\n-# a\n-# b\n*/" + main(""),
        "1a 1b",
    ),
    "a header that is switched off": ("#if 0\n/** @page p\n * -# b\n */\n#endif\n" + main(A), "1a"),
    "a numbered scenario": (
        "/** @page p\n * @par Scenario:\n * 1. a\n * 2. b\n */" + main(""),
        "1a 1b",
    ),
    "a table that is left open": (
        "/** @page p\n * -# a\n * @table_start\n * @row_start\n * -# b\n */" + main(""),
        "1a 1b",
    ),
    "an item that only breaks a line": ("/** @page p\n * -# a\n * -# \\n\n */" + main(""), "1a"),
    "an old-style helper": (
        f"static int\nf(a, b)\n  int a;\n  char *b[];\n{{ {B} }}\n"
        f"main(argc, argv, envp) int argc; char **argv, **envp; {{ {A} f(1, 2); }}",
        "1a 1b",
    ),
    "a prototype in a macro": (f"int main __P((int argc, char **argv)) {{ {A} }}", "1a"),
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


UNREACHED = {
    "right after it": "TEST_SUCCESS; {}",
    "further down": "TEST_SUCCESS; f(); if (x) {{ {} }}",
    "in the same branch": "if (x) {{ TEST_SUCCESS; {} }}",
    "after a bare block": "{{ f(); TEST_SUCCESS; }} {}",
    "after do-while": "do {{ TEST_SUCCESS; }} while (0); {}",
    "after both branches": "if (x) TEST_SUCCESS; else if (y) {{ TEST_SUCCESS; }} else return 0; {}",
    "after if (1)": "if (1) TEST_SUCCESS; {}",
    "after #if 1": "\n#if 1\nTEST_SUCCESS;\n#endif\n{}",
    "in the same #ifdef": "\n#ifdef X\nTEST_SUCCESS; {}\n#endif\n",
    "after a return": "return 0; {}",
    "jumped over": "goto cleanup; {} cleanup: f();",
    "after a helper that succeeds": "finish(); {}",
    "after a macro that succeeds": "DONE(x); {}",
    "after exit()": "exit(0); {}",
    "under if (0)": "if (0) {{ f(); {} }}",
    "before the label": "TEST_SUCCESS; x = y ? z : 0; {} cleanup: f();",
    "in a test that is switched off": 'TEST_SKIP("Not now"); {}',
    "after a failure": 'TEST_FAIL("x"); {}',
    "after a verdict in both branches": 'if (x) TEST_VERDICT("x"); else {{ TEST_STOP; }} {}',
    "after abort()": "abort(); {}",
    "under while (0)": "while (0) {{ {} }}",
    "under for (;0;)": "for (i = 0; 0; i++) {{ {} }}",
    "under a false conjunction": "if (x && !(1 || y)) {{ {} }}",
    "in the else of if (1)": "if (1) f(); else {{ {} }}",
    "after a break": "for (;;) {{ break; {} }}",
    "after a continue": "while (x) {{ continue; {} }}",
    "after an endless loop": "for (;;) {{ switch (x) {{ case 1: break; }} }} {}",
    "before the first case": "switch (x) {{ {} f(); case 1: f(); }}",
    "after a switch that always leaves": "switch (x) {{ case 1: default: TEST_STOP; }} {}",
    "after a helper that always fails": "fail(); {}",
}
REACHED = {
    "in the else of if (0)": "if (0) f(); else {{ {} }}",
    "after a label under if (0)": "if (0) {{ f(); again: f(); {} }}",
    "after a macro that may succeed": "DONE_IF(x); {}",
    "after a variable named exit": "exit = 1; {}",
    "after a label": "TEST_SUCCESS; cleanup: {}",
    "after a later label": "TEST_SUCCESS; f(); again: f(); {}",
    "after a label in a block": "{{ TEST_SUCCESS; again: f(); }} {}",
    "after a condition": "if (x) TEST_SUCCESS; if (y) {{ f(); TEST_SUCCESS; }} {}",
    "after an else": "if (x) f(); else TEST_SUCCESS; {}",
    "after a loop": "while (x) {{ TEST_SUCCESS; }} FOREACH(x) TEST_SUCCESS; {}",
    "after a loop that a break ends": "do {{ if (x) break; TEST_SUCCESS; }} while (0); {}",
    "in the next case": "switch (x) {{ case 1: TEST_SUCCESS; default: {} }}",
    "after #ifdef": "\n#ifdef X\nTEST_SUCCESS;\n#endif\n{}",
    "in its #else": "\n#ifdef X\nTEST_SUCCESS;\n#else\n{}\n#endif\n",
    "after a macro's argument": "ON_ERROR(f(); TEST_SUCCESS;); {}",
    "after a helper that may succeed": "may_finish(); {}",
    "after a stub's marker": 'TEST_SKIP("Not implemented"); {}',
    "after a switch with no default": "switch (x) {{ case 1: TEST_STOP; }} {}",
    "after a loop that TE's macro ends": "while (1) {{ INFINITE_LOOP_BREAK; }} {}",
    "after a helper that catches its failure": "survive(); {}",
    "under a condition with a comma": "if (0 && x, y) {{ {} }}",
    "under a condition with a character": "if ('a') {{ {} }}",
    "under an #ifdef's condition": "\n#ifdef X\nif (0)\n#endif\n{{ {} }}",
    "after an #ifdef's branch": "if (x)\n#ifdef X\nf();\n#endif\nTEST_SUCCESS; {}",
    "after a labelled branch": "if (x) again: TEST_SUCCESS; {}",
    "after a macro with a block": "FOREVER {{ break; }} f(); {}",
    "after the guard of sync": "return 1; /* TODO(scenario): delete this line. */ {}",
}
FINISHING = "void finish() { f(); TEST_SUCCESS; }\nvoid may_finish() { if (x) TEST_SUCCESS; }\n"
FINISHING += "int fail() { TEST_STOP; return 0; }\n#define FOREVER for (;;)\n"
FINISHING += "void survive() { TAPI_ON_JMP_DO_SAFE_VOID; TEST_STOP; }\n"
FINISHING += "#define DONE(x) do { f(x); TEST_SUCCESS; } while (0)\n"
FINISHING += "#define DONE_IF(x) do { if (x) TEST_SUCCESS; } while (0)\n"


@pytest.mark.parametrize("step", [B, "/*- b */ f();", "helper();"])
@pytest.mark.parametrize("name", [*UNREACHED, *REACHED])
def test_a_step_after_an_unconditional_end_is_unreached(name, step):
    helper = f"void helper() {{ {B} }}\n" * step.startswith("helper")
    findings = read(
        FINISHING + helper + main(A + (UNREACHED | REACHED)[name].format(step))
    ).findings
    assert [finding.message for finding in findings] == ['main() never reaches the step "b"'] * (
        name in UNREACHED
    )


def test_a_step_above_its_case_label_counts_with_a_warning():
    implementation = read(main(f"switch (x) {{ case 0: break; {B} case 1: f(); }} {A}"))
    assert [row.text for row in implementation.outlines[0].rows] == ["b", "a"]
    assert [(one.rule, one.severity) for one in implementation.findings] == [
        ("step-unreached", "warning")
    ]


def test_a_helper_is_reached_by_a_later_call_if_the_first_is_dead():
    code = f"void f() {{ {B} }}" + main(f"goto next; f(); next: {A} f();")
    assert [row.text for row in read(code).outlines[0].rows] == ["a", "b"]


CERTAIN = {
    "{}": True,
    "do {{ {{ {} }} }} while (0);": True,
    'if (x) TEST_FAIL("x"); {}': True,
    "if (x) TEST_SUCCESS; cleanup: {}": True,
    "{} TEST_SUCCESS;": True,
    "if (x) {}": False,
    "while (x) {{ {} }}": False,
    "for (;;) {{ {} if (x) break; }}": True,
    "for (;;) {{ if (x) break; {} }}": False,
    "if (x) exit(0); cleanup: {}": False,
    "if (x)\n#ifdef X\nf();\n#endif\nagain: {}": False,
    "FOREACH(x) {{ if (x) break; }} {}": True,
    "if (x) goto exit; f(); exit: {}": True,
    "switch (x) {{ default: {} }}": False,
    "do {{ if (x) break; {} }} while (0);": False,
    "\n#ifdef X\n{}\n#endif\n": False,
    "if (x) TEST_SUCCESS; {}": False,
    "if (x) goto out; {} out: f();": False,
    "may_finish(); {}": False,
    "\n#define LEAVE may_finish()\nLEAVE; {}": False,
}


@pytest.mark.parametrize("step", [B, "helper();"])
@pytest.mark.parametrize(("body", "certain"), CERTAIN.items())
def test_which_steps_every_pass_logs(body, certain, step):
    helper = f"void helper() {{ {B} }}\n" * step.startswith("helper")
    code = FINISHING + helper + main("/*- never logged */" + body.format(step))
    logged = c.logged_steps(Source(Path("foo.c"), code.encode(), Path()))
    assert [(step.row.text, step.certain) for step in logged] == [("b", certain)]


@pytest.mark.parametrize("use", ["x && helper();", "later(helper);"])
def test_a_helper_that_is_not_plainly_called_is_not_certain(use):
    code = f"void helper() {{ {B} }}" + main(use)
    (step,) = c.logged_steps(Source(Path("foo.c"), code.encode(), Path()))
    assert not step.certain


def test_steps_that_nest_without_end_are_refused():
    with pytest.raises(Refusal, match="nested over 32 deep"):
        read(main('TEST_STEP_PUSH("b");' * 1500))


def test_a_long_chain_of_helpers_is_followed():
    helpers = "".join(f"void f{n}() {{ f{n + 1}(); }}\n" for n in range(1500))
    implementation = read(helpers + f"void f1500() {{ {B} f0(); }}" + main(f"f0(); {A}"))
    assert [row.text for row in implementation.outlines[0].rows] == ["b", "a"]


def test_only_a_live_marker_makes_a_stub():
    assert read(main('TEST_SKIP("Not implemented");')).unfinished
    assert not read(main('/* TEST_SKIP("Not implemented"); */')).unfinished


def test_what_is_asked_of_one_file_in_a_row_lexes_it_once(monkeypatch):
    lexed = []
    monkeypatch.setattr(file, "lex", lambda data, path: lexed.append(data) or lex(data, path))
    first, second = (
        Source(Path("once.c"), b'int main() { TEST_STEP("%s"); }' % text, Path())
        for text in (b"One", b"Two")
    )
    for source, text in ((first, "One"), (second, "Two")):
        outlines = c.read(source, None).outlines
        c.code_of(source, None, outlines)
        assert [step.row.text for step in c.logged_steps(source)] == [text]
    assert lexed == [first.data, second.data]
