"""package.xml as TE's Tester reads it. Each right answer here was given by the real Tester."""

from collections import Counter
from pathlib import Path

import pytest

from scenario.te.combinations import Combinations
from scenario.te.log import LogReader, pieces_of
from scenario.te.tester import plan_of
from tests.support.packages import package_xml, write_suite

RUN = '<run><script name="t"/></run>'
INCLUDE = '<xi:include xmlns:xi="http://www.w3.org/2003/XInclude" href="{}"/>'.format
PLAIN = package_xml(RUN)


def with_argument(argument, declarations=""):
    return package_xml(f'{declarations}<run><script name="t"/>{argument}</run>')


@pytest.fixture
def plan(tree):
    def read(text, is_whole=True):
        others = {"run.xml": RUN, "sub/package.xml": PLAIN, "self.xml": INCLUDE("self.xml")}
        others["vars.xml"] = '<vars><enum name="e"><value>1</value><value>2</value></enum></vars>'
        return plan_of(tree({"package.xml": text, **others}), is_whole)

    return read


@pytest.mark.parametrize("log", sorted(Path(__file__).with_name("tester_logs").iterdir()))
def test_the_iterations_of_seeded_packages_are_the_real_tester_s(tmp_path, log):
    reader = LogReader()
    with log.open("rb") as file:
        iterations = list(reader.read(pieces_of(file, log)))
    logged = Counter((one.path, frozenset(one.parameters.items())) for one in iterations)
    write_suite(tmp_path)
    plan, planned = plan_of(tmp_path, is_whole=True), Counter()
    for name, (script, *_) in plan.scripts.items():
        own = Combinations(plan.of(script), reader.expression)
        planned += {(name, one): own.count(one) for one in own.candidates()}
    assert len(iterations) > 1000
    assert (plan.faults, planned) == ([], logged)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (PLAIN.replace('<author mailto="tests@example.com"/>', ""), "has no <author>"),
        (PLAIN.replace("mailto", "name"), "has no mailto="),
        (PLAIN.replace("<description>Tests</description>", ""), "has no <description>"),
        (PLAIN.replace("Tests", ""), "must be a plain text"),
        (PLAIN.replace("Tests", "A <b>B</b>"), "must be a plain text"),
        (PLAIN.replace("Tests", "A&nbsp;B"), "undefined entity"),
        (
            PLAIN.replace("<description>", "<!-- A --><description>"),
            "<package> cannot begin with a comment",
        ),
        (PLAIN.replace('<package version="1.0">', "<package>"), 'needs version="1.0"'),
        (PLAIN.replace('.com"/>', '.com">Al</author>'), "<author> must be empty"),
        (PLAIN.replace("Tests", "A<!-- B -->"), "<description> cannot hold a comment"),
        (package_xml(RUN + "<?edit me?>"), "processing instruction"),
        (package_xml('<xi:include href="vars.xml"/>' + RUN), "unbound prefix"),
        (package_xml('<run dial_coef="x"><script name="t"/></run>'), "dial_coef cannot"),
        (with_argument('<arg name="a"><value><![CDATA[1]]></value></arg>'), "CDATA"),
        (
            with_argument('<arg name="a"><value>&e;</value></arg>').replace(
                "\n<package", '<!DOCTYPE package [<!ENTITY e "1">]><package'
            ),
            "an entity",
        ),
        ("\n" + PLAIN, "not well-formed"),
        (package_xml(RUN + '<var name="v" value="1"/>'), "<var> cannot follow <run>"),
        (package_xml(RUN + '<script name="t"/>'), "<session> cannot hold <script>"),
        (package_xml(RUN + "<run/>"), "names no script"),
        (package_xml(RUN + '<run template="x"/>'), "the template x is not declared"),
        (package_xml(RUN + '<run><package name="no"/></run>'), "there is no no/package.xml"),
        (package_xml(INCLUDE("run.xml")), "cannot hold <run>"),
        (package_xml('<enum name="e"/>' + RUN), "has no values"),
        (package_xml("<req/>" + RUN), "one of id= and ref="),
        (package_xml('<run><script name="t" track_conf="x"/></run>'), 'track_conf cannot be "x"'),
        (package_xml('<run><script name="t"><req id="A" sticky="true"/></script></run>'), "sticky"),
        (with_argument('<arg name="a"/>'), "the variable a is not declared"),
        (with_argument('<arg name="a" type="bool"/>'), "did you mean boolean?"),
        (with_argument('<arg name="a"><value/></arg>'), "is empty"),
        (with_argument('<arg value="1"/>'), "has no name="),
        (with_argument('<arg name="a" type="boolean"><value>true</value></arg>'), "of its type"),
        (with_argument('<arg name="a" value="1"><value>2</value></arg>'), "only one of"),
        (with_argument('<arg name="a" list="" preferred="x"><value>2</value></arg>'), "prefer"),
    ],
)
def test_what_makes_the_tester_run_nothing(plan, text, fault):
    (found,) = plan(text).faults
    assert fault in found.message


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (package_xml(RUN + "<run><session/></run> words"), 1),
        (PLAIN.replace("<package ", '<package xmlns="urn:te" '), 1),
        (package_xml('<run><script name="other"><execute>t</execute></script></run>'), 1),
        (package_xml(INCLUDE("absent.xml") + RUN), 1),
        (with_argument('<arg name="a" value=""/>'), 1),
        (with_argument('<arg name="a" type="e" value="2"/>', INCLUDE("vars.xml")), 2),
        (package_xml('<run iterate="5"><script name="t"/></run>'), 1),
        (package_xml('<run><package name="x" src="sub/package.xml"/></run>' + RUN * 2), 2),
    ],
)
def test_what_the_tester_accepts(plan, text, size):
    read = plan(text)
    assert (read.faults, read.of(Path.cwd() / "t").size) == ([], size)


@pytest.mark.parametrize(("declarations", "is_whole"), [("", False), (INCLUDE("made.xml"), True)])
def test_a_name_that_unseen_files_may_declare_gives_no_count(plan, declarations, is_whole):
    read = plan(with_argument('<arg name="a" type="x"/>', declarations), is_whole)
    assert (read.faults, read.of(Path.cwd() / "t")) == ([], None)


def test_iterations_are_counted_without_being_listed(plan):
    arguments = "".join(f'<arg name="a{n}" type="boolean"/>' for n in range(31))
    assert plan(with_argument(arguments)).of(Path.cwd() / "t").size == 2**31


DOUBLING = '<enum name="e0"><value>1</value></enum>' + "".join(
    f'<enum name="e{n + 1}"><value type="e{n}"/><value type="e{n}"/></enum>' for n in range(60)
)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (package_xml('<run><package name="."/></run>' * 2), "runs itself"),
        (package_xml(INCLUDE("self.xml")), "refers to itself"),
        (with_argument('<arg name="a" type="e60"/>', DOUBLING), "over 100,000 values"),
        (with_argument('<arg name="a" type="e60"><value>2</value></arg>', DOUBLING), "over 100,"),
        (
            with_argument("".join(f'<arg name="a{n}" type="boolean"/>' for n in range(33))),
            "over 4,",
        ),
    ],
)
def test_what_has_no_end_is_refused(plan, text, fault):
    assert fault in plan(text).faults[0].message
