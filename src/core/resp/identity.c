#include "core/resp/identity.h"

/* The EVP interface allocates for each digest, which costs more than a short key's hash. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

void holo_kv_digest(HoloBytes first, HoloBytes second, unsigned char *digest)
{
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, first.data, first.length);
    SHA256_Update(&state, second.data, second.length);
    SHA256_Final(digest, &state);
}

HoloKvId holo_kv_key_id(int database, HoloBytes key)
{
    unsigned char digest[HOLO_KV_DIGEST_SIZE];
    holo_kv_digest((HoloBytes){&(char){(char)database}, 1}, key, digest);
    HoloKvId result;
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof bits; i++)
        bits = bits << 8 | digest[sizeof result.id + i];
    result.slot =
        (int64_t)database << HOLO_KV_SLOT_BITS | (int64_t)(bits >> (64 - HOLO_KV_SLOT_BITS));
    memcpy(result.id, digest, sizeof result.id);
    return result;
}

HoloKvId holo_kv_member_id(const HoloKvId *key, HoloBytes member)
{
    unsigned char digest[HOLO_KV_DIGEST_SIZE];
    holo_kv_digest((HoloBytes){(const char *)key->id, sizeof key->id}, member, digest);
    HoloKvId result = {.slot = ~key->slot};
    memcpy(result.id, digest, sizeof result.id);
    return result;
}
