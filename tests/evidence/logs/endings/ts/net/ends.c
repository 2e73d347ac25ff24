/** @defgroup net-ends End in some way
 * @ingroup net
 *
 * @objective End in some way.
 *
 * @param how  The way to end
 */

#define TE_TEST_NAME "net/ends"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{
    const char *how = NULL;

    TEST_START;
    TEST_GET_STRING_PARAM(how);

    TEST_STEP("Begin.");
    TEST_STEP("End as @p how says.");
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "fail") == 0)
        TEST_FAIL("The link is down");
    if (strcmp(how, "skip") == 0)
        TEST_SKIP("No such card");
    TEST_STEP("Go on.");

    TEST_SUCCESS;

cleanup:
    if (how != NULL && strcmp(how, "cleanup") == 0)
        CLEANUP_TEST_FAIL("The link stays up");
    TEST_END;
}
