#include "pg/kv/server.h"

#include "postgres.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/pmsignal.h"
#include "storage/sinval.h"

#include "core/base/clock.h"
#include "pg/compat/kv.h"
#include "pg/kv/batch.h"
#include "pg/kv/listen.h"
#include "pg/kv/stats.h"
#include "pg/worker/visit.h"

#define SECOND_NS UINT64_C(1000000000)
#define ACCEPTS_PER_ROUND 256
#define SPARE_BUFFER_SIZE ((size_t)4 << 20)

/* Past this, the worker closes the clients that hold the most. */
#define BUFFERS_LIMIT ((size_t)1 << 30)

typedef struct Server {
    HoloPoller *poller;
    WaitEventSet *wait_set;
    List *listeners;
    bool may_accept;
    int most_connections; /* for want of descriptors */

    HoloKvClient **by_socket;
    int socket_limit;
    int socket_end;

    /* Those with something to do. More may join at the end during a round. */
    HoloKvClient **active;
    int active_count;
    HoloKvClient **transferring;
    HoloTransfer *transfers;

    dlist_head sleepers;
    uint64 next_waking;
    uint64 next_tick;
} Server;

static Server server;

static void activate(HoloKvClient *client)
{
    if (!client->is_active)
        server.active[server.active_count++] = client;
    client->is_active = true;
}

static void note_readiness(int socket, unsigned events)
{
    HoloKvClient *client = server.by_socket[socket];
    if (client == NULL) {
        server.may_accept = true;
        return;
    }
    bool has_ended = (events & (POLLRDHUP | POLLHUP | POLLERR)) != 0;
    client->has_hung_up |= has_ended;
    client->is_readable |= has_ended || (events & POLLIN) != 0;
    client->is_writable |= has_ended || (events & POLLOUT) != 0;
    activate(client);
}

static void admit(int socket)
{
    static const char refusal[] = "-ERR max number of clients reached\r\n";
    int64 connections = 0;
    for (int i = 0; i < holo_kv_settings.workers; i++)
        connections += holo_kv_shared->stats[i].connections;
    if (connections >= holo_kv_settings.max_connections || socket >= server.socket_limit ||
        holo_kv_own_stats()->connections >= server.most_connections ||
        !holo_poller_watch(server.poller, socket)) {
        (void)send(socket, refusal, strlen(refusal), MSG_NOSIGNAL);
        close(socket);
        return;
    }
    server.by_socket[socket] = holo_kv_client_create(socket);
    server.socket_end = Max(server.socket_end, socket + 1);
}

