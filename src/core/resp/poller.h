/*
 * Sockets' readiness and transfers, on io_uring or else on epoll. On io_uring a whole list of
 * transfers takes one system call. None is left in flight, so callers own their buffers throughout.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct HoloPoller HoloPoller;

/* Gets poll's bits, once for each change. It may be called late, for a socket that is closed. */
typedef void (*HoloReadiness)(int socket, unsigned events);

typedef struct HoloTransfer {
    int socket;
    char *data;
    size_t length;
    long result; /* bytes moved, or a negated errno */
} HoloTransfer;

/* It lasts as long as the process. It uses epoll if the kernel refuses a ring. */
HoloPoller *holo_poller_create(bool may_use_ring, HoloReadiness callback);

const char *holo_poller_method(const HoloPoller *poller);

/* It is readable when a call of holo_poller_collect, made before, would now report more. */
int holo_poller_descriptor(const HoloPoller *poller);

/* The socket does not block. False if it cannot be watched. */
bool holo_poller_watch(HoloPoller *poller, int socket);
void holo_poller_close(HoloPoller *poller, int socket);

/* Reports readiness. Neither this nor a transfer waits, and a transfer may report it too. */
void holo_poller_collect(HoloPoller *poller);

void holo_poller_receive(HoloPoller *poller, HoloTransfer *transfers, int count);
void holo_poller_send(HoloPoller *poller, HoloTransfer *transfers, int count);
