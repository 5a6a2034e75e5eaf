#include "core/resp/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

static SSL_CTX *context;

const char *holo_tls_configure(const HoloTlsOptions *options)
{
    ERR_clear_error();
    SSL_CTX *next = SSL_CTX_new(TLS_server_method());
    if (next == NULL)
        return "out of memory";

    /* With no passphrase at all, OpenSSL would ask for one at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(next, "");
    SSL_CTX_set_options(next, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_NO_COMPRESSION |
                                  SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(next, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(next, 0);
    SSL_CTX_set_mode(next, SSL_MODE_RELEASE_BUFFERS);
    if (SSL_CTX_use_certificate_chain_file(next, options->certificate_file) != 1 ||
        SSL_CTX_use_PrivateKey_file(next, options->key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(next) != 1 ||
        SSL_CTX_set_cipher_list(next, options->ciphers) != 1 ||
        SSL_CTX_set_min_proto_version(next, options->least_version) != 1) {
        SSL_CTX_free(next);
        return ERR_error_string(ERR_get_error(), NULL);
    }
    SSL_CTX_free(context);
    context = next;
    return NULL;
}

HoloTls *holo_tls_create(void)
{
    HoloTls *tls = context != NULL ? calloc(1, sizeof *tls) : NULL;
    if (tls == NULL)
        return NULL;
    tls->state = SSL_new(context);
    if (tls->state != NULL) {
        SSL_set_bio(tls->state, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
        SSL_set_accept_state(tls->state);
        if (SSL_get_rbio(tls->state) != NULL && SSL_get_wbio(tls->state) != NULL)
            return tls;
    }
    holo_tls_destroy(tls);
    return NULL;
}

void holo_tls_destroy(HoloTls *tls)
{
    SSL_free(tls->state);
    holo_spool_free(&tls->received);
    holo_spool_free(&tls->to_send);
    free(tls);
}

static bool take_output(HoloTls *tls)
{
    BIO *output = SSL_get_wbio(tls->state);
    size_t length = BIO_ctrl_pending(output);
    if (length == 0)
        return true;
    if (!holo_spool_try_reserve(&tls->to_send, length))
        return false;
    tls->to_send.length += BIO_read(output, tls->to_send.data + tls->to_send.length, (int)length);
    return true;
}

bool holo_tls_decrypt(HoloTls *tls, HoloSpool *plain)
{
    ERR_clear_error();
    int length = (int)tls->received.length;
    tls->received.length = 0;
    if (BIO_write(SSL_get_rbio(tls->state), tls->received.data, length) != length)
        return false;
    char record[SSL3_RT_MAX_PLAIN_LENGTH];
    while ((length = SSL_read(tls->state, record, sizeof record)) > 0) {
        if (!holo_spool_try_reserve(plain, length))
            return false;
        holo_spool_append(plain, record, length);
    }
    return take_output(tls) && SSL_get_error(tls->state, length) == SSL_ERROR_WANT_READ;
}

bool holo_tls_encrypt(HoloTls *tls, HoloBytes plain)
{
    ERR_clear_error();
    for (size_t done = 0, length; done < plain.length; done += length) {
        length = plain.length - done;
        length = length < SSL3_RT_MAX_PLAIN_LENGTH ? length : SSL3_RT_MAX_PLAIN_LENGTH;
        if (SSL_write(tls->state, plain.data + done, (int)length) <= 0 || !take_output(tls))
            return false;
    }
    return true;
}
