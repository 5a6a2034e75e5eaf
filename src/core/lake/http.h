/*
 * HTTP requests. One thread of the process runs them all, concurrently and over connections that it
 * keeps, so they go on while the caller decodes. It touches no memory but the requests' own.
 */
#pragma once

#include "core/codec/stream.h"
#include "core/vector/value.h"

#define HOLO_MOST_CONNECTIONS 64
#define HOLO_MOST_HEADERS 8

typedef struct HoloRequest HoloRequest;

typedef struct HoloRequestMethods {
    /* Both run on the requests' thread. This one fills in the headers, before each attempt. */
    void (*prepare)(HoloRequest *request, const char **headers);

    /* Whether a reply that came whole calls for another attempt. */
    bool (*should_retry)(HoloRequest *request);
} HoloRequestMethods;

typedef struct HoloReply {
    const char *failure; /* why there is no reply, or NULL */
    long status;
    HoloOutput body;
    const char *etag; /* headers are empty if absent */
    const char *content_range;
    const char *last_modified;
} HoloReply;

/* Between being sent and being done, it belongs to the requests' thread. */
struct HoloRequest {
    HoloArena arena; /* for all that it points to, unless that is never freed */
    const HoloRequestMethods *methods;
    void *context;
    const char *verb;
    const char *url;
    const char *ca_file; /* empty for the system's */
    HoloBytes body;
    size_t expected_size; /* of the reply's body; 0 if unknown */
    int timeout_seconds;  /* to connect, and without progress */

    int attempts;
    HoloReply reply;
};

HoloRequest *holo_request_create(void);

/* Requests start in order, as connections come free. One that is waited for starts at once. */
void holo_request_send(HoloRequest *request);

bool holo_request_is_done(const HoloRequest *request);

/* Honours cancels. Several threads may wait for one request. */
void holo_request_wait(HoloRequest *request);

/* Frees it, and stops it if it is under way. Never raises or waits. */
void holo_request_release(HoloRequest *request);

/* Sends it, and frees it when it is done. Never raises. */
void holo_request_send_and_forget(HoloRequest *request);

/* Ends the thread, after a moment for forgotten requests. For a process that is about to exit. */
void holo_requests_stop(void);
