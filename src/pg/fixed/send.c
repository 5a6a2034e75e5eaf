#include "pg/fixed/send.h"

#include "access/printtup.h"
#include "catalog/pg_type_d.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/fixed/key.h"

#define DATA_ROW_MESSAGE 'D'
#define TEXT_FORMAT 0
#define BINARY_FORMAT 1

/* Room for a length and any value of a fixed size. */
#define FIELD_ROOM 64

typedef enum Method {
    BY_OUTPUT_FUNCTION,
    BY_SEND_FUNCTION,
    AS_STRING,
    AS_DIGITS,
    AS_BIG_ENDIAN,
    AS_LETTER,
} Method;

typedef struct Column {
    Method method;
    int width;
    FmgrInfo function;
} Column;

typedef struct Sender {
    DestReceiver base;
    Portal portal;
    StringInfoData message;
    MemoryContext row_context; /* NULL until a function is called */
    MemoryContext context;
    Column columns[FLEXIBLE_ARRAY_MEMBER];
} Sender;

static Method method_for(Oid type, bool is_binary)
{
    switch (type) {
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
        return AS_STRING;
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return is_binary ? AS_BIG_ENDIAN : AS_DIGITS;
    case BOOLOID:
        return is_binary ? BY_SEND_FUNCTION : AS_LETTER;
    case FLOAT8OID:
    case DATEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return is_binary ? AS_BIG_ENDIAN : BY_OUTPUT_FUNCTION;
    default:
        return is_binary ? BY_SEND_FUNCTION : BY_OUTPUT_FUNCTION;
    }
}

static int format_of(Portal portal, int column)
{
    return portal->formats == NULL ? TEXT_FORMAT : portal->formats[column];
}

static void start(DestReceiver *receiver, int operation pg_attribute_unused(), TupleDesc descriptor)
{
    Sender *sender = (Sender *)receiver;
    Portal portal = sender->portal;
    initStringInfo(&sender->message);
    if (receiver->mydest == DestRemote)
        SendRowDescriptionMessage(&sender->message, descriptor, FetchPortalTargetList(portal),
                                  portal->formats);
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        Column *column = &sender->columns[i];
        column->method = method_for(attribute->atttypid, format_of(portal, i) == BINARY_FORMAT);
        column->width = attribute->attlen;
        column->function.fn_oid = InvalidOid;
    }
}

static void add_field(StringInfo message, const char *bytes, int length)
{
    if (message->maxlen - message->len <= length + (int)sizeof(int32))
        enlargeStringInfo(message, length + (int)sizeof(int32));
    pq_writeint32(message, length);
    memcpy(message->data + message->len, bytes, length);
    message->len += length;
}

static void add_digits(StringInfo message, int64 integer)
{
    int length = pg_lltoa(integer, message->data + message->len + sizeof(int32));
    pq_writeint32(message, length);
    message->len += length;
}

static void add_big_endian(StringInfo message, int64 integer, int width)
{
    pq_writeint32(message, width);
    if (width == sizeof(int64))
        pq_writeint64(message, integer);
    else if (width == sizeof(int32))
        pq_writeint32(message, (int32)integer);
    else
        pq_writeint16(message, (int16)integer);
}