static void accept_clients(void)
{
    server.may_accept = false;
    ListCell *cell;
    foreach (cell, server.listeners) {
        int accepted = 0;
        for (; accepted < ACCEPTS_PER_ROUND; accepted++) {
            int socket = accept4(lfirst_int(cell), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
            if (socket < 0)
                break;
            admit(socket);
        }
        server.may_accept |= accepted == ACCEPTS_PER_ROUND;
    }
}

static void dismiss(HoloKvClient *client)
{
    if (client->is_listed_asleep)
        dlist_delete(&client->sleep_link);
    server.by_socket[client->socket] = NULL;
    holo_poller_close(server.poller, client->socket);
    holo_kv_client_destroy(client);
}

static void break_off(HoloKvClient *client)
{
    client->is_broken = true;
    activate(client);
}

static void wake_sleepers(uint64 now)
{
    server.next_waking = UINT64_MAX;
    dlist_mutable_iter iterator;
    dlist_foreach_modify (iterator, &server.sleepers) {
        HoloKvClient *client = dlist_container(HoloKvClient, sleep_link, iterator.cur);
        if (client->resume_at > now) {
            server.next_waking = Min(server.next_waking, client->resume_at);
            continue;
        }
        dlist_delete(&client->sleep_link);
        client->is_listed_asleep = false;
        client->resume_at = 0;
        activate(client);
    }
}

static void tick(uint64 now)
{
    server.next_tick = now + SECOND_NS;
    server.may_accept = true;
    holo_kv_measure_rate(now);
    pgstat_report_stat(true);
    for (int socket = 0; socket < server.socket_end; socket++) {
        HoloKvClient *client = server.by_socket[socket];
        if (client != NULL && !OidIsValid(client->session.role) &&
            now - client->connected_at > AuthenticationTimeout * SECOND_NS)
            break_off(client);
    }
}

static void shed_memory(void)
{
    HoloKvClient *largest = NULL;
    for (int socket = 0; socket < server.socket_end; socket++) {
        HoloKvClient *client = server.by_socket[socket];
        if (client == NULL)
            continue;
        holo_kv_client_tidy(client, 0);
        if (largest == NULL || holo_kv_client_size(client) > holo_kv_client_size(largest))
            largest = client;
    }
    if (largest != NULL && holo_spools_size() > BUFFERS_LIMIT)
        break_off(largest);
}

static void transfer(int count, bool sends)
{
    int planned = 0;
    for (int i = 0; i < count; i++)
        if ((sends ? holo_kv_client_plan_send
                   : holo_kv_client_plan_receive)(server.active[i], &server.transfers[planned]))
            server.transferring[planned++] = server.active[i];
    (sends ? holo_poller_send : holo_poller_receive)(server.poller, server.transfers, planned);
    for (int i = 0; i < planned; i++)
        (sends ? holo_kv_client_sent : holo_kv_client_received)(server.transferring[i],
                                                                &server.transfers[i]);
}

static void retire_idle_clients(void)
{
    int count = server.active_count;
    server.active_count = 0;
    for (int i = 0; i < count; i++) {
        HoloKvClient *client = server.active[i];
        client->is_active = false;
        if (holo_kv_client_is_finished(client)) {
            dismiss(client);
            continue;
        }
        holo_kv_client_tidy(client, SPARE_BUFFER_SIZE);
        if (client->resume_at != 0 && !client->is_listed_asleep) {
            dlist_push_tail(&server.sleepers, &client->sleep_link);
            client->is_listed_asleep = true;
            server.next_waking = Min(server.next_waking, client->resume_at);
        }
        if (holo_kv_client_has_work(client))
            activate(client);
    }
}

static void run_round(uint64 started)
{
    int count = server.active_count;
    transfer(count, false);
    int64 commands = holo_kv_run_batch(server.active, count, BUFFERS_LIMIT);
    transfer(count, true);
    holo_kv_count_commands(commands, holo_nanoseconds() - started);
    if (holo_spools_size() > BUFFERS_LIMIT)
        shed_memory();
    retire_idle_clients();
}

static void wait_for_work(uint64 now)
{
    uint64 until = Min(server.next_waking, server.next_tick);
    WaitEvent event;
    if (WaitEventSetWait(server.wait_set, (long)((until - now) / 1000000 + 1), &event, 1,
                         PG_WAIT_EXTENSION) > 0 &&
        event.events == WL_LATCH_SET)
        ResetLatch(MyLatch);
}

static void handle_signals(void)
{
    CHECK_FOR_INTERRUPTS();
    if (!PostmasterIsAlive())
        proc_exit(1);
    if (catchupInterruptPending)
        ProcessCatchupInterrupt();
    if (ConfigReloadPending) {
        holo_reload_settings();
        holo_kv_load_certificate();
    }
}

/* PostgreSQL's own files keep their share. */
static void claim_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = Min(limit.rlim_max, 1 << 20);
    setrlimit(RLIMIT_NOFILE, &limit);
    server.socket_limit = (int)limit.rlim_cur;
    max_safe_fds = Min(max_safe_fds, server.socket_limit / 4);
    server.most_connections = server.socket_limit - max_safe_fds - 64;
}

static void start(void)
{
    claim_descriptors();
    MemoryContextSwitchTo(TopMemoryContext);
    server.by_socket = palloc0(server.socket_limit * sizeof *server.by_socket);
    server.active = palloc(server.socket_limit * sizeof *server.active);
    server.transferring = palloc(server.socket_limit * sizeof *server.transferring);
    server.transfers = palloc(server.socket_limit * sizeof *server.transfers);
    dlist_init(&server.sleepers);
    holo_kv_load_certificate();

    server.poller = holo_poller_create(holo_kv_settings.uses_io_uring, note_readiness);
    server.listeners = holo_kv_listen();
    ListCell *cell;
    foreach (cell, server.listeners)
        if (!holo_poller_watch(server.poller, lfirst_int(cell)))
            ereport(ERROR, (errcode_for_socket_access(), errmsg("could not poll a socket: %m")));
    server.wait_set = holo_create_wait_set(3);
    AddWaitEventToSet(server.wait_set, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
    AddWaitEventToSet(server.wait_set, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, NULL, NULL);
    AddWaitEventToSet(server.wait_set, WL_SOCKET_READABLE, holo_poller_descriptor(server.poller),
                      NULL, NULL);
    ereport(LOG, (errmsg("holo is serving Redis clients on port %d, through %s",
                         holo_kv_settings.port, holo_poller_method(server.poller))));
}

void holo_kv_serve(void)
{
    start();
    for (;;) {
        handle_signals();
        if (server.may_accept)
            accept_clients();
        holo_poller_collect(server.poller);
        uint64 now = holo_nanoseconds();
        if (now >= server.next_waking)
            wake_sleepers(now);
        if (now >= server.next_tick)
            tick(now);
        if (server.active_count > 0)
            run_round(now);
        else if (!server.may_accept)
            wait_for_work(now);
    }
}
