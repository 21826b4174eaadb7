/* The client's side of SASL's GSSAPI mechanism (RFC 4752), with the process's Kerberos tickets. */
#pragma once

#include "base/buffer.h"

/* Weakest first, with the values of the mechanism's bits. */
typedef enum hr_protection {
    HR_PROTECT_LOGIN = 1,
    HR_PROTECT_INTEGRITY = 2,
    HR_PROTECT_PRIVACY = 4,
} hr_protection;

typedef struct hr_kerberos hr_kerberos;

/* It will take the strongest protection that the server offers, and none below `least`. */
hr_kerberos *hr_kerberos_new(const char *principal, hr_protection least, hr_error *error);
void hr_kerberos_free(hr_kerberos *self);

/* Adds the answer to the server's challenge, the first of which is empty. */
bool hr_kerberos_answer(hr_kerberos *self, hr_bytes challenge, hr_buffer *out, hr_error *error);
/* What was agreed on; 0 until the last answer, by which the server has proved who it is. */
hr_protection hr_kerberos_protection(const hr_kerberos *self);

bool hr_kerberos_wrap(hr_kerberos *self, hr_bytes plain, hr_buffer *out, hr_error *error);
bool hr_kerberos_unwrap(hr_kerberos *self, hr_bytes wrapped, hr_buffer *out, hr_error *error);
