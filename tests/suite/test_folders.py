import pytest

from scenario import check, open_suite
from tests.support.samples import markdown

DRIFTED = 'int main(void) { TEST_STEP("Shut."); }'
CASE = "id: {0}\ntitle: T\nvariants: [{{steps: [{{command: close_serial}}]}}]"
MARKS = ["CMakeCache.txt", "meson-info/intro.json", "pyvenv.cfg", "conda-meta/history"]


def package(folder, name=None, test="foo"):
    text = markdown([(1, "Open.")]).replace("pkg", name or folder.rpartition("/")[2])
    return {f"{folder}/package.md": text.replace("foo", test), f"{folder}/{test}.c": DRIFTED}


def checked(root):
    return [test.reference for test in check(open_suite(root)).tests]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("folder", ["b", "b/inner", "b/deep/er", "b/lib"])
def test_a_package_in_a_build_is_checked(tree, mark, folder):
    root = tree({**package("a"), **package(folder), f"b/{mark}": ""})
    assert checked(root) == ["a/foo", f"{folder}/foo"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("copy", ["out", "out/a", "out/ts/a", "out/lib/python3/a"])
def test_a_copy_in_a_build_stays_quiet_even_if_out_of_date(tree, mark, copy):
    files = package("a") | package(copy, "a") | {f"out/{mark}": ""}
    files["a/package.md"] += "\n## bar: New\n\nCheck.\n\nSteps:\n\n1. Go.\n"
    assert checked(tree(files)) == ["a/foo", "a/bar"]


def test_namesakes_are_no_copies(tree):
    twins = package("v4/basic") | package("v6/basic") | {"v6/basic/CMakeCache.txt": ""}
    assert checked(tree(twins)) == ["v4/basic/foo", "v6/basic/foo"]
    assert checked(tree(package("build/basic", test="bar")))[0] == "build/basic/bar"


def test_case_files_and_undescribed_tests_in_a_build(tree):
    files = {"a/one.yaml": CASE.format("one"), "b/two.yaml": CASE.format("two")}
    files |= {f"build/{name}": text for name, text in files.items()}
    files |= {"c/package.xml": "<package/>", "c/old.c": DRIFTED, "build/log.yaml": "id: 7"}
    root = tree(files | {"b/CMakeCache.txt": "", "c/CMakeCache.txt": ""})
    assert checked(root) == ["a/one", "b/two"]
    findings = check(open_suite(root), strict=True).findings
    assert [(finding.rule, finding.test) for finding in findings] == [("undescribed", "c/old")]


@pytest.mark.parametrize("folder", ["build", "build/boot", "out", "out/boot"])
def test_a_case_file_with_another_id_is_no_copy(tree, folder):
    files = {"boot/smoke.yaml": CASE.format("a"), f"{folder}/smoke.yaml": CASE.format("b")}
    assert checked(tree(files | {"out/CMakeCache.txt": ""})) == ["boot/smoke", f"{folder}/smoke"]


@pytest.mark.parametrize("folder", ["build/boot", "out", "out/boot"])
def test_a_copy_of_a_case_file_stays_quiet_even_if_out_of_date(tree, folder):
    files = {"boot/smoke.yaml": CASE.format("a") + "\n# New.", "out/CMakeCache.txt": ""}
    assert checked(tree(files | {f"{folder}/smoke.yaml": CASE.format("a")})) == ["boot/smoke"]


def test_a_folder_that_is_only_named_build_is_a_copy_only_if_exact(tree):
    root = tree({"boot/smoke.yaml": CASE.format("a"), "build/smoke.yaml": CASE.format("a")})
    assert checked(root) == ["boot/smoke"]
    tree({"build/smoke.yaml": CASE.format("a").replace("T", "Another")})
    assert [finding.rule for finding in check(open_suite(root)).findings] == ["test-duplicate"]
    tree({"build/CMakeCache.txt": ""})
    assert checked(root) == ["boot/smoke"]


def test_each_linked_directory_is_checked_once(tree):
    files = package("s/a") | package("s/.shared/b") | package("far/c") | package("far/d")
    root = tree(files) / "s"
    links = {
        "0": "a",
        "b": ".shared/b",
        "c": "../far/c",
        "far": "../far",
        "up": "..",
        "loop": "loop",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert checked(root) == ["a/foo", "b/foo", "c/foo", "far/d/foo"]
