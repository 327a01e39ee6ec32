/* What a process is doing with its input and output. Like process_detail.h, this may block. */
#pragma once

#include "base/clock.h"
#include "base/process.h"

typedef enum {
    INPUT_OTHER,
    INPUT_PIPE,   /* its stdin is a pipe, or it has a FIFO open for reading */
    INPUT_SOCKET, /* its stdin is a socket */
    INPUT_HIDDEN, /* the kernel does not show its descriptors to this process */
} ProcessInput;

typedef struct {
    bool may_be_writing; /* false only if it is known to wait for something else */
    uint64_t written;    /* bytes so far, with those of the children that it has reaped */
    Usec cpu_wait;       /* how long its threads have been ready to run while others had the CPU */
    uint64_t memory;     /* bytes of its own */

    ProcessInput input;
    FileId source;      /* the pipe or the socket */
    bool may_get_more;  /* false only if it is known that nobody can write to that any longer */
    uint64_t unread;    /* bytes in the pipe */
    FileId sink_socket; /* its stdout, if that and its stdin are sockets; else zeroes */
} ProcessIo;

/* What cannot be read stays zero. */
ProcessIo process_read_io(const Process *process);
