#include "pg/kv/command.h"

#include <math.h>
#include <time.h>

#include "common/int.h"
#include "utils/formatting.h"

#include "core/resp/identity.h"
#include "core/resp/number.h"

#define EXCERPT_LENGTH 128

void holo_kv_refuse(HoloKvCall *call, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    call->reply->buffer->length = call->reply_start;
    holo_reply_error(call->reply, text);
    siglongjmp(*call->refusal, 1);
}

void holo_kv_refuse_arity(HoloKvCall *call)
{
    holo_kv_refuse(call, "ERR wrong number of arguments for '%s' command", call->command->name);
}

void holo_kv_refuse_subcommand(HoloKvCall *call)
{
    const char *name = call->command->name;
    holo_kv_refuse(call, "ERR unknown subcommand '%s'. Try %s HELP.",
                   holo_kv_excerpt(call->arguments[1]), asc_toupper(name, strlen(name)));
}

bool holo_kv_is_subcommand(HoloKvCall *call, const char *word, int arity)
{
    if (!holo_kv_argument_is(call, 1, word))
        return false;
    if (!holo_kv_fits_arity(call->count, arity))
        holo_kv_refuse(call, "ERR wrong number of arguments for '%s|%s' command",
                       call->command->name, word);
    return true;
}

int64 holo_kv_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool holo_kv_is_word(HoloBytes bytes, const char *word)
{
    for (size_t i = 0; i < bytes.length; i++) {
        char c = bytes.data[i];
        if (word[i] == '\0' || (c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c) != word[i])
            return false;
    }
    return word[bytes.length] == '\0';
}

bool holo_kv_argument_is(const HoloKvCall *call, int number, const char *word)
{
    return number < call->count && holo_kv_is_word(call->arguments[number], word);
}

const char *holo_kv_excerpt(HoloBytes bytes)
{
    return pnstrdup(bytes.data, Min(bytes.length, EXCERPT_LENGTH));
}

int64 holo_kv_count_argument(HoloKvCall *call, int number, int64 least, const char *error)
{
    int64_t value;
    if (!holo_resp_parse_integer(call->arguments[number], &value) || value < least)
        holo_kv_refuse(call, "%s", error);
    return value;
}

int64 holo_kv_integer_argument(HoloKvCall *call, int number)
{
    return holo_kv_count_argument(call, number, PG_INT64_MIN, HOLO_KV_NOT_INTEGER);
}

double holo_kv_double_argument(HoloKvCall *call, int number, const char *error)
{
    double value;
    if (!holo_resp_parse_double(call->arguments[number], &value))
        holo_kv_refuse(call, "%s", error);
    return value;
}

int holo_kv_database_argument(HoloKvCall *call, int number)
{
    int64 db = holo_kv_integer_argument(call, number);
    if (db < 0 || db >= HOLO_KV_DATABASES)
        holo_kv_refuse(call, "ERR DB index is out of range");
    return (int)db;
}

HoloBytes holo_kv_add_integer(HoloKvCall *call, HoloBytes text, int64 *addend_and_sum,
                              const char *error)
{
    int64_t value = 0;
    if (text.data != NULL && !holo_resp_parse_integer(text, &value))
        holo_kv_refuse(call, "%s", error);
    if (pg_add_s64_overflow(value, *addend_and_sum, addend_and_sum))
        holo_kv_refuse(call, "ERR increment or decrement would overflow");
    char *sum = palloc(HOLO_RESP_NUMBER_SIZE);
    return (HoloBytes){sum, holo_resp_print_integer(*addend_and_sum, sum)};
}

HoloBytes holo_kv_add_float(HoloKvCall *call, HoloBytes text, long double addend, const char *error)
{
    long double value = 0;
    if (text.data != NULL && !holo_resp_parse_long_double(text, &value))
        holo_kv_refuse(call, "%s", error);
    if (!isfinite(value + addend))
        holo_kv_refuse(call, "ERR increment would produce NaN or Infinity");
    char *sum = palloc(HOLO_RESP_LONG_DOUBLE_SIZE);
    return (HoloBytes){sum, holo_resp_print_long_double(value + addend, sum)};
}

void holo_kv_reply_ok(HoloKvCall *call)
{
    holo_reply_status(call->reply, "OK");
}

void holo_kv_reply_value(HoloKvCall *call, HoloBytes value)
{
    if (value.data == NULL)
        holo_reply_null(call->reply);
    else
        holo_reply_bytes(call->reply, value);
}
