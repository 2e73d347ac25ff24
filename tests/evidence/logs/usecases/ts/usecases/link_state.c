/** @defgroup usecases-link_state Take the link down and up
 * @ingroup usecases
 * @{
 *
 * @objective An interface reports the administrative state that it was put in,
 *            however often that changes.
 *
 * @param agent      Name of the test agent
 * @param interface  Name of the interface on it
 * @param rounds     How many times to go down and up
 *                   - @c 1
 *                   - @c 20: enough to show a leak
 *
 * @type use case
 *
 * @par Scenario:
 */

#define TE_TEST_NAME "usecases/link_state"

#include "te_config.h"
#include "tapi_test.h"

static void
set_state(const char *agent, const char *interface, int32_t wanted)
{
    int32_t state;

    CHECK_RC(cfg_set_instance_fmt(CFG_VAL(INT32, wanted),
                                  "/agent:%s/interface:%s/status:",
                                  agent, interface));
    CHECK_RC(cfg_get_int32_sync(&state, "/agent:%s/interface:%s/status:",
                                agent, interface));
    if (state != wanted)
        TEST_VERDICT("The interface did not go %s", wanted ? "up" : "down");
}

int
main(int argc, char *argv[])
{
    const char   *agent = NULL;
    const char   *interface = NULL;
    unsigned int  rounds;

    TEST_START;
    TEST_GET_STRING_PARAM(agent);
    TEST_GET_STRING_PARAM(interface);
    TEST_GET_UINT_PARAM(rounds);

    TEST_STEP("Repeat @p rounds times.");
    while (rounds-- > 0)
    {
        TEST_SUBSTEP("Take @p interface down, and check that it reports so.");
        set_state(agent, interface, 0);

        TEST_SUBSTEP("Bring @p interface up, and check that it reports so.");
        set_state(agent, interface, 1);
    }

    TEST_SUCCESS;

cleanup:
    TEST_END;
}
/** @} */
