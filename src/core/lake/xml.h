/* S3's small XML documents, as trees. Attributes are left out. */
#pragma once

#include "core/vector/value.h"

typedef struct HoloXml {
    const char *name;
    const char *text; /* empty if it has children */
    struct HoloXml *children;
    struct HoloXml *next;
} HoloXml;

/* NULL if the bytes are no whole document, declare a document type, or nest too deeply. */
const HoloXml *holo_xml_parse(HoloBytes document, HoloArena *arena);

/* The text of an element's first child of some name. Empty if it has none, or is NULL. */
const char *holo_xml_text(const HoloXml *element, const char *name);

/* Text as it may stand between tags. */
const char *holo_xml_escape(const char *text, HoloArena *arena);
