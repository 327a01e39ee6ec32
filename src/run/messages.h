/* What the processes of a run say to each other, over the channels of base/channel.h. */
#pragma once

#include "base/channel.h"
#include "src/leaks/places.h"

typedef enum {
    /* From the launcher to the authority. */
    MESSAGE_DISPLAY, /* sent by Xvfb's process, with its pidfd */
    MESSAGE_READY,   /* sent by the payload's process, with the descriptors below */
    MESSAGE_REAPED,  /* an init has reaped the payload, or a process that outlived it */

    /* From the authority to the launcher. */
    MESSAGE_IN_GROUP, /* it is in its process group, so an init may fork */
    MESSAGE_RELEASE,

    /* From the authority to the supervisor. */
    MESSAGE_PREPARED, /* with the descriptors below */
    MESSAGE_ACKNOWLEDGED,
    MESSAGE_REMOVED, /* the ledger shows that a takeover would need fewer descriptors */

    /* From the supervisor to the authority. The first two are sent after a refusal too. */
    MESSAGE_ARMED,
    MESSAGE_ACK_CHECKED,
    MESSAGE_ENDING_SIGNAL, /* these three have the signal as their value */
    MESSAGE_PASSED_SIGNAL,
    MESSAGE_KEY,
    MESSAGE_SUSPENDED,
    MESSAGE_RESUMED,
} MessageKind;

enum {
    READY_PIDFD,
    READY_LISTENER,
    READY_PORT_QUERY,
    READY_PLACES
};

enum {
    PREPARED_ROOT,
    PREPARED_TMP,
    PREPARED_LISTENER,
    PREPARED_PLACES
};

_Static_assert(READY_PLACES + PLACES_MAX <= CHANNEL_FDS_MAX, "the places must fit a message");
_Static_assert(PREPARED_PLACES + PLACES_MAX <= CHANNEL_FDS_MAX, "the places must fit a message");
