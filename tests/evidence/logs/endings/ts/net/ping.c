/** @defgroup net-ping Ping a peer
 * @ingroup net
 *
 * @objective Ping a peer.
 *
 * @param size  Bytes in a frame
 *              - @c 64
 *              - @c 1500
 */

#define TE_TEST_NAME "net/ping"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{
    unsigned int size;
    unsigned int round;

    TEST_START;
    TEST_GET_UINT_PARAM(size);

    TEST_STEP("Wait.");
    TEST_STEP("Send @p size bytes, 3 times – at 100%%.");
    for (round = 1; round <= 3; round++)
    {
        TEST_SUBSTEP("Send frame %u.", round);
        TEST_SUBSTEP("Await its echo.");
        if (size == 9000 && round == 2)
            TEST_VERDICT("No echo");
    }
    if (size == 0)
        TEST_STEP("Check that it was padded.");
    TEST_STEP("Wait.");
    TEST_ARTIFACT("Sent %u bytes", 3 * size);

    TEST_SUCCESS;

cleanup:
    TEST_END;
}
