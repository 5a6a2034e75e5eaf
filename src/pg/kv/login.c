#include "pg/kv/login.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "libpq/crypt.h"
#include "utils/syscache.h"

#include "core/base/clock.h"
#include "core/resp/identity.h"
#include "pg/compat/kv.h"
#include "pg/kv/pace.h"

#define PENALTY_NS 100000000
#define LONGEST_PASSWORD 4096
#define REMEMBERED_LOGINS 256

/*
 * Checking a SCRAM secret takes milliseconds, and a pool may open thousands of connections. So
 * these are digests of a role's stored secret with a password that has matched it.
 */
static unsigned char proofs[REMEMBERED_LOGINS][HOLO_KV_DIGEST_SIZE];

static bool is_text(HoloBytes bytes, size_t longest)
{
    return bytes.length > 0 && bytes.length <= longest &&
           memchr(bytes.data, '\0', bytes.length) == NULL;
}

static Oid find_login_role(const char *name)
{
    HeapTuple tuple = SearchSysCache1(AUTHNAME, CStringGetDatum(name));
    if (tuple == NULL)
        return InvalidOid;
    Form_pg_authid form = (Form_pg_authid)GETSTRUCT(tuple);
    Oid role = form->rolcanlogin ? form->oid : InvalidOid;
    ReleaseSysCache(tuple);
    return role;
}

static bool has_password(Oid role, const char *name, HoloBytes password)
{
    /* It gives none if the password has expired. */
    const char *detail;
    const char *secret = get_role_password(name, &detail);
    if (secret == NULL)
        return false;
    unsigned char proof[HOLO_KV_DIGEST_SIZE];
    const char *salt = psprintf("%s %s", secret, name);
    holo_kv_digest((HoloBytes){salt, strlen(salt) + 1}, password, proof);
    unsigned char *remembered = proofs[role % REMEMBERED_LOGINS];
    if (memcmp(proof, remembered, sizeof proof) != 0 &&
        plain_crypt_verify(name, secret, pnstrdup(password.data, password.length), &detail) !=
            STATUS_OK)
        return false;
    memcpy(remembered, proof, sizeof proof);
    return true;
}

void holo_kv_log_in(HoloKvCall *call, HoloBytes name, HoloBytes password)
{
    bool is_valid = is_text(name, NAMEDATALEN - 1) && is_text(password, LONGEST_PASSWORD);
    const char *text = holo_kv_excerpt(name);
    Oid role = is_valid ? find_login_role(text) : InvalidOid;
    if (!OidIsValid(role) || !has_password(role, text, password) || !holo_may_connect(role)) {
        call->client->resume_at = holo_nanoseconds() + PENALTY_NS;
        if (OidIsValid(role))
            ereport(LOG, (errmsg("Redis login failed for role \"%s\"", text)));
        holo_kv_refuse(call, "WRONGPASS invalid username-password pair or user is disabled.");
    }
    call->session->rate_limit = holo_kv_role_rate_limit(role);
    call->session->role = role;
}
