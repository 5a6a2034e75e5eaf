#include "pg/kv/listen.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/tls1.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/postmaster.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "core/resp/tls.h"
#include "pg/kv/stats.h"

/* A peer that has vanished is noticed within about seven minutes. */
#define KEEPALIVE_IDLE_SECONDS 300
#define KEEPALIVE_INTERVAL_SECONDS 15

static bool set_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/* Accepted sockets inherit the options. Returns -1, with errno set, on failure. */
static int open_socket(const struct addrinfo *address, bool is_shared)
{
    int result = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (result < 0)
        return -1;
    if (set_option(result, SOL_SOCKET, SO_REUSEADDR, true) &&
        set_option(result, SOL_SOCKET, SO_REUSEPORT, is_shared) &&
        set_option(result, SOL_SOCKET, SO_KEEPALIVE, true) &&
        set_option(result, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS) &&
        set_option(result, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS) &&
        set_option(result, IPPROTO_TCP, TCP_NODELAY, true) &&
        (address->ai_family != AF_INET6 || set_option(result, IPPROTO_IPV6, IPV6_V6ONLY, true)) &&
        bind(result, address->ai_addr, address->ai_addrlen) == 0 &&
        (!is_shared || listen(result, SOMAXCONN) == 0))
        return result;
    int error = errno;
    close(result);
    errno = error;
    return -1;
}

static List *open_host(List *sockets, const char *host, bool is_shared)
{
    struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses;
    int error = getaddrinfo(strcmp(host, "*") == 0 ? NULL : host,
                            psprintf("%d", holo_kv_settings.port), &hints, &addresses);
    if (error != 0)
        ereport(ERROR, (errcode(ERRCODE_CONFIG_FILE_ERROR),
                        errmsg("could not resolve \"%s\" in \"holo.kv_listen_addresses\": %s", host,
                               gai_strerror(error))));
    for (const struct addrinfo *address = addresses; address != NULL; address = address->ai_next) {
        int socket = open_socket(address, is_shared);
        int level = errno == EADDRINUSE ? ERROR : LOG;
        if (socket >= 0)
            sockets = lappend_int(sockets, socket);
        else if (is_shared || level == ERROR)
            ereport(level, (errcode_for_socket_access(),
                            errmsg("could not listen on port %d of \"%s\" for Redis clients: %m",
                                   holo_kv_settings.port, host)));
    }
    freeaddrinfo(addresses);
    return sockets;
}

static List *open_hosts(bool is_shared)
{
    List *hosts;
    List *sockets = NIL;
    if (!SplitGUCList(pstrdup(holo_kv_settings.listen_addresses), ',', &hosts))
        hosts = NIL;
    ListCell *cell;
    foreach (cell, hosts)
        sockets = open_host(sockets, lfirst(cell), is_shared);
    return sockets;
}

static void close_all(List *sockets)
{
    ListCell *cell;
    foreach (cell, sockets)
        close(lfirst_int(cell));
}

static void stop_listening(int code pg_attribute_unused(), Datum sockets)
{
    /* A ring may hold them open for a moment after the process has gone. */
    ListCell *cell;
    foreach (cell, (List *)DatumGetPointer(sockets))
        shutdown(lfirst_int(cell), SHUT_RDWR);
    HoloKvStats *stats = holo_kv_own_stats();
    stats->connections = stats->commands_per_second = stats->pid = 0;
}

List *holo_kv_listen(void)
{
    LWLockAcquire(holo_kv_shared->listen_lock, LW_EXCLUSIVE);
    bool is_first = true;
    for (int i = 0; i < holo_kv_settings.workers; i++)
        is_first &= holo_kv_shared->stats[i].pid == 0;

    /* SO_REUSEPORT would just as well share the port with another cluster of the same user. */
    if (is_first)
        close_all(open_hosts(false));
    List *sockets = open_hosts(true);
    if (sockets == NIL)
        ereport(ERROR, (errcode(ERRCODE_CONFIG_FILE_ERROR),
                        errmsg("\"holo.kv_listen_addresses\" has no address to listen on")));
    holo_kv_own_stats()->pid = MyProcPid;
    before_shmem_exit(stop_listening, PointerGetDatum(sockets));
    LWLockRelease(holo_kv_shared->listen_lock);
    return sockets;
}

/* The header that declares these settings needs Kerberos's. */
static const char *setting(const char *name)
{
    return GetConfigOption(name, false, false);
}

static int least_tls_version(void)
{
    static const char *const names[] = {"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"};
    for (size_t i = 0; i < lengthof(names); i++)
        if (strcmp(setting("ssl_min_protocol_version"), names[i]) == 0)
            return TLS1_VERSION + (int)i;
    return 0;
}

void holo_kv_load_certificate(void)
{
    HoloTlsOptions options = {
        .certificate_file = setting("ssl_cert_file"),
        .key_file = setting("ssl_key_file"),
        .ciphers = setting("ssl_ciphers"),
        .least_version = least_tls_version(),
    };
    const char *error = EnableSSL ? holo_tls_configure(&options) : NULL;
    if (error != NULL)
        ereport(LOG, (errcode(ERRCODE_CONFIG_FILE_ERROR),
                      errmsg("could not load the certificate for the Redis port: %s", error)));
}
