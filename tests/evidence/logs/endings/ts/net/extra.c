/** @defgroup net-extra Nobody described this
 * @ingroup net
 *
 * @objective Nobody described this.
 */

#define TE_TEST_NAME "net/extra"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{
    TEST_START;
    TEST_STEP("Do something.");

    TEST_SUCCESS;

cleanup:
    TEST_END;
}
