/* Small messages between related processes, with descriptors and the sender's pid. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define CHANNEL_FDS_MAX 16

typedef struct {
    int kind;
    int value;
    pid_t sender;             /* as the receiver's PID namespace counts */
    int fds[CHANNEL_FDS_MAX]; /* each where the sender had it, or -1; the receiver owns them */
} Message;

int channel_open(int ends[2]);

int channel_send(int channel, int kind, int value);

/* Entries of `fds` that are negative are skipped. */
int channel_send_fds(int channel, int kind, int value, const int *fds, size_t count);

/* Does not wait. Returns 1, 0 once the other end is closed, or -errno (-EAGAIN: nothing yet). */
int channel_receive(int channel, Message *message);
