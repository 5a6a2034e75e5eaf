/* What a command is, and what its function has to work with. */
#pragma once

#include "postgres.h"

#include "core/resp/reply.h"
#include "pg/kv/client.h"

#define HOLO_KV_SYNTAX_ERROR "ERR syntax error"
#define HOLO_KV_NOT_INTEGER "ERR value is not an integer or out of range"
#define HOLO_KV_NOT_FLOAT "ERR value is not a valid float"
#define HOLO_KV_NOT_POSITIVE "ERR value is out of range, must be positive"
#define HOLO_KV_WRONG_TYPE "WRONGTYPE Operation against a key holding the wrong kind of value"

/* The release of Redis whose replies these are. */
#define HOLO_KV_REDIS_VERSION "7.2.0"

typedef enum HoloKvFlag {
    HOLO_KV_READ = 1 << 0,
    HOLO_KV_WRITE = 1 << 1,
    HOLO_KV_ALL_KEYS = 1 << 2,
    HOLO_KV_FOR_GUESTS = 1 << 3,
    HOLO_KV_NEVER_QUEUED = 1 << 4,
} HoloKvFlag;

/* Which arguments may be keys. */
typedef enum HoloKvKeys {
    HOLO_KV_NO_KEYS,
    HOLO_KV_ONE_KEY,
    HOLO_KV_TWO_KEYS,
    HOLO_KV_EVERY_KEY,
    HOLO_KV_PAIRED_KEYS,
    HOLO_KV_COUNTED_KEYS, /* any of them, as a count among them says */
} HoloKvKeys;

typedef struct HoloKvCall HoloKvCall;

/* A list of them ends with a NULL name. */
typedef struct HoloKvCommand {
    const char *name;
    void (*run)(HoloKvCall *call);
    int arity; /* with the name; negated if it is a least number */
    int flags;
    HoloKvKeys keys;
    int variant; /* for a function that serves several */
} HoloKvCommand;

/* A command allocates in a context that is reset after it. Its keys are already locked. */
struct HoloKvCall {
    const HoloKvCommand *command;
    int count;
    const HoloBytes *arguments; /* the name is the first */
    HoloKvClient *client;
    HoloKvSession *session;
    HoloReply *reply;
    int64 now; /* in Unix milliseconds */
    bool writes;

    size_t reply_start;
    sigjmp_buf *refusal;
};

extern const HoloKvCommand holo_kv_connection_commands[];
extern const HoloKvCommand holo_kv_expiry_commands[];
extern const HoloKvCommand holo_kv_hash_commands[];
extern const HoloKvCommand holo_kv_info_commands[];
extern const HoloKvCommand holo_kv_key_commands[];
extern const HoloKvCommand holo_kv_lcs_commands[];
extern const HoloKvCommand holo_kv_multi_commands[];
extern const HoloKvCommand holo_kv_random_commands[];
extern const HoloKvCommand holo_kv_range_commands[];
extern const HoloKvCommand holo_kv_scan_commands[];
extern const HoloKvCommand holo_kv_set_commands[];
extern const HoloKvCommand holo_kv_algebra_commands[];
extern const HoloKvCommand holo_kv_sorted_set_commands[];
extern const HoloKvCommand holo_kv_string_commands[];

/*
 * Ends the command with an error as its whole reply. It undoes nothing, so call it before any
 * write, and not from within a statement. After a write, raise an ordinary error instead.
 */
_Noreturn void holo_kv_refuse(HoloKvCall *call, const char *format, ...) pg_attribute_printf(2, 3);
_Noreturn void holo_kv_refuse_arity(HoloKvCall *call);
_Noreturn void holo_kv_refuse_subcommand(HoloKvCall *call);

/* Whether the second argument is this word. If so, it refuses a wrong number of arguments. */
bool holo_kv_is_subcommand(HoloKvCall *call, const char *word, int arity);

static inline bool holo_kv_fits_arity(int count, int arity)
{
    return arity > 0 ? count == arity : count >= -arity;
}

int64 holo_kv_clock(void);

/* Whatever the case of the letters. `word` is in lower case. */
bool holo_kv_is_word(HoloBytes bytes, const char *word);

/* False if there is no such argument. */
bool holo_kv_argument_is(const HoloKvCall *call, int number, const char *word);

/* For a message: the start of the bytes, up to any NUL. */
const char *holo_kv_excerpt(HoloBytes bytes);

/* These refuse an argument that is not valid. A count must be at least `least`. */
int64 holo_kv_integer_argument(HoloKvCall *call, int number);
int64 holo_kv_count_argument(HoloKvCall *call, int number, int64 least, const char *error);
double holo_kv_double_argument(HoloKvCall *call, int number, const char *error);
int holo_kv_database_argument(HoloKvCall *call, int number);

/* The text of a sum. `text` has NULL data for 0, and is refused with `error` if it is no number. */
HoloBytes holo_kv_add_integer(HoloKvCall *call, HoloBytes text, int64 *addend_and_sum,
                              const char *error);
HoloBytes holo_kv_add_float(HoloKvCall *call, HoloBytes text, long double addend,
                            const char *error);

void holo_kv_reply_ok(HoloKvCall *call);

/* NULL data gives a null. */
void holo_kv_reply_value(HoloKvCall *call, HoloBytes value);
