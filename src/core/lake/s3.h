/* What the files that make up S3's HoloSiteMethods share. */
#pragma once

#include "core/lake/s3_request.h"

HoloUpload *holo_s3_begin_upload(const HoloSite *site, const char *key, HoloArena *arena);
HoloS3Call holo_s3_abort_call(const char *key, const char *upload_id);

/* Whether a good reply has just this range of an object. If so, it tells the size of that. */
bool holo_s3_has_range(const HoloRequest *request, HoloByteRange range, uint64_t *object_size);
