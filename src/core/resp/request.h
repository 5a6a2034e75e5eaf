/* Requests in Redis's protocol: arrays of bulk strings, or inline words. */
#pragma once

#include "core/resp/spool.h"

#define HOLO_RESP_MOST_ARGUMENTS (1 << 20)
#define HOLO_RESP_LONGEST_ARGUMENT ((size_t)64 << 20)
#define HOLO_RESP_LONGEST_REQUEST ((size_t)128 << 20)
#define HOLO_RESP_LONGEST_LINE ((size_t)64 << 10)

/* Before login. */
#define HOLO_RESP_MOST_GUEST_ARGUMENTS 10
#define HOLO_RESP_LONGEST_GUEST_ARGUMENT 16384

typedef enum HoloParse {
    HOLO_PARSE_DONE,
    HOLO_PARSE_MORE,
    HOLO_PARSE_ERROR,
} HoloParse;

/* How far an unfinished request has been checked, so that no byte is read more than twice. */
typedef struct HoloProgress {
    size_t offset; /* 0 at the start of a request */
    int64_t arguments_left;
} HoloProgress;

/* Zero it once. It can then take one request after another. */
typedef struct HoloRequest {
    int count;            /* 0 for an empty request, which gets no reply */
    HoloBytes *arguments; /* they lie in the input, or in `words` */
    size_t size;          /* of the request in the input */
    char error[64];

    HoloSpool list;
    HoloSpool words;
} HoloRequest;

/* Reads the request at the start of the input, which it leaves unchanged. */
HoloParse holo_request_parse(HoloRequest *request, HoloBytes input, HoloProgress *progress,
                             bool is_guest);

void holo_request_free(HoloRequest *request);
