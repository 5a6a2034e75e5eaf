/* The server's side of TLS, between buffers. It never touches the socket. */
#pragma once

#include "core/resp/spool.h"

/* What a client's first byte is, if it speaks TLS. No request starts with it. */
#define HOLO_TLS_HANDSHAKE 0x16

typedef struct HoloTlsOptions {
    const char *certificate_file;
    const char *key_file;
    const char *ciphers;
    int least_version; /* as on the wire, or 0 for any */
} HoloTlsOptions;

typedef struct HoloTls {
    struct ssl_st *state;
    HoloSpool received;
    HoloSpool to_send;
} HoloTls;

/* For sessions from now on. Returns NULL, or why the earlier options stay. */
const char *holo_tls_configure(const HoloTlsOptions *options);

/* NULL if there are no options, or no memory. */
HoloTls *holo_tls_create(void);
void holo_tls_destroy(HoloTls *tls);

/* Each uses up its input, may add to `to_send`, and returns false if the session is over. */
bool holo_tls_decrypt(HoloTls *tls, HoloSpool *plain);
bool holo_tls_encrypt(HoloTls *tls, HoloBytes plain);
