/** @defgroup net-prologue Prepare the network
 * @ingroup net
 *
 * @objective Prepare the network.
 */

#define TE_TEST_NAME "net/prologue"

#include "te_config.h"
#include "tapi_test.h"
#include "tapi_tags.h"

int
main(int argc, char *argv[])
{
    TEST_START;
    TEST_STEP("Name the driver.");
    CHECK_RC(tapi_tags_add_tag("driver", "virtio"));

    TEST_SUCCESS;

cleanup:
    TEST_END;
}
