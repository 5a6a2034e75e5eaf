/* A connection to the Redis port. */
#pragma once

#include "postgres.h"

#include "lib/ilist.h"

#include "core/resp/poller.h"
#include "core/resp/request.h"
#include "core/resp/tls.h"

#define HOLO_KV_NAME_SIZE 128

/* A part of a buffer that only grows within a transaction. */
typedef struct HoloKvSpan {
    size_t start;
    size_t end;
} HoloKvSpan;

/* All that commands change of a connection. A transaction that fails puts back an earlier copy. */
typedef struct HoloKvSession {
    size_t consumed; /* of the input */
    bool needs_input;
    bool is_closing;
    int64 commands;
    int64 hits;
    int64 misses;

    Oid role;       /* invalid before login */
    int rate_limit; /* the role's own, or -1 */
    int db;
    bool is_resp3;
    char name[HOLO_KV_NAME_SIZE];

    bool is_in_multi;
    bool is_multi_spoiled;
    int queued_count;
    int queued_flags; /* of all the queued commands */
    HoloKvSpan queued;
    HoloKvSpan watched;
} HoloKvSession;

typedef struct HoloKvClient {
    int socket;
    int64 id;
    uint64 connected_at;
    HoloTls *tls;

    HoloKvSession session;
    HoloKvSession saved;
    size_t saved_output;

    HoloSpool input;
    HoloProgress progress;
    size_t read_size; /* 0 before the first byte */
    HoloSpool output;
    size_t sent;
    HoloSpool queue; /* MULTI's requests, as they came */
    HoloSpool watches;

    /* Of the next command. */
    int conflicts;   /* with other workers */
    int setbacks;    /* from SQL's locks and changes */
    bool is_careful; /* an EXEC that runs each command in a subtransaction */

    int64 paid_commands; /* toward the rate limit */
    int64 last_command;  /* of this round */
    uint64 resume_at;    /* 0 unless it sleeps */

    bool is_readable;
    bool is_writable;
    bool has_hung_up;
    bool is_at_end; /* of its input */
    bool is_broken;
    bool is_active;
    bool is_listed_asleep;
    dlist_node sleep_link;
} HoloKvClient;

HoloKvClient *holo_kv_client_create(int socket);
void holo_kv_client_destroy(HoloKvClient *client);

/* Whether it may have a request, and is in a state to run it. */
bool holo_kv_client_can_run(const HoloKvClient *client);

/* Each returns false if there is nothing to transfer now. */
bool holo_kv_client_plan_receive(HoloKvClient *client, HoloTransfer *transfer);
bool holo_kv_client_plan_send(HoloKvClient *client, HoloTransfer *transfer);

void holo_kv_client_received(HoloKvClient *client, const HoloTransfer *transfer);
void holo_kv_client_sent(HoloKvClient *client, const HoloTransfer *transfer);

/* Between transactions. Drops what has been used, and empty buffers larger than `spare`. */
void holo_kv_client_tidy(HoloKvClient *client, size_t spare);

size_t holo_kv_client_size(const HoloKvClient *client);
bool holo_kv_client_has_work(const HoloKvClient *client);
bool holo_kv_client_is_finished(const HoloKvClient *client);
