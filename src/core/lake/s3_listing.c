#include "core/lake/s3_listing.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/print.h"
#include "core/lake/s3_request.h"

#define MOST_DIGITS 18

const char *holo_parse_size(const char *text, uint64_t *size)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS)
        return NULL;
    *size = strtoull(text, NULL, 10);
    return text + digits;
}

static bool parse_time(const char *text, int64_t *seconds)
{
    struct tm parts = {0};
    if (strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) == NULL)
        return false;
    *seconds = timegm(&parts);
    return true;
}

/* A store that does not know the parameter encoding-type says nothing of it, and escapes nothing.
 */
static const char *decode_key(const HoloXml *page, const char *text, HoloArena *arena)
{
    char *key = holo_print(arena, "%s", text);
    if (strcmp(holo_xml_text(page, "EncodingType"), "url") != 0)
        return key;
    char *to = key;
    for (; *text != '\0'; text++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *to++ = (char)strtol((const char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            *to++ = (char)(*text == '+' ? ' ' : *text);
        }
    }
    *to = '\0';
    return key;
}

static bool is_truncated(const HoloXml *page)
{
    return strcmp(holo_xml_text(page, "IsTruncated"), "false") != 0;
}

static bool is_same(const char *before, const char *after)
{
    return strcmp(before != NULL ? before : "", after != NULL ? after : "") == 0;
}

/* A cursor that stands still would be followed for ever. */
static bool move_cursor(const HoloXml *page, HoloListingCursor next, HoloListingCursor *cursor)
{
    HoloListingCursor before = *cursor;
    *cursor = is_truncated(page) ? next : (HoloListingCursor){0};
    return !is_truncated(page) ||
           (*next.marker != '\0' && !(is_same(before.marker, next.marker) &&
                                      is_same(before.upload_marker, next.upload_marker)));
}

bool holo_read_object_page(const HoloXml *page, const char *prefix, HoloArena *arena,
                           HoloOutput *found, HoloListingCursor *cursor)
{
    for (const HoloXml *item = page->children; item != NULL; item = item->next) {
        if (strcmp(item->name, "Contents") != 0)
            continue;
        HoloObject object = {
            .key = decode_key(page, holo_xml_text(item, "Key"), arena),
            .version = holo_print(arena, "%s", holo_xml_text(item, "ETag")),
        };
        const char *end = holo_parse_size(holo_xml_text(item, "Size"), &object.size);
        if (end == NULL || *end != '\0' || !holo_starts_with(object.key, prefix) ||
            !parse_time(holo_xml_text(item, "LastModified"), &object.modified))
            return false;
        if (holo_ends_with(object.key, "/"))
            continue;
        if (!holo_s3_is_token(object.version))
            return false;
        holo_put_bytes(found, &object, sizeof object);
    }
    const char *token = holo_print(arena, "%s", holo_xml_text(page, "NextContinuationToken"));
    return move_cursor(page, (HoloListingCursor){.marker = token}, cursor);
}

bool holo_read_upload_page(const HoloXml *page, const char *prefix, HoloArena *arena,
                           HoloOutput *found, HoloListingCursor *cursor)
{
    for (const HoloXml *item = page->children; item != NULL; item = item->next) {
        if (strcmp(item->name, "Upload") != 0)
            continue;
        HoloLeftover leftover = {
            .key = decode_key(page, holo_xml_text(item, "Key"), arena),
            .id = holo_print(arena, "%s", holo_xml_text(item, "UploadId")),
        };
        /* Aborting with no id would delete the object. */
        if (!holo_s3_is_token(leftover.id) ||
            !parse_time(holo_xml_text(item, "Initiated"), &leftover.began))
            return false;
        if (*leftover.key != '\0' && holo_starts_with(leftover.key, prefix))
            holo_put_bytes(found, &leftover, sizeof leftover);
    }
    HoloListingCursor next = {
        decode_key(page, holo_xml_text(page, "NextKeyMarker"), arena),
        holo_print(arena, "%s", holo_xml_text(page, "NextUploadIdMarker")),
    };
    return move_cursor(page, next, cursor);
}
