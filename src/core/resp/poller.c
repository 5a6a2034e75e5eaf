#include "core/resp/poller.h"

#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/error.h"

#define RING_ENTRIES 512
#define COMPLETION_ENTRIES 16384
#define EVENTS (POLLIN | POLLOUT | POLLRDHUP)

/* A completion's data is one of these, and below it a socket or a transfer's number. */
#define KIND_SHIFT 32
typedef enum Kind {
    WATCH,
    UNWATCH,
    TRANSFER,
} Kind;

struct HoloPoller {
    HoloReadiness callback;
    int epoll; /* -1 with a ring */
    struct io_uring ring;
    HoloTransfer *transfers;
    int unfinished;
};

static uint64_t label(Kind kind, int number)
{
    return (uint64_t)kind << KIND_SHIFT | (uint32_t)number;
}

static void check(int result, const char *action)
{
    if (result < 0 && result != -EINTR && result != -EBUSY && result != -EAGAIN)
        holo_raise(HOLO_IO_ERROR, "could not %s: %s", action, strerror(-result));
}

HoloPoller *holo_poller_create(bool may_use_ring, HoloReadiness callback)
{
    HoloPoller *poller = calloc(1, sizeof *poller);
    if (poller == NULL)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
    poller->callback = callback;
    poller->epoll = -1;
    struct io_uring_params parameters = {
        .flags = IORING_SETUP_CQSIZE | IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG,
        .cq_entries = COMPLETION_ENTRIES,
    };
    if (may_use_ring && io_uring_queue_init_params(RING_ENTRIES, &poller->ring, &parameters) == 0)
        return poller;
    poller->epoll = epoll_create1(EPOLL_CLOEXEC);
    check(poller->epoll < 0 ? -errno : 0, "create an epoll set");
    return poller;
}

const char *holo_poller_method(const HoloPoller *poller)
{
    return poller->epoll >= 0 ? "epoll" : "io_uring";
}

int holo_poller_descriptor(const HoloPoller *poller)
{
    return poller->epoll >= 0 ? poller->epoll : poller->ring.ring_fd;
}

static struct io_uring_sqe *next_entry(HoloPoller *poller)
{
    struct io_uring_sqe *entry;
    while ((entry = io_uring_get_sqe(&poller->ring)) == NULL)
        check(io_uring_submit(&poller->ring), "submit to io_uring");
    return entry;
}

bool holo_poller_watch(HoloPoller *poller, int socket)
{
    if (poller->epoll >= 0) {
        struct epoll_event event = {.events = EVENTS | EPOLLET, .data.fd = socket};
        return epoll_ctl(poller->epoll, EPOLL_CTL_ADD, socket, &event) == 0;
    }
    struct io_uring_sqe *entry = next_entry(poller);
    io_uring_prep_poll_multishot(entry, socket, EVENTS);
    io_uring_sqe_set_data64(entry, label(WATCH, socket));
    return true;
}

/* A watch holds its socket open, and must be gone before the number is used again. */
void holo_poller_close(HoloPoller *poller, int socket)
{
    if (poller->epoll < 0) {
        struct io_uring_sqe *entry = next_entry(poller);
        io_uring_prep_cancel64(entry, label(WATCH, socket), IORING_ASYNC_CANCEL_ALL);
        io_uring_sqe_set_data64(entry, label(UNWATCH, socket));
        check(io_uring_submit(&poller->ring), "submit to io_uring");
    }
    close(socket);
}

static void complete(HoloPoller *poller, const struct io_uring_cqe *completion)
{
    Kind kind = (Kind)(completion->user_data >> KIND_SHIFT);
    int number = (int)(uint32_t)completion->user_data;
    if (kind == TRANSFER) {
        poller->transfers[number].result = completion->res;
        poller->unfinished--;
    } else if (kind == WATCH && completion->res >= 0) {
        /* The kernel ends a watch when completions overflow. */
        if ((completion->flags & IORING_CQE_F_MORE) == 0)
            holo_poller_watch(poller, number);
        poller->callback(number, (unsigned)completion->res);
    }
}

static void run_ring(HoloPoller *poller)
{
    do {
        check(io_uring_submit_and_wait(&poller->ring, poller->unfinished), "submit to io_uring");
        struct io_uring_cqe *next;
        while (io_uring_peek_cqe(&poller->ring, &next) == 0) {
            struct io_uring_cqe completion = *next;
            io_uring_cqe_seen(&poller->ring, next);
            complete(poller, &completion);
        }
    } while (poller->unfinished > 0 || io_uring_sq_ready(&poller->ring) > 0);
}

void holo_poller_collect(HoloPoller *poller)
{
    if (poller->epoll < 0) {
        run_ring(poller);
        return;
    }
    struct epoll_event events[RING_ENTRIES];
    int count = epoll_wait(poller->epoll, events, RING_ENTRIES, 0);
    check(count < 0 ? -errno : 0, "poll sockets");
    for (int i = 0; i < count; i++)
        poller->callback(events[i].data.fd, events[i].events);
}

static void transfer_now(HoloTransfer *transfer, bool sends)
{
    transfer->result = sends
                           ? send(transfer->socket, transfer->data, transfer->length, MSG_NOSIGNAL)
                           : recv(transfer->socket, transfer->data, transfer->length, 0);
    if (transfer->result < 0)
        transfer->result = -errno;
}

static void transfer_all(HoloPoller *poller, HoloTransfer *transfers, int count, bool sends)
{
    if (poller->epoll >= 0 || count <= 1) {
        for (int i = 0; i < count; i++)
            transfer_now(&transfers[i], sends);
        return;
    }
    poller->transfers = transfers;
    for (int i = 0; i < count; i++) {
        const HoloTransfer *next = &transfers[i];
        struct io_uring_sqe *entry = next_entry(poller);
        if (sends)
            io_uring_prep_send(entry, next->socket, next->data, next->length,
                               MSG_DONTWAIT | MSG_NOSIGNAL);
        else
            io_uring_prep_recv(entry, next->socket, next->data, next->length, MSG_DONTWAIT);
        io_uring_sqe_set_data64(entry, label(TRANSFER, i));
        if (++poller->unfinished == RING_ENTRIES || i == count - 1)
            run_ring(poller);
    }
}

void holo_poller_receive(HoloPoller *poller, HoloTransfer *transfers, int count)
{
    transfer_all(poller, transfers, count, false);
}

void holo_poller_send(HoloPoller *poller, HoloTransfer *transfers, int count)
{
    transfer_all(poller, transfers, count, true);
}
