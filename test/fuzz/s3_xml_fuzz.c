/* Any reply is parsed or refused, and a listing that is accepted keeps its promises. */
#include "core/base/print.h"
#include "core/lake/s3_listing.h"
#include "core/lake/s3_request.h"
#include "unit/check.h"

/* Bytes from 128 on stand for these, so that short inputs reach deep. */
static const char *const phrases[] = {
    "<Contents><ETag>\"e\"</ETag><Size>7</Size><LastModified>2024-2-9T1:0:0</LastModified><Key>p/",
    "</Key></Contents>",
    "<Upload><UploadId>u</UploadId><Initiated>2024-02-29T12:00:00Z</Initiated><Key>p/",
    "</Key></Upload>",
    "<Contents><Key>p/k</Key><LastModified>2024-02-29T12:00:00Z</LastModified><Size>",
    "</Size><ETag>",
    "</ETag></Contents>",
    "<EncodingType>url</EncodingType>",
    "<IsTruncated>false</IsTruncated>",
    "<NextContinuationToken>t</NextContinuationToken>",
    "<NextKeyMarker>k</NextKeyMarker>",
    "<a>",
    "</a>",
    "%00",
    "%2F",
    "&#13;&#10;",
    "<![CDATA[<]]>",
    "<!DOCTYPE a [<!ENTITY e \"x\">]>",
    "99999999999",
};

static void check_objects(const HoloXml *page, HoloArena *arena)
{
    HoloOutput found = {.memory = arena->memory};
    HoloListingCursor cursor = {.marker = "before"};
    if (!holo_read_object_page(page, "p/", arena, &found, &cursor))
        return;
    CHECK(cursor.marker == NULL || strcmp(cursor.marker, "before") != 0);
    const HoloObject *objects = found.buffer.data;
    for (size_t i = 0; i < found.size / sizeof *objects; i++)
        CHECK(holo_starts_with(objects[i].key, "p/") && objects[i].size <= INT64_MAX &&
              *objects[i].version != '\0' && strpbrk(objects[i].version, "\r\n") == NULL);
}

static void check_uploads(const HoloXml *page, HoloArena *arena)
{
    HoloOutput found = {.memory = arena->memory};
    if (!holo_read_upload_page(page, "p/", arena, &found, &(HoloListingCursor){0}))
        return;
    const HoloLeftover *uploads = found.buffer.data;
    for (size_t i = 0; i < found.size / sizeof *uploads; i++)
        CHECK(holo_starts_with(uploads[i].key, "p/") && *uploads[i].id != '\0');
}

static void check_escaping(const char *text, HoloArena *arena)
{
    if (!holo_s3_is_token(text))
        return;
    const char *document = holo_print(arena, "<a>%s</a>", holo_xml_escape(text, arena));
    const HoloXml *root = holo_xml_parse((HoloBytes){document, strlen(document)}, arena);
    CHECK(root != NULL && strcmp(root->text, text) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HoloArena arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}));
    HoloOutput text = {.memory = arena.memory};
    holo_put_bytes(&text, "<r>", 3);
    for (size_t i = 0; i < size; i++) {
        const char *phrase = phrases[data[i] % (sizeof phrases / sizeof *phrases)];
        holo_put_bytes(&text, data[i] < 128 ? (const char *)&data[i] : phrase,
                       data[i] < 128 ? 1 : strlen(phrase));
    }
    holo_put_bytes(&text, "</r>", 4);
    const HoloBytes documents[] = {{text.buffer.data, text.size},
                                   {(char *)text.buffer.data + 3, text.size - 7},
                                   {(const char *)data, size}};
    for (size_t i = 0; i < sizeof documents / sizeof *documents; i++) {
        const HoloXml *root = holo_xml_parse(documents[i], &arena);
        if (root == NULL)
            continue;
        check_objects(root, &arena);
        check_uploads(root, &arena);
    }
    char *plain = holo_alloc_zero(&arena, size + 1);
    check_escaping(size > 0 ? memcpy(plain, data, size) : plain, &arena);
    holo_memory_destroy(arena.memory);
    return 0;
}
