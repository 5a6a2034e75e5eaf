/* Writing an object to S3: by one request if it is small, and otherwise in parts. */
#include "core/base/bits.h"
#include "core/base/print.h"
#include "core/lake/s3.h"

/* S3 takes 10,000 parts, which is 78 GB. Some stores want all but the last of one size. */
#define PART_SIZE ((size_t)8 << 20)
#define MOST_PARTS 10000
#define PARTS_AT_ONCE 4

typedef struct S3Upload {
    HoloUpload upload;
    HoloArena *arena;
    const char *key;
    HoloOutput part;
    uint64_t size;

    const char *id;
    HoloRequest *abort; /* made beforehand, since cleaning up must not fail */
    HoloRequest *sending[PARTS_AT_ONCE];
    uint32_t sent_count;
    uint32_t stored_count;
    HoloOutput manifest;
} S3Upload;

HoloS3Call holo_s3_abort_call(const char *key, const char *upload_id)
{
    return (HoloS3Call){.verb = "DELETE",
                        .action = "abort the upload of",
                        .key = key,
                        .query = {"uploadId", upload_id}};
}

static HoloBytes contents(const HoloOutput *output)
{
    return output->size > 0 ? (HoloBytes){output->buffer.data, output->size} : holo_empty_bytes;
}

static HoloS3Call write_call(const S3Upload *upload, const char *verb, HoloBytes body)
{
    return (HoloS3Call){.verb = verb, .action = "write", .key = upload->key, .body = body};
}

static void add_to_manifest(S3Upload *upload, const char *text)
{
    holo_put_bytes(&upload->manifest, text, strlen(text));
}

static void begin_parts(void *argument, HoloArena *scratch)
{
    S3Upload *upload = argument;
    HoloS3Call call = write_call(upload, "POST", holo_empty_bytes);
    call.query[0] = "uploads";
    call.query[1] = "";
    call.document = "InitiateMultipartUploadResult";
    HoloRequest *request = holo_s3_send(upload->upload.site, &call, scratch);
    holo_s3_await(request);
    const char *id = holo_xml_text(holo_s3_document(request), "UploadId");
    if (!holo_s3_is_token(id))
        holo_s3_fail(request, HOLO_IO_ERROR, "the reply has no upload id");
    upload->id = holo_print(upload->arena, "%s", id);
    call = holo_s3_abort_call(upload->key, id);
    upload->abort = holo_s3_request(upload->upload.site, &call);
    add_to_manifest(upload, "<CompleteMultipartUpload>");
}

static void await_oldest_part(S3Upload *upload)
{
    HoloRequest **request = &upload->sending[upload->stored_count % PARTS_AT_ONCE];
    holo_s3_await(*request);
    const char *etag = (*request)->reply.etag;
    if (!holo_s3_is_token(etag))
        holo_s3_fail(*request, HOLO_IO_ERROR, "the reply has no ETag");
    add_to_manifest(
        upload, holo_print(upload->arena, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                           ++upload->stored_count, holo_xml_escape(etag, upload->arena)));
    holo_request_release(*request);
    *request = NULL;
}

static void send_part(S3Upload *upload)
{
    if (upload->id == NULL)
        holo_with_scratch(begin_parts, upload);
    if (upload->sent_count == MOST_PARTS)
        holo_raise(HOLO_LIMIT_EXCEEDED, "object \"%s%s\" would be larger than %zu MB",
                   upload->upload.site->root_url, upload->key, MOST_PARTS * (PART_SIZE >> 20));
    if (upload->sent_count - upload->stored_count == PARTS_AT_ONCE)
        await_oldest_part(upload);
    HoloS3Call call = write_call(upload, "PUT", contents(&upload->part));
    call.query[0] = "partNumber";
    call.query[1] = holo_print(upload->arena, "%u", upload->sent_count + 1);
    call.query[2] = "uploadId";
    call.query[3] = upload->id;
    HoloRequest *request = holo_s3_request(upload->upload.site, &call);
    upload->sending[upload->sent_count++ % PARTS_AT_ONCE] = request;
    holo_request_send(request);
    upload->part.size = 0;
}

static void append_to_upload(HoloUpload *self, HoloBytes data)
{
    S3Upload *upload = (S3Upload *)self;
    upload->size += data.length;
    while (data.length > 0) {
        if (upload->part.size == PART_SIZE)
            send_part(upload);
        size_t length = HOLO_MIN(data.length, PART_SIZE - upload->part.size);
        holo_put_bytes(&upload->part, data.data, length);
        data = (HoloBytes){data.data + length, data.length - length};
    }
}

static void put_whole(void *argument, HoloArena *scratch)
{
    const S3Upload *upload = argument;
    HoloS3Call call = write_call(upload, "PUT", contents(&upload->part));
    holo_s3_await(holo_s3_send(upload->upload.site, &call, scratch));
}

/* An attempt whose reply was lost may have completed the upload, which then is no more. */
static bool was_completed_before(const S3Upload *upload, const HoloRequest *request,
                                 HoloArena *scratch)
{
    HoloObject object;
    return strcmp(holo_s3_error_code(request), "NoSuchUpload") == 0 &&
           holo_s3_methods.find(upload->upload.site, upload->key, scratch, &object) &&
           object.size == upload->size;
}

static void complete_parts(void *argument, HoloArena *scratch)
{
    S3Upload *upload = argument;
    send_part(upload);
    while (upload->stored_count < upload->sent_count)
        await_oldest_part(upload);
    add_to_manifest(upload, "</CompleteMultipartUpload>");
    HoloS3Call call = write_call(upload, "POST", contents(&upload->manifest));
    call.query[0] = "uploadId";
    call.query[1] = upload->id;
    call.document = "CompleteMultipartUploadResult";
    HoloRequest *request = holo_s3_send(upload->upload.site, &call, scratch);
    holo_request_wait(request);
    if (!was_completed_before(upload, request, scratch))
        holo_s3_await(request);
    holo_request_release(upload->abort);
    upload->abort = NULL;
}

static void finish_upload(HoloUpload *self)
{
    S3Upload *upload = (S3Upload *)self;
    holo_with_scratch(upload->id == NULL ? put_whole : complete_parts, upload);
    holo_output_free(&upload->part);
    holo_output_free(&upload->manifest);
}

static void abandon_upload(HoloCleanup *self)
{
    const S3Upload *upload = (S3Upload *)self;
    for (int i = 0; i < PARTS_AT_ONCE; i++)
        if (upload->sending[i] != NULL)
            holo_request_release(upload->sending[i]);
    if (upload->abort != NULL)
        holo_request_send_and_forget(upload->abort);
}

HoloUpload *holo_s3_begin_upload(const HoloSite *site, const char *key, HoloArena *arena)
{
    S3Upload *upload = HOLO_NEW(arena, S3Upload);
    *upload = (S3Upload){
        .upload = {{.run = abandon_upload}, site, append_to_upload, finish_upload},
        .arena = arena,
        .key = key,
        .part.memory = arena->memory,
        .manifest.memory = arena->memory,
    };
    return &upload->upload;
}
