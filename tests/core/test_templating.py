import pytest

from tests.support.samples import markdown

ESCAPES = [
    "{{ cycler.__init__.__globals__.os.system('touch marker') }}",
    "{{ lipsum|attr('__globals__') }}",
    "{{ ('{0.__globals__}'|attr('format'))(lipsum) }}",
    "{{ scenario.path.with_name('marker').touch() }}",
    "{{ scenario.path.parent.joinpath('marker')['write_text']('') }}",
    "{{ [scenario.path]|map(attribute='unlink')|first()() }}",
    "{{ scenario.path.read_text() }}",
    "{% include '../scenario.toml' %}",
]
SUITE = {
    "scenario.toml": 'templates = "own"',
    "pkg/package.md": markdown([(1, "Open.")]),
    "pkg/old.c": 'int main(void) { TEST_STEP("Open."); }',
}


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize(
    ("template", "call"), [("test.md.j2", "steps pkg/old.c"), ("test.c.j2", "generate pkg/foo")]
)
def test_a_template_reaches_nothing_outside(tree, cli, template, call, escape):
    top = tree({**SUITE, f"own/{template}": f"\n{escape}"})
    before = set(top.rglob("*"))
    result = cli(*call.split())
    assert result.exit_code == 1
    assert result.output.startswith(f"own/{template}:2: template: ")
    assert set(top.rglob("*")) == before


def test_a_template_may_name_files(tree, cli):
    stub = '/* {{ scenario.path.parent.name }} */ int main(void) { TEST_STEP("Open."); }'
    tree({**SUITE, "own/test.c.j2": stub})
    assert cli("generate", "pkg/foo", "--stdout").output.startswith("/* pkg */")
