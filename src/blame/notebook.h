/* What the hook's threads share. */
#pragma once

#include <pthread.h>

#include "ns/account.h"
#include "src/blame/blocked.h"
#include "src/blame/denied.h"
#include "src/blame/filter.h"
#include "src/blame/records.h"
#include "src/blame/status.h"
#include "src/blame/tracker.h"

typedef struct {
    /* These do not change once the hook has started. */
    int listener;
    bool can_read; /* else every call merely goes on */
    CallTable table;
    const LandlockPolicy *policy; /* NULL unless confined */
    const Account *account;       /* the payload's user, with whose rights paths are looked up */
    const Strings *allowed_processes; /* patterns of those that nsrun need not be able to follow */
    const Strings *own_addresses;     /* of a private network, beside the loopback's; else NULL */
    Tracker *tracker;

    /* For questions about the ports of one network: that in which the payload has started. */
    struct {
        pthread_mutex_t turn;
        int channel;
        uint64_t network;
    } port_query;

    /* It guards the rest, and is never held while the payload is read. */
    pthread_mutex_t lock;
    bool closed; /* nothing changes any more */
    Records records;
    Denials denials;
    Bindings bindings;
    Connections connections;
    BlameStatus *status;
} Notebook;
