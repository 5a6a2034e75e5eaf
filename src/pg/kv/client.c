#include "pg/kv/client.h"

#include "utils/memutils.h"

#include "core/base/clock.h"
#include "pg/kv/settings.h"
#include "pg/kv/stats.h"

/* A client's commands wait while it has this much to read. */
#define BACKLOG_SIZE (1 << 20)

/* Many clients send a whole pipeline before they read. Past this they are closed. */
#define LONGEST_PIPELINE (2 * HOLO_RESP_LONGEST_REQUEST)

#define LEAST_READ 512
#define LARGEST_READ (1 << 20)

HoloKvClient *holo_kv_client_create(int socket)
{
    HoloKvStats *stats = holo_kv_own_stats();
    HoloKvClient *client = MemoryContextAllocZero(TopMemoryContext, sizeof *client);
    client->socket = socket;
    client->id = stats->total_connections++ * holo_kv_settings.workers + holo_kv_worker + 1;
    client->connected_at = holo_nanoseconds();
    client->session.needs_input = true;
    client->is_writable = true;
    stats->connections++;
    return client;
}

void holo_kv_client_destroy(HoloKvClient *client)
{
    holo_kv_own_stats()->connections--;
    if (client->tls != NULL)
        holo_tls_destroy(client->tls);
    holo_spool_free(&client->input);
    holo_spool_free(&client->output);
    holo_spool_free(&client->queue);
    holo_spool_free(&client->watches);
    pfree(client);
}

static size_t unsent(const HoloKvClient *client)
{
    return client->output.length + (client->tls != NULL ? client->tls->to_send.length : 0) -
           client->sent;
}

bool holo_kv_client_can_run(const HoloKvClient *client)
{
    return !client->session.needs_input && !client->session.is_closing && !client->is_broken &&
           client->resume_at == 0 && unsent(client) < BACKLOG_SIZE;
}

static bool can_receive(const HoloKvClient *client)
{
    bool is_stalled = !client->is_writable && OidIsValid(client->session.role);
    return client->is_readable && !client->is_at_end && !client->is_broken &&
           !client->session.is_closing && (client->session.needs_input || is_stalled);
}

bool holo_kv_client_plan_receive(HoloKvClient *client, HoloTransfer *transfer)
{
    if (!can_receive(client))
        return false;
    HoloSpool *buffer = client->tls != NULL ? &client->tls->received : &client->input;
    size_t size = Max(client->read_size, LEAST_READ);
    client->is_broken = client->input.length - client->session.consumed > LONGEST_PIPELINE ||
                        !holo_spool_try_reserve(buffer, size);
    if (client->is_broken)
        return false;
    *transfer = (HoloTransfer){.socket = client->socket,
                               .data = buffer->data + buffer->length,
                               .length = Min(buffer->capacity - buffer->length - 1, LARGEST_READ)};
    client->is_readable = false;
    return true;
}

static void choose_protocol(HoloKvClient *client)
{
    if (client->input.data[0] == HOLO_TLS_HANDSHAKE) {
        client->tls = holo_tls_create();
        client->is_broken = client->tls == NULL;
        if (client->tls != NULL) {
            client->tls->received = client->input;
            client->input = (HoloSpool){0};
        }
    } else if (holo_kv_settings.requires_tls) {
        static const char refusal[] = "-ERR this server requires TLS\r\n";
        holo_spool_append(&client->output, refusal, strlen(refusal));
        client->session.is_closing = true;
    }
}

void holo_kv_client_received(HoloKvClient *client, const HoloTransfer *transfer)
{
    if (transfer->result <= 0) {
        client->is_at_end = transfer->result == 0;
        client->is_broken |= transfer->result < 0 && transfer->result != -EAGAIN;
        return;
    }
    size_t length = transfer->result;
    (client->tls != NULL ? &client->tls->received : &client->input)->length += length;
    if (client->read_size == 0)
        choose_protocol(client);
    client->is_readable |= length == transfer->length || client->has_hung_up;
    client->read_size = Min(2 * length, LARGEST_READ);
    client->session.needs_input = false;
    if (client->tls != NULL && !holo_tls_decrypt(client->tls, &client->input))
        client->is_at_end = true;
}

bool holo_kv_client_plan_send(HoloKvClient *client, HoloTransfer *transfer)
{
    HoloSpool *buffer = &client->output;
    if (client->tls != NULL) {
        client->is_broken |=
            !holo_tls_encrypt(client->tls, (HoloBytes){buffer->data, buffer->length});
        buffer->length = 0;
        buffer = &client->tls->to_send;
    }
    if (!client->is_writable || client->is_broken || unsent(client) == 0)
        return false;
    *transfer = (HoloTransfer){
        .socket = client->socket, .data = buffer->data + client->sent, .length = unsent(client)};
    client->is_writable = false;
    return true;
}

void holo_kv_client_sent(HoloKvClient *client, const HoloTransfer *transfer)
{
    client->is_broken |= transfer->result < 0 && transfer->result != -EAGAIN;
    client->is_writable |= transfer->result == (long)transfer->length;
    client->sent += Max(transfer->result, 0);
}

static void compact_span(HoloSpool *buffer, HoloKvSpan *span)
{
    holo_spool_compact(buffer, &span->start);
    span->end = buffer->length;
}

static void free_if_spare(HoloSpool *buffer, size_t spare)
{
    if (buffer->length == 0 && buffer->capacity > spare)
        holo_spool_free(buffer);
}

void holo_kv_client_tidy(HoloKvClient *client, size_t spare)
{
    holo_spool_compact(&client->input, &client->session.consumed);
    holo_spool_compact(client->tls != NULL ? &client->tls->to_send : &client->output,
                       &client->sent);
    compact_span(&client->queue, &client->session.queued);
    compact_span(&client->watches, &client->session.watched);
    free_if_spare(&client->input, spare);
    free_if_spare(&client->output, spare);
    free_if_spare(&client->queue, spare);
    free_if_spare(&client->watches, spare);
    if (client->tls != NULL) {
        free_if_spare(&client->tls->received, spare);
        free_if_spare(&client->tls->to_send, spare);
    }
}

size_t holo_kv_client_size(const HoloKvClient *client)
{
    return client->input.capacity + client->output.capacity + client->queue.capacity +
           client->watches.capacity + (client->tls != NULL ? client->tls->to_send.capacity : 0);
}

bool holo_kv_client_has_work(const HoloKvClient *client)
{
    return can_receive(client) || holo_kv_client_can_run(client) ||
           (client->is_writable && unsent(client) > 0);
}

bool holo_kv_client_is_finished(const HoloKvClient *client)
{
    bool is_done = client->session.is_closing || (client->is_at_end && client->session.needs_input);
    return client->is_broken || (is_done && unsent(client) == 0);
}
