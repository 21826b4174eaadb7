/* As much of Protocol Buffers' wire format as ORC's footers use. */
#pragma once

#include "base/buffer.h"

void hr_orc_put_number(hr_buffer *message, unsigned field, uint64_t value);
void hr_orc_put_double(hr_buffer *message, unsigned field, double value);
void hr_orc_put_text(hr_buffer *message, unsigned field, hr_bytes value);
/* Leaves `inner` empty, for the next. */
void hr_orc_put_message(hr_buffer *message, unsigned field, hr_buffer *inner);

typedef struct hr_orc_entry {
    uint64_t field;
    uint64_t number; /* 0 unless it is a varint */
    hr_bytes bytes;  /* missing if it is a varint */
} hr_orc_entry;

/* False at the end of the message, and at damage, which sets `failed`. */
bool hr_orc_next_entry(hr_reader *message, hr_orc_entry *entry);

enum {
    HR_ORC_LAST_FIELD = 12
};

/* The last value of each field, by its number. Those that are absent are zeroed. */
typedef struct hr_orc_message {
    hr_orc_entry at[HR_ORC_LAST_FIELD + 1];
} hr_orc_message;

/* False if it is damaged. */
bool hr_orc_parse(hr_bytes bytes, hr_orc_message *message);
