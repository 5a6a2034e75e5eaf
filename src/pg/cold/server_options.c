#include "pg/cold/server_options.h"

#include "access/reloptions.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "common/int.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "core/base/print.h"
#include "pg/bridge/host.h"
#include "pg/foreign/options.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define LONGEST_NAME 255
#define LONGEST_CREDENTIAL 16384
#define SMALLEST_OBJECT 1024
#define LARGEST_OBJECT (INT64CONST(64) << 30)
#define LONGEST_TIMEOUT 3600

const char *holo_find_option(List *options, const char *name)
{
    ListCell *cell;
    foreach (cell, options)
        if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
            return defGetString(lfirst(cell));
    return NULL;
}

static const char *option_or(List *options, const char *name, const char *otherwise)
{
    const char *value = holo_find_option(options, name);
    return value != NULL ? value : otherwise;
}

/* `known` is a list with a comma and a space between names. */
static void check_names(List *options, const char *known)
{
    ListCell *cell;
    foreach (cell, options) {
        const char *name = lfirst_node(DefElem, cell)->defname;
        if (strchr(name, ',') != NULL ||
            strstr(psprintf(", %s,", known), psprintf(", %s,", name)) == NULL)
            ereport(ERROR,
                    (errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
                     errmsg("invalid option \"%s\"", name), errhidestmt(true),
                     *known != '\0' ? errhint("Valid options in this context are: %s.", known)
                                    : errhint("There are no valid options in this context.")));
    }
}

/* The value may be a secret or hold one, so neither it nor the statement is shown or logged. */
static void require(bool is_valid, const char *name, const char *hint)
{
    if (!is_valid)
        ereport(ERROR, (errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
                        errmsg("invalid value for option \"%s\"", name), errhidestmt(true),
                        errhint("%s", hint)));
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0' && strlen(text) <= LONGEST_NAME;
}

static const char *parse_endpoint(List *options)
{
    char *endpoint = pstrdup(option_or(options, "endpoint", ""));
    const char *hint = "Give https://HOST[:PORT], http://HOST[:PORT] or file:///FOLDER.";
    if (*endpoint == '\0')
        ereport(ERROR, (errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
                        errmsg("option \"endpoint\" is required"), errhint("%s", hint)));
    if (holo_ends_with(endpoint, "/"))
        endpoint[strlen(endpoint) - 1] = '\0';
    if (holo_starts_with(endpoint, HOLO_FILE_SCHEME "/")) {
        require(holo_key_is_safe(psprintf("%s/", endpoint + strlen(HOLO_FILE_SCHEME "/"))),
                "endpoint", "No part of the folder's path may be empty, \".\" or \"..\".");
        return endpoint;
    }
    require(holo_starts_with(endpoint, "http://") || holo_starts_with(endpoint, "https://"),
            "endpoint", hint);
    const char *host = strstr(endpoint, "://") + strlen("://");
    require(*host != '\0' && is_made_of(host, ALPHANUMERIC ".-_:[]"), "endpoint", hint);
    return endpoint;
}

static HoloSiteOptions parse_site(List *options)
{
    HoloSiteOptions site = {
        .endpoint = parse_endpoint(options),
        .bucket = option_or(options, "bucket", ""),
        .region = option_or(options, "region", "us-east-1"),
        .addressing = option_or(options, "addressing", "auto"),
        .ca_file = option_or(options, "ca_file", ""),
    };
    holo_parse_mapping_options(NIL, &site);
    if (*site.bucket == '\0' && !holo_starts_with(site.endpoint, HOLO_FILE_SCHEME))
        ereport(ERROR, (errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
                        errmsg("option \"bucket\" is required for an S3 endpoint")));
    require(is_made_of(site.bucket, ALPHANUMERIC ".-_") && *site.bucket != '.', "bucket",
            "A bucket's name has only letters, digits, dots, hyphens and underscores.");
    require(*site.region != '\0' && is_made_of(site.region, ALPHANUMERIC "-_"), "region",
            "Give a name such as eu-west-1.");
    require(strcmp(site.addressing, "auto") == 0 || strcmp(site.addressing, "path") == 0 ||
                strcmp(site.addressing, "virtual") == 0,
            "addressing", "Valid values are auto, path and virtual.");
    require(
        parse_int(option_or(options, "timeout", "10s"), &site.timeout_seconds, GUC_UNIT_S, NULL) &&
            site.timeout_seconds >= 1 && site.timeout_seconds <= LONGEST_TIMEOUT,
        "timeout", "Give a time from 1s to 1h.");
    return site;
}

