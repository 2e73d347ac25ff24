import random
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

import pytest

from scenario.core.findings import Refusal
from scenario.te.meson import MesonBuild
from scenario.te.package_xml import PackageXml, literal_values

LISTS = [
    "tests = [\n    'b',\n    'd', # 'c'\n]\n",
    "tests = [\r\n\t'd',\r\n\t'b'\r\n]\r\n",
    "tests = ['b', 'd']\ntests += ['f']\n",
    "tests = [ 'b', 'd', ]",
    "tests = [\n]\n",
]
PACKAGE = b"""\xef\xbb\xbf<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE package [ <!ENTITY more SYSTEM "more.xml"> ]>
<package>
  <description>Ports &amp;
     links</description>
  <!-- J\xfcrgen: <run><script name="off"/></run> -->
  <session>
    <xi:include href="vars.xml"/>
    <var name="size" value="9"/>
    <arg name="mode"><value>fast</value></arg>
    <run-template name="usual"><script name="a"/><arg name="n" value="1"/></run-template>
    <run-template name="unused"><script name="nothing"/></run-template>
    <prologue><script name="before"/></prologue>
    <run template="usual"/>
    <run template="usual">
      <script name='b'/>
      <arg name="n"><value>2</value><value>&more;</value><value ref="size"/></arg>
    </run>
    <run><session><run><script name="../c"/></run></session></run>
  </session>
</package>
"""


@pytest.mark.parametrize("text", LISTS)
def test_adding_and_removing_names_restores_meson_build(text):
    rng, original = random.Random(text), MesonBuild(text.encode(), Path())
    for _ in range(10):
        names = rng.sample(["a", "c", "e", "z"], rng.randint(1, 4))
        meson = MesonBuild(original.with_tests(names), Path())
        assert sorted(meson.tests) == sorted([*original.tests, *names])
        for name in names:
            meson = MesonBuild(meson.without(name), Path())
        assert meson.data == original.data


def test_the_runs_of_a_package():
    xml = PackageXml(PACKAGE, Path())
    assert xml.summary == "Ports & links"
    assert [(run.script, xml.line_of(run.element), run.is_service) for run in xml.runs] == [
        ("a", 14, False),
        ("b", 15, False),
        ("../c", 19, False),
        ("before", 13, True),
    ]


def test_an_argument_comes_from_the_run_its_template_or_its_own_session():
    xml = PackageXml(PACKAGE, Path())
    a, b, c, _ = xml.runs
    assert literal_values(xml.argument(a, "n")) == (["1"], True)
    assert literal_values(xml.argument(b, "n")) == (["2"], False)
    assert literal_values(xml.argument(b, "mode")) == (["fast"], True)
    assert xml.argument(c, "mode") is None
    assert xml.argument(a, "size") is None


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_file_is_read_or_refused(seed):
    rng, read = random.Random(seed), 0
    for _ in range(300):
        at = rng.randrange(len(PACKAGE))
        noise = rng.choice([b"", b"<", b"&", b'"', b"\xff", b"\0", b"<!--", b"]]>", b"<a/>"])
        data = PACKAGE[:at] + noise + PACKAGE[at + rng.choice([0, 1, 20]) :]
        try:
            xml = PackageXml(data, Path())
        except Refusal:
            continue
        read += 1
        assert all(data.startswith(b"<", xml.extent(run.element).start) for run in xml.runs)
    assert 0 < read < 300


def random_xml(chance, depth=0):
    """Elements among all that may hold a `<` or a `>` without being a tag."""
    fillers = [
        "",
        "é\n",
        "<!-- <a> </b> -->",
        "<![CDATA[</a><c/>]]>",
        "<?pi <a> ?>",
        "&lt;",
        "\r\n",
    ]
    text = chance.choice(fillers)
    for _ in range(chance.randrange(4 - depth)):
        tag = chance.choice(["a", "run"])
        opening = tag + chance.choice(["", ' x="/>"', "\n y='\"' "])
        if chance.random() < 0.3:
            text += f"<{opening}/>"
        else:
            text += f"<{opening}>{random_xml(chance, depth + 1)}</{tag}{chance.choice(['', ' '])}>"
        text += chance.choice(fillers)
    return text


@pytest.mark.parametrize("seed", range(30))
def test_each_element_is_where_expat_finds_it(seed):
    data = f"<?xml version='1.0'?>\n<top>{random_xml(random.Random(seed))}</top>".encode()
    parser, found, open_elements = expat.ParserCreate(), [], []

    def start(*_):
        found.append({"start": parser.CurrentByteIndex, "line": parser.CurrentLineNumber})
        open_elements.append(found[-1])

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop().update(end=parser.CurrentByteIndex)
    parser.Parse(data, True)
    xml = PackageXml(data, Path())
    for element, place in zip(xml.top[0].iter(), found, strict=True):
        extent = xml.extent(element)
        assert (extent.start, extent.end_tag) == (place["start"], place["end"])
        assert xml.line_of(element) == place["line"]
        assert ElementTree.fromstring(data[extent.start : extent.end]).tag == element.tag
