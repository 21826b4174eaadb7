#include "record/orc/proto.h"

enum {
    VARINT = 0,
    EIGHT_BYTES = 1,
    COUNTED = 2,
    FOUR_BYTES = 5,
};

void hr_orc_put_number(hr_buffer *message, unsigned field, uint64_t value)
{
    hr_put_varint(message, field << 3 | VARINT);
    hr_put_varint(message, value);
}

void hr_orc_put_double(hr_buffer *message, unsigned field, double value)
{
    hr_put_varint(message, field << 3 | EIGHT_BYTES);
    hr_put_raw(message, &value, sizeof value);
}

void hr_orc_put_text(hr_buffer *message, unsigned field, hr_bytes value)
{
    hr_put_varint(message, field << 3 | COUNTED);
    hr_put_varint(message, value.size);
    hr_put_raw(message, value.data, value.size);
}

void hr_orc_put_message(hr_buffer *message, unsigned field, hr_buffer *inner)
{
    hr_orc_put_text(message, field, hr_buffer_bytes(inner));
    inner->size = 0;
}

bool hr_orc_next_entry(hr_reader *message, hr_orc_entry *entry)
{
    if (message->failed || message->rest.size == 0)
        return false;
    uint64_t tag = hr_get_varint(message), type = tag & 7;
    *entry = (hr_orc_entry){.field = tag >> 3};
    if (type == VARINT)
        entry->number = hr_get_varint(message);
    else if (type == COUNTED)
        entry->bytes = hr_get_raw(message, hr_get_varint(message));
    else if (type == EIGHT_BYTES || type == FOUR_BYTES)
        entry->bytes = hr_get_raw(message, type == EIGHT_BYTES ? 8 : 4);
    else
        message->failed = true;
    return !message->failed;
}

bool hr_orc_parse(hr_bytes bytes, hr_orc_message *message)
{
    *message = (hr_orc_message){0};
    hr_reader reader = {bytes};
    for (hr_orc_entry entry; hr_orc_next_entry(&reader, &entry);)
        if (entry.field <= HR_ORC_LAST_FIELD)
            message->at[entry.field] = entry;
    return !reader.failed;
}
