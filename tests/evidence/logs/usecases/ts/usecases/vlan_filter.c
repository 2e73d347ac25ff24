/** @defgroup usecases-vlan_filter Receive only the VLANs that were added
 * @ingroup usecases
 * @{
 *
 * @objective An interface with a VLAN filter drops the frames of every other
 *            VLAN.
 *
 * @param vlan_id  The VLAN to add
 *                 - @c 1: the lowest
 *                 - @c 4094: the highest
 *
 * @author Test team <tests@example.com>
 *
 * @par Scenario:
 */

#define TE_TEST_NAME "usecases/vlan_filter"

#include "te_config.h"
#include "tapi_test.h"

int
main(int argc, char *argv[])
{
    unsigned int vlan_id;

    TEST_START;
    TEST_GET_UINT_PARAM(vlan_id);

    UNUSED(vlan_id);

    /* IMPL: tapi_cfg_base_if_add_vlan() gives the name of the new interface. */
    TEST_STEP("Add @p vlan_id to the interface.");

    TEST_STEP("Send one frame of each kind.");

    TEST_SUBSTEP("Tagged with @p vlan_id, it arrives.");

    TEST_SUBSTEP("Tagged with another VLAN, it is dropped.");

    TEST_SUBSTEP("Untagged, it arrives.");

    TEST_SKIP("Not implemented");
    TEST_SUCCESS;

cleanup:
    TEST_END;
}
/** @} */
