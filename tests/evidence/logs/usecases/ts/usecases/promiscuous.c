/** @defgroup usecases-promiscuous Switch promiscuous mode
 * @ingroup usecases
 * @{
 *
 * @objective An interface accepts a change of promiscuous mode, and reports it.
 *
 * @param agent      Name of the test agent
 * @param interface  Name of the interface on it
 * @param enable     The mode to set
 *                   - @c TRUE
 *                   - @c FALSE
 *
 * @type use case
 *
 * @par Scenario:
 */

#define TE_TEST_NAME "usecases/promiscuous"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{
    const char *agent = NULL;
    const char *interface = NULL;
    te_bool     enable;
    int32_t     mode;

    TEST_START;
    TEST_GET_STRING_PARAM(agent);
    TEST_GET_STRING_PARAM(interface);
    TEST_GET_BOOL_PARAM(enable);

    TEST_STEP("Set the promiscuous mode of @p interface to @p enable.");
    CHECK_RC(cfg_set_instance_fmt(CFG_VAL(INT32, enable),
                                  "/agent:%s/interface:%s/promisc:",
                                  agent, interface));

    /*
     * A driver that ignores the request reports no error, so only this shows
     * it.
     */
    TEST_STEP("Read the mode back, and check that it is @p enable.");
    CHECK_RC(cfg_get_int32_sync(&mode, "/agent:%s/interface:%s/promisc:",
                                agent, interface));
    if (mode != enable)
        TEST_VERDICT("The interface ignored the change of mode");

    TEST_SUCCESS;

cleanup:
    TEST_END;
}
/** @} */