static void enter_row_context(Sender *sender)
{
    if (sender->row_context == NULL)
        sender->row_context =
            AllocSetContextCreate(sender->context, "holo sender", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(sender->row_context);
}

static void add_string(Sender *sender, Datum value)
{
    struct varlena *string = (struct varlena *)DatumGetPointer(value);
    if (VARATT_IS_COMPRESSED(string) || VARATT_IS_EXTERNAL(string)) {
        enter_row_context(sender);
        string = pg_detoast_datum_packed(string);
    }
    add_field(&sender->message, VARDATA_ANY(string), (int)VARSIZE_ANY_EXHDR(string));
}

static void find_function(const Sender *sender, Column *column, Oid type)
{
    Oid function;
    bool is_varlena;
    if (column->method == BY_SEND_FUNCTION)
        getTypeBinaryOutputInfo(type, &function, &is_varlena);
    else
        getTypeOutputInfo(type, &function, &is_varlena);
    fmgr_info_cxt(function, &column->function, sender->context);
}

static void add_by_function(Sender *sender, Column *column, Datum value)
{
    enter_row_context(sender);
    if (column->method == BY_SEND_FUNCTION) {
        bytea *bytes = SendFunctionCall(&column->function, value);
        add_field(&sender->message, VARDATA(bytes), (int)VARSIZE(bytes) - VARHDRSZ);
    } else {
        const char *text = OutputFunctionCall(&column->function, value);
        add_field(&sender->message, text, (int)strlen(text));
    }
}

static void add_value(Sender *sender, Column *column, Datum value)
{
    switch (column->method) {
    case AS_STRING:
        add_string(sender, value);
        break;
    case AS_DIGITS:
        add_digits(&sender->message, holo_widen(value, column->width));
        break;
    case AS_BIG_ENDIAN:
        add_big_endian(&sender->message, holo_widen(value, column->width), column->width);
        break;
    case AS_LETTER:
        add_field(&sender->message, DatumGetBool(value) ? "t" : "f", 1);
        break;
    default:
        add_by_function(sender, column, value);
    }
}

static bool send_row(TupleTableSlot *row, DestReceiver *receiver)
{
    Sender *sender = (Sender *)receiver;
    StringInfo message = &sender->message;
    TupleDesc descriptor = row->tts_tupleDescriptor;
    MemoryContext previous = CurrentMemoryContext;
    slot_getallattrs(row);
    pq_beginmessage_reuse(message, DATA_ROW_MESSAGE);
    pq_writeint16(message, descriptor->natts);
    for (int i = 0; i < descriptor->natts; i++) {
        Column *column = &sender->columns[i];
        if (column->method <= BY_SEND_FUNCTION && !OidIsValid(column->function.fn_oid))
            find_function(sender, column, TupleDescAttr(descriptor, i)->atttypid);
        if (message->maxlen - message->len <= FIELD_ROOM)
            enlargeStringInfo(message, FIELD_ROOM);
        if (row->tts_isnull[i])
            pq_writeint32(message, -1);
        else
            add_value(sender, column, row->tts_values[i]);
    }
    pq_endmessage_reuse(message);
    MemoryContextSwitchTo(previous);
    if (sender->row_context != NULL)
        MemoryContextReset(sender->row_context);
    return true;
}

static void shut_down(DestReceiver *receiver)
{
    Sender *sender = (Sender *)receiver;
    if (sender->row_context != NULL)
        MemoryContextDelete(sender->row_context);
    pfree(sender->message.data);
    pfree(sender);
}

/* Another library may have put a receiver of its own before the client. */
static bool is_standard(const DestReceiver *receiver)
{
    static bool (*standard)(TupleTableSlot *, DestReceiver *);
    if (standard == NULL)
        standard = printtup_create_DR(DestRemote)->receiveSlot;
    return receiver->receiveSlot == standard;
}

static bool has_known_formats(Portal portal, int count)
{
    for (int i = 0; i < count; i++)
        if (format_of(portal, i) != TEXT_FORMAT && format_of(portal, i) != BINARY_FORMAT)
            return false;
    return true;
}

DestReceiver *holo_quick_receiver(const QueryDesc *query)
{
    int count = query->tupDesc->natts;

    if (!is_standard(query->dest) || ActivePortal == NULL || ActivePortal->queryDesc != query ||
        pg_get_client_encoding() != GetDatabaseEncoding() ||
        !has_known_formats(ActivePortal, count))
        return query->dest;
    MemoryContext context = query->estate->es_query_cxt;
    Sender *sender =
        MemoryContextAlloc(context, offsetof(Sender, columns) + count * sizeof(Column));
    sender->base = (DestReceiver){.receiveSlot = send_row,
                                  .rStartup = start,
                                  .rShutdown = shut_down,
                                  .mydest = query->dest->mydest};
    sender->portal = ActivePortal;
    sender->row_context = NULL;
    sender->context = context;
    return &sender->base;
}
