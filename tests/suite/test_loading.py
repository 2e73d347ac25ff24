"""The one Test that every verb gets, and what loading it costs."""

import gc
import pickle
import random

import pytest

from scenario import check, open_suite
from scenario.core.files import noting
from scenario.spec.model import flatten
from scenario.suite.selection import load_tests, select
from tests.support.writing import case, markdown, procedure, shell

SETUP = """from scenario import setup, teardown
@setup
def first(t): ...
@setup
def second(t): ...
"""


def only_test(root):
    (test,) = select(open_suite(root)).tests
    return test


def steps_of(test):
    return [(row.depth, row.text) for row in flatten(test.effective_spec.steps)]


def test_a_procedure_is_read_when_it_is_first_needed_and_only_then(tree):
    root = tree(procedure("t.shell('true')"))
    with noting() as selecting:
        test = only_test(root)
    with noting() as first:
        assert len(test.variants) == 1
    with noting() as later:
        assert (test.capability.id, test.matrix, test.targets) == ("pkg/one", {}, ())
    question = f"read {root}/pkg/one.py"
    assert [question in inputs for inputs in (selecting, first, later)] == [False, True, False]


def test_loading_one_by_one_gives_what_loading_all_at_once_does(tree):
    files = {"pkg/two.yaml": case(shell("true")), "pkg/bad.yaml": "id: bad\nvariants: 7"}
    suite = open_suite(tree(procedure("pass") | files | {"package.py": SETUP}))
    lazy, loaded = (
        [(test.capability, test.variants, test.setups, test.error) for test in tests]
        for tests in (select(suite).tests, load_tests(suite))
    )
    assert len(lazy) == 3
    assert lazy == loaded == pickle.loads(pickle.dumps(loaded))


def test_the_functions_of_a_setup_are_a_tuple(tree):
    (package,) = only_test(tree(procedure("pass") | {"pkg/package.py": SETUP})).setups
    assert (package.setup.functions, package.setup.id) == (("first", "second"), "first second")
    assert package.teardown.functions == ()


def test_the_matrix_has_the_markdown_s_values_and_then_the_case_file_s(tree):
    listed = "Parameters:\n\n- `N`: How many\n  - `2`\n  - `1`\n- `FREE`: Any"
    code = case(shell("echo $N $M", step="Do it."), matrix={"N": ["1", "3"], "M": ["a"]})
    test = only_test(
        tree({"pkg/package.md": markdown("Do it.", notes=listed), "pkg/one.yaml": code})
    )
    assert test.matrix == {"N": ("2", "1", "3"), "M": ("a",)}
    assert test.markdown_matrix == {"N": ("2", "1")}


def test_the_spec_of_a_lone_case_file_shows_no_default_value(tree):
    code = case(shell("echo $PIN $N"), parameters={"PIN": "1234"}, matrix={"N": ["1", "2"]})
    spec = only_test(tree({"a.yaml": code})).effective_spec
    values = {one.name: [value.text for value in one.values] for one in spec.parameters}
    assert (spec.summary, values) == ("A case", {"PIN": [], "N": ["1", "2"]})


@pytest.mark.parametrize("seed", range(20))
def test_the_spec_of_a_lone_case_file_has_each_step_as_often_as_any_variant(seed, tree):
    rng = random.Random(seed)
    lists = [rng.choices("ABCD", k=rng.randint(1, 6)) for _ in range(3)]
    variants = [
        {"id": f"v{n}", "oem": f"o{n}", "steps": [shell("true", step=text) for text in texts]}
        for n, texts in enumerate(lists)
    ]
    merged = [text for _, text in steps_of(only_test(tree({"a.yaml": case(variants=variants)})))]
    assert merged[: len(lists[0])] == lists[0]
    assert [merged.count(t) for t in "ABCD"] == [max(one.count(t) for one in lists) for t in "ABCD"]


def test_a_later_variant_s_sub_step_goes_under_its_parent(tree):
    one = [shell("true", step=["Open.", "Knock."]), shell("true", step="Close.")]
    other = [shell("true", step=["Open.", "Ring."])]
    variants = [{"id": "a", "steps": one}, {"id": "b", "oem": "b", "steps": other}]
    test = only_test(tree({"a.yaml": case(variants=variants)}))
    assert steps_of(test) == [(1, "Open."), (2, "Knock."), (2, "Ring."), (1, "Close.")]


@pytest.mark.parametrize("work", [load_tests, lambda suite: check(suite, use_cache=False)])
def test_no_page_or_syntax_tree_waits_for_the_garbage_collector(work, tree):
    """The program collects seldom, so a reference cycle for each test costs time and memory."""
    in_c = 'int main(void) { TEST_STEP("Do it."); }'
    files = procedure("t.shell('true')") | {"pkg/one.c": in_c, "two.yaml": case(shell("true"))}
    suite = open_suite(tree(files))
    work(suite)  # imports leave some garbage
    gc.collect()
    gc.disable()
    try:
        work(suite)
        assert gc.collect() == 0
    finally:
        gc.enable()
