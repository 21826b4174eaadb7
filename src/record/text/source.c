#include "record/text/source.h"

#include <errno.h>
#include <iconv.h>

enum {
    READ_BYTES = 64 << 10,
    MOST_GROWTH = 12, /* bytes of UTF-8 for one byte of any charset */
};

struct hr_text_source {
    const hr_record_input *input;
    uint64_t first_byte, next_byte;
    const char *charset; /* NULL for UTF-8 */
    iconv_t converter;
    hr_buffer raw;  /* for the converter */
    hr_buffer text; /* padding, text that was passed, and from `start` text to come */
    size_t start;
    bool has_start; /* no text has been dropped */
    uint64_t line;
};

static void restart(hr_text_source *source)
{
    source->next_byte = source->first_byte;
    source->text.size = 0;
    memset(hr_buffer_reserve(&source->text, 2 * HR_TEXT_PADDING), 0, 2 * HR_TEXT_PADDING);
    source->start = source->text.size = HR_TEXT_PADDING;
    source->line = 1;
    source->has_start = true;
    if (source->charset)
        iconv(source->converter, NULL, NULL, NULL, NULL);
}

/* Says what a file is, where the advice about its zero bytes or encoding would mislead. */
static bool check_signature(hr_bytes head, hr_error *error)
{
    static const struct {
        const char *signature, *advice;
    } kinds[] = {
        {"\x1f\x8b\x08", "compressed with gzip; unpack it first"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
        {"\xfd\x37zXZ", "compressed with xz; unpack it first"},
        {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "a workbook; save the sheet as CSV"},
        {"PAR1\x15", "Parquet; read it as that format"},
        {"Obj\x01", "Avro; read it as that format"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        size_t size = strlen(kinds[i].signature);
        if (size <= head.size && memcmp(head.data, kinds[i].signature, size) == 0)
            return hr_fail(error, "it is not text, but %s", kinds[i].advice);
    }
    return true;
}

static bool choose_charset(hr_text_source *source, const char *charset, hr_error *error)
{
    static const struct {
        const char *mark;
        size_t size;
        const char *charset;
    } marks[] = {
        {"\xef\xbb\xbf", 3, NULL},       {"\xff\xfe\0\0", 4, "UTF-32LE"},
        {"\0\0\xfe\xff", 4, "UTF-32BE"}, {"\xff\xfe", 2, "UTF-16LE"},
        {"\xfe\xff", 2, "UTF-16BE"},
    };
    char head[5] = {1, 1, 1, 1, 1};
    size_t size = MIN(source->input->size, sizeof head);
    if (size && !source->input->read(source->input->owner, head, size, 0, error))
        return false;
    if (!check_signature((hr_bytes){head, size}, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(marks) && !source->first_byte; i++) {
        if (memcmp(head, marks[i].mark, marks[i].size) == 0) {
            source->first_byte = marks[i].size;
            charset = marks[i].charset;
        }
    }
    if (!charset && !source->first_byte && (!head[0] || !head[1]))
        return hr_fail(error, "line 1: the text starts with zero bytes, so it is not UTF-8; name "
                              "its encoding with --charset, such as utf-16le");
    if (!charset || g_ascii_strcasecmp(charset, "utf-8") == 0)
        return true;
    source->converter = iconv_open("UTF-8", charset);
    if ((intptr_t)source->converter == -1)
        return hr_fail(error, "--charset '%s' is unknown; 'iconv --list' shows the names", charset);
    source->charset = charset;
    return true;
}

hr_text_source *hr_text_source_open(const hr_record_input *input, const char *charset,
                                    hr_error *error)
{
    g_autoptr(hr_text_source) source = g_new0(hr_text_source, 1);
    source->input = input;
    if (!choose_charset(source, charset, error))
        return NULL;
    restart(source);
    return g_steal_pointer(&source);
}

void hr_text_source_close(hr_text_source *source)
{
    if (!source)
        return;
    if (source->charset)
        iconv_close(source->converter);
    hr_buffer_clear(&source->raw);
    hr_buffer_clear(&source->text);
    g_free(source);
}

/* A character that the end of a read cuts is read again with the next. */
static bool convert(hr_text_source *source, size_t size, hr_error *error)
{
    size_t left = size, room = size * MOST_GROWTH;
    char *in = source->raw.data, *out = hr_buffer_reserve(&source->text, room);
    bool whole = iconv(source->converter, &in, &left, &out, &room) != (size_t)-1;
    bool cut = !whole && errno == EINVAL && left < size;
    source->next_byte += size - left;
    if (source->next_byte == source->input->size)
        iconv(source->converter, NULL, NULL, &out, &room);
    source->text.size = (size_t)(out - source->text.data);
    return whole || cut ||
           hr_fail(error,
                   "byte %" G_GUINT64_FORMAT " is not %s text; the input is damaged, or "
                   "--charset must name another encoding",
                   source->next_byte, source->charset);
}

static bool fill(hr_text_source *source, size_t wanted, hr_error *error)
{
    const hr_record_input *input = source->input;
    hr_buffer *text = &source->text;
    memmove(text->data + HR_TEXT_PADDING, text->data + source->start, text->size - source->start);
    text->size -= source->start - HR_TEXT_PADDING;
    source->has_start &= source->start == HR_TEXT_PADDING;
    source->start = HR_TEXT_PADDING;
    while (text->size - source->start < wanted && source->next_byte < input->size) {
        size_t size = MIN(input->size - source->next_byte, READ_BYTES);
        char *into = hr_buffer_reserve(source->charset ? &source->raw : text, size);
        if (!input->read(input->owner, into, size, source->next_byte, error))
            return false;
        if (!source->charset) {
            text->size += size;
            source->next_byte += size;
        } else if (!convert(source, size, error)) {
            return false;
        }
    }
    memset(hr_buffer_reserve(text, HR_TEXT_PADDING), 0, HR_TEXT_PADDING);
    return true;
}

bool hr_text_peek(hr_text_source *source, size_t size, hr_bytes *text, hr_error *error)
{
    if (source->text.size - source->start < size && source->next_byte < source->input->size &&
        !fill(source, size, error))
        return false;
    *text =
        (hr_bytes){source->text.data + source->start, MIN(size, source->text.size - source->start)};
    return true;
}

bool hr_text_peek_lines(hr_text_source *source, hr_bytes *text, hr_error *error)
{
    for (size_t size = HR_TEXT_CHUNK_BYTES; size <= HR_TEXT_ROW_BYTES; size *= 2) {
        if (!hr_text_peek(source, size, text, error))
            return false;
        if (text->size < size)
            return true;
        /* A return at the very end may be half of a CRLF. */
        text->size -= text->data[size - 1] == '\r';
        while (text->size && text->data[text->size - 1] != '\n' &&
               text->data[text->size - 1] != '\r')
            text->size--;
        if (text->size)
            return true;
    }
    return hr_fail(error, "line %" G_GUINT64_FORMAT " is longer than the limit of %d MiB",
                   source->line, HR_TEXT_ROW_BYTES >> 20);
}

void hr_text_advance(hr_text_source *source, size_t size, uint64_t lines)
{
    source->start += size;
    source->line += lines;
}

uint64_t hr_text_line(const hr_text_source *source)
{
    return source->line;
}

bool hr_text_seek_line(hr_text_source *source, uint64_t line, hr_error *error)
{
    if (source->has_start) {
        source->start = HR_TEXT_PADDING;
        source->line = 1;
    } else {
        restart(source);
    }
    while (source->line < line) {
        hr_bytes text;
        if (!hr_text_peek_lines(source, &text, error))
            return false;
        if (!text.size)
            break;
        while (text.size && source->line < line) {
            size_t before = text.size;
            hr_text_take_line(&text);
            hr_text_advance(source, before - text.size, 1);
        }
    }
    return true;
}

hr_bytes hr_text_take_line(hr_bytes *rest)
{
    const char *text = rest->data;
    size_t size = 0;
    while (size < rest->size && text[size] != '\n' && text[size] != '\r')
        size++;
    size_t next = size + (size < rest->size);
    next += next < rest->size && text[size] == '\r' && text[next] == '\n';
    *rest = (hr_bytes){text + next, rest->size - next};
    return (hr_bytes){text, size};
}
