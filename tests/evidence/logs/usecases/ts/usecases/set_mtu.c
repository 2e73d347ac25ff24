/** @defgroup usecases-set_mtu Set the MTU
 * @ingroup usecases
 * @{
 *
 * @objective An interface keeps to the MTU that it is given.
 *
 * @param mtu  MTU to set
 *
 * @author Test team <tests@example.com>
 *
 * @par Scenario:
 */

#define TE_TEST_NAME "usecases/set_mtu"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{
    unsigned int mtu;

    TEST_START;
    TEST_GET_UINT_PARAM(mtu);

    UNUSED(mtu);

    TEST_STEP("Set the MTU to @p mtu.");

    TEST_STEP("Send two frames.");

    TEST_SUBSTEP("One of @p mtu bytes arrives.");

    TEST_SUBSTEP("A longer one is dropped.");

    TEST_SKIP("Not implemented");
    TEST_SUCCESS;

cleanup:
    TEST_END;
}
/** @} */
