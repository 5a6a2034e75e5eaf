/* Signed requests to S3, and the errors that their replies stand for. */
#pragma once

#include "core/lake/http.h"
#include "core/lake/site.h"
#include "core/lake/xml.h"

/* All of it is copied. Absent parts are zero. */
typedef struct HoloS3Call {
    const char *verb;
    const char *action; /* for errors, such as "read" */
    const char *key;
    bool is_on_bucket; /* so `key` serves errors only */

    /* Names and values in turn, in the order of the names. A NULL value is left out. */
    const char *query[12];

    HoloBytes body;
    HoloByteRange range;
    const char *version;  /* that the object must have */
    const char *document; /* the root element of a good reply, if that is XML */
} HoloS3Call;

/* A request that is ready to send. The caller releases it. */
HoloRequest *holo_s3_request(const HoloSite *site, const HoloS3Call *call);

/* Sends a request, which is released with the arena's memory. */
HoloRequest *holo_s3_send(const HoloSite *site, const HoloS3Call *call, HoloArena *arena);

/* For a request that is done. The code is S3's, such as "NoSuchKey", or empty. */
bool holo_s3_succeeded(const HoloRequest *request);
const char *holo_s3_error_code(const HoloRequest *request);
const HoloXml *holo_s3_document(const HoloRequest *request);

/* Waits for a request, and raises an error unless it succeeded. */
void holo_s3_await(HoloRequest *request);

/* Raises an error that says what the request was for. */
_Noreturn void holo_s3_fail(const HoloRequest *request, HoloCode code, const char *reason);

/* Whether a reply's text is short, and fit to be sent back in a header. */
bool holo_s3_is_token(const char *text);
