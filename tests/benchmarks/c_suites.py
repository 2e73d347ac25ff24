"""Generated C suites: about 9 steps and 8 KB of C a test, as in the public DPDK suite."""

import random
import textwrap

WORDS = (  # noqa: SIM905
    "configure start stop check send receive the a port queue packet burst link offload device "
    "with without after before until is has been and that from to on Rx Tx counters state"
).split()
HEADER = """/* SPDX-License-Identifier: Apache-2.0 */

/** @defgroup {package}-{name} {summary}
 * @ingroup {package}
 * @{{
 *
 * @objective {objective}
 *
 * @param mtu   MTU on IUT
 * @param mode  How to send
 *
 * @par Scenario:
 */

#define TE_TEST_NAME "{package}/{name}"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{{
    int         mtu;
    const char *mode;

    TEST_START;
    TEST_GET_INT_PARAM(mtu);
    TEST_GET_STRING_PARAM(mode);

"""
WORK = """    /* The driver may round the value, so read it back. */
    CHECK_RC(tapi_cfg_base_if_set_mtu(iut_rpcs->ta, iut_port->if_name, mtu, NULL));
    for (i = 0; i < TE_ARRAY_LEN(mbufs); i++)
    {
        if (rpc_rte_eth_tx_burst(iut_rpcs, iut_port->if_index, 0, &mbufs[i], 1) != 1)
            TEST_VERDICT("Packet %u of the burst was not sent", i);
    }
"""
PLAIN_WORK = """    rpc_rte_eth_stats_get(iut_rpcs, iut_port->if_index, &stats);
    received += stats.ipackets - previous.ipackets + stats.imissed - previous.imissed;
    previous.ipackets = stats.ipackets;
"""
SECTION = """
## {name}: {summary}

{objective}

Parameters:

- `mtu`: MTU on IUT
- `mode`: How to send

Steps:

"""


def sentence(rng, low, high):
    return " ".join(rng.choices(WORDS, k=rng.randint(low, high))).capitalize()


def one_test(rng, package, name, steps, padding):
    fields = {"package": package, "name": name, "summary": sentence(rng, 3, 6)}
    fields["objective"] = sentence(rng, 6, 10)
    markdown, code, number = [SECTION.format(**fields)], [HEADER.format(**fields)], 0
    for index in range(steps):
        text = f"{sentence(rng, 4, 16)} {rng.choice(['`mtu`', 'MTU', 'MTU', 'MTU'])} {index}."
        nested = index > 0 and rng.random() < 0.2
        number += not nested
        indent = " " * len(f"{number}. ")
        first = f"{indent}- " if nested else f"{number}. "
        lines = textwrap.wrap(text, 76, initial_indent=first, subsequent_indent=" " * len(first))
        markdown.append("\n".join(lines) + "\n")
        pieces = textwrap.wrap(text.replace("`mtu`", "@p mtu"), 60, drop_whitespace=False)
        literals = "\n              ".join(f'"{piece}"' for piece in pieces)
        code.append(f"    TEST_{'SUB' * nested}STEP({literals});\n{WORK}{PLAIN_WORK * padding}\n")
    code.append("    TEST_SUCCESS;\n\ncleanup:\n    TEST_END;\n}\n/** @} */\n")
    return "".join(markdown), "".join(code)


def write_suite(root, tests, per_package=20, steps=None, padding=2):
    """Packages p0, p1... of tests t0, t1..., each described and implemented."""
    rng = random.Random(tests)
    for first in range(0, tests, per_package):
        package = f"p{first // per_package}"
        folder = root / "ts" / package
        folder.mkdir(parents=True)
        sections = [f"# {package}: Generated\n"]
        for number in range(min(per_package, tests - first)):
            markdown, code = one_test(
                rng, package, f"t{number}", steps or rng.randint(5, 13), padding
            )
            sections.append(markdown)
            (folder / f"t{number}.c").write_text(code)
        (folder / "package.md").write_text("".join(sections))