static int64 parse_keep_deleted(const char *text)
{
    const Interval *interval = DatumGetIntervalP(DirectFunctionCall3(
        interval_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
    int64 days = (int64)interval->month * DAYS_PER_MONTH + interval->day;
    int64 microseconds = 0;
    require(!pg_mul_s64_overflow(days, USECS_PER_DAY, &microseconds) &&
                !pg_add_s64_overflow(microseconds, interval->time, &microseconds) &&
                microseconds >= 0 && microseconds <= USECS_PER_DAY * 366 * 1000,
            "keep_deleted", "Give an interval from zero to 1000 years.");
    return microseconds;
}

static uint64 parse_object_size(const char *text)
{
    int64 size = DatumGetInt64(DirectFunctionCall1(pg_size_bytes, CStringGetTextDatum(text)));
    require(size >= SMALLEST_OBJECT && size <= LARGEST_OBJECT, "object_size",
            "Give a size from 1kB to 64GB.");
    return (uint64)size;
}

HoloServerOptions holo_parse_server_options(List *options)
{
    check_names(options, "endpoint, region, bucket, addressing, ca_file, timeout, keep_deleted, "
                         "object_size, id");
    const char *id = holo_find_option(options, "id");
    HoloServerOptions server = {
        .site = parse_site(options),
        .has_id = id != NULL,
        .keep_deleted = parse_keep_deleted(option_or(options, "keep_deleted", "10 days")),
        .object_size = parse_object_size(option_or(options, "object_size", "256MB")),
    };
    if (server.has_id)
        server.id = *DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(id)));
    return server;
}

/* Credentials go into headers. */
static const char *parse_credential(List *options, const char *name)
{
    const char *value = option_or(options, name, "");
    bool is_valid = strlen(value) <= LONGEST_CREDENTIAL;
    for (const char *next = value; *next != '\0'; next++)
        is_valid &= *next > ' ' && *next <= '~';
    require(is_valid, name, "A credential has up to 16384 ASCII characters, and no spaces.");
    return value;
}

void holo_parse_mapping_options(List *options, HoloSiteOptions *site)
{
    check_names(options, "access_key_id, secret_access_key, session_token");
    site->access_key_id = parse_credential(options, "access_key_id");
    site->secret_access_key = parse_credential(options, "secret_access_key");
    site->session_token = parse_credential(options, "session_token");
    bool has_id = *site->access_key_id != '\0';
    if (has_id != (*site->secret_access_key != '\0') || (!has_id && *site->session_token != '\0'))
        ereport(ERROR, (errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
                        errmsg("a key needs both \"access_key_id\" and \"secret_access_key\""),
                        errhidestmt(true), errhint("For a public bucket, give no options.")));
}

static void validate_server(List *options)
{
    HoloSiteOptions site = holo_parse_server_options(options).site;
    bool is_folder = holo_starts_with(site.endpoint, HOLO_FILE_SCHEME);
    if ((is_folder || *site.ca_file != '\0') && !superuser())
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("only a superuser may create or change a server that has %s",
                               is_folder ? "a file:// endpoint" : "the option \"ca_file\"")));
}

HOLO_SQL_FUNCTION(holo_sql_validate_options);
Datum holo_sql_validate_options(PG_FUNCTION_ARGS)
{
    List *options = untransformRelOptions(PG_GETARG_DATUM(0));
    Oid catalog = PG_GETARG_OID(1);
    if (catalog == ForeignServerRelationId) {
        validate_server(options);
    } else if (catalog == UserMappingRelationId) {
        HoloSiteOptions unused;
        holo_parse_mapping_options(options, &unused);
    } else if (catalog == ForeignDataWrapperRelationId) {
        check_names(options, "");
    } else {
        holo_check_foreign_options(options, catalog);
    }
    PG_RETURN_VOID();
}
