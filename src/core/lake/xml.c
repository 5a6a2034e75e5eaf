#include "core/lake/xml.h"

#include <expat.h>
#include <limits.h>

#include "core/base/bits.h"
#include "core/codec/stream.h"

#define DEEPEST 16

/* Several times what a page of 1,000 keys has. */
#define MOST_ELEMENTS 200000

typedef struct Parse {
    XML_Parser parser;
    HoloBytes document;
    HoloArena *arena;
    HoloOutput text;
    HoloXml *root;
    HoloXml *open[DEEPEST];
    HoloXml **next_child[DEEPEST + 1];
    uint32_t depth;
    uint32_t element_count;
    bool is_refused;
} Parse;

/* Expat may still call some handlers afterwards. */
static void refuse(Parse *parse)
{
    parse->is_refused = true;
    XML_StopParser(parse->parser, XML_FALSE);
}

static void begin_element(void *argument, const char *name, const char **attributes HOLO_UNUSED)
{
    Parse *parse = argument;
    if (parse->is_refused || parse->depth == DEEPEST || ++parse->element_count > MOST_ELEMENTS) {
        refuse(parse);
        return;
    }
    HoloXml *element = HOLO_NEW(parse->arena, HoloXml);
    element->name = holo_bytes_copy(parse->arena, name, strlen(name) + 1).data;
    element->text = "";
    *parse->next_child[parse->depth] = element;
    parse->next_child[parse->depth] = &element->next;
    parse->open[parse->depth++] = element;
    parse->next_child[parse->depth] = &element->children;
    parse->text.size = 0;
}

static void add_text(void *argument, const char *text, int length)
{
    holo_put_bytes(&((Parse *)argument)->text, text, (size_t)length);
}

static void end_element(void *argument, const char *name HOLO_UNUSED)
{
    Parse *parse = argument;
    if (parse->is_refused)
        return;
    HoloXml *element = parse->open[--parse->depth];
    holo_put_byte(&parse->text, 0);
    if (element->children == NULL)
        element->text =
            holo_bytes_copy(parse->arena, parse->text.buffer.data, parse->text.size).data;
}

static void begin_document_type(void *argument, const char *name HOLO_UNUSED,
                                const char *system HOLO_UNUSED, const char *public HOLO_UNUSED,
                                int has_subset HOLO_UNUSED)
{
    refuse(argument);
}

static void run_parser(void *argument)
{
    Parse *parse = argument;
    XML_SetUserData(parse->parser, parse);
    XML_SetElementHandler(parse->parser, begin_element, end_element);
    XML_SetCharacterDataHandler(parse->parser, add_text);
    XML_SetStartDoctypeDeclHandler(parse->parser, begin_document_type);
    if (XML_Parse(parse->parser, parse->document.data, (int)parse->document.length, XML_TRUE) !=
        XML_STATUS_OK)
        parse->is_refused = true;
}

const HoloXml *holo_xml_parse(HoloBytes document, HoloArena *arena)
{
    /* A slow reply is padded, even before its declaration, where XML allows no space. */
    while (document.length > 0 && (unsigned char)*document.data <= ' ')
        document = (HoloBytes){document.data + 1, document.length - 1};
    if (document.length == 0 || document.length > INT_MAX)
        return NULL;
    Parse parse = {XML_ParserCreate("UTF-8"), document, arena, .text.memory = arena->memory};
    if (parse.parser == NULL)
        holo_raise(HOLO_OUT_OF_MEMORY, "out of memory");
    parse.next_child[0] = &parse.root;
    HoloStatus status;
    bool succeeded = holo_catch(run_parser, &parse, &status);
    XML_ParserFree(parse.parser);
    holo_output_free(&parse.text);
    if (!succeeded)
        holo_reraise(&status);
    return parse.is_refused ? NULL : parse.root;
}

const char *holo_xml_text(const HoloXml *element, const char *name)
{
    for (const HoloXml *child = element != NULL ? element->children : NULL; child != NULL;
         child = child->next)
        if (strcmp(child->name, name) == 0)
            return child->text;
    return "";
}

const char *holo_xml_escape(const char *text, HoloArena *arena)
{
    char *escaped = holo_alloc(arena, strlen(text) * strlen("&amp;") + 1);
    char *to = escaped;
    for (; *text != '\0'; text++) {
        const char *entity = *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : NULL;
        if (entity != NULL)
            to = stpcpy(to, entity);
        else
            *to++ = *text;
    }
    *to = '\0';
    return escaped;
}
