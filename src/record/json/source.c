#include "record/json/source.h"

#include "record/text/source.h"

#include <inttypes.h>

enum {
    READ_BYTES = 64 << 10,
    /* A token that the window cut is found faulty no further than this from the cut. */
    LONGEST_CUT_TOKEN = 16,
};

typedef struct place {
    uint64_t line, column;
} place;

typedef enum expectation {
    ANYTHING, /* outside an array */
    ITEM_OR_CLOSER,
    ITEM,
    SEPARATOR,
    MEMBER, /* of a wrapper: an object on the way to the records */
    MEMBER_SEPARATOR,
} expectation;

typedef struct position {
    expectation expecting;
    size_t depth; /* in wrappers */
    bool found;   /* the outermost has shown its records */
} position;

struct hr_json_source {
    hr_text_source *text;
    bool by_line, exhausted;
    char **path; /* the keys that lead to the records, or NULL */
    position now;
    hr_buffer window; /* a copy of the text, since the scanner needs a NUL put after it */
    hr_json_scanner scanner;
    hr_bytes record;
    /* Lines are counted only when they are asked for or leave the window. */
    const char *counted;
    place counted_place;
};

static size_t count_characters(const char *at, const char *end)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    size_t count = 0;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        count += ((~word >> 7 | word >> 6) & ones) * ones >> 56;
    }
    for (; at < end; at++)
        count += (*at & 0xc0) != 0x80;
    return count;
}

static place advance(place from, const char *at, const char *end)
{
    for (const char *next; (next = memchr(at, '\n', (size_t)(end - at))); at = next + 1)
        from = (place){from.line + 1, 1};
    from.column += count_characters(at, end);
    return from;
}

static place count_to(hr_json_source *source, const char *at)
{
    source->counted_place = advance(source->counted_place, source->counted, at);
    source->counted = at;
    return source->counted_place;
}

/* Reports the scanner's fault, which is not before `start`. */
static bool report(hr_json_source *source, const char *start, hr_error *error)
{
    place fault = advance(count_to(source, start), start, source->scanner.at);
    return hr_fail(error, "line %" PRIu64 ", column %" PRIu64 ": %s", fault.line, fault.column,
                   source->scanner.error.message);
}

static bool read_more(hr_json_source *source, size_t size, hr_error *error)
{
    for (hr_bytes piece; size && !source->exhausted; size -= piece.size) {
        if (!hr_text_peek(source->text, MIN(size, HR_TEXT_CHUNK_BYTES), &piece, error))
            return false;
        hr_put_raw(&source->window, piece.data, piece.size);
        hr_text_advance(source->text, piece.size, 0);
        source->exhausted = piece.size == 0;
    }
    return true;
}

/* Keeps what the scanner has not passed, and at least doubles it, so that parsing a large record
 * again after each refill takes linear time. */
static bool refill(hr_json_source *source, hr_error *error)
{
    hr_json_scanner *scanner = &source->scanner;
    hr_buffer *window = &source->window;
    size_t kept = (size_t)(scanner->end - scanner->at);
    if (kept >= HR_MAX_PIECE_BYTES) {
        hr_fail(&scanner->error, "a record is larger than %d MiB; %s", HR_MAX_PIECE_BYTES >> 20,
                source->by_line ? "if the file is one array, read it as json"
                                : "if it wraps an array of records, name its key with --records");
        return report(source, scanner->at, error);
    }
    count_to(source, scanner->at);
    memmove(window->data, scanner->at, kept);
    window->size = kept;
    bool read = read_more(source, MIN(MAX(kept, READ_BYTES), HR_MAX_PIECE_BYTES - kept), error);
    memset(hr_buffer_reserve(window, HR_JSON_BLOCK), 0, HR_JSON_BLOCK);
    source->counted = scanner->at = window->data;
    scanner->end = window->data + window->size;
    return read;
}

hr_json_source *hr_json_source_new(const hr_record_input *input, const hr_read_options *options,
                                   bool by_line, hr_error *error)
{
    hr_text_source *text = hr_text_source_open(input, options->charset, error);
    if (!text)
        return NULL;
    g_autoptr(hr_json_source) source = g_new(hr_json_source, 1);
    *source = (hr_json_source){text, .by_line = by_line, .counted_place = {1, 1}};
    if (options->records && *options->records) {
        source->path = g_strsplit(options->records, ".", -1);
        source->by_line = false;
    }
    source->counted = hr_buffer_reserve(&source->window, HR_JSON_BLOCK);
    source->scanner.at = source->scanner.end = source->counted;
    return refill(source, error) ? g_steal_pointer(&source) : NULL;
}

void hr_json_source_free(hr_json_source *source)
{
    if (!source)
        return;
    hr_text_source_close(source->text);
    hr_buffer_clear(&source->window);
    hr_buffer_clear(&source->scanner.unescaped);
    g_strfreev(source->path);
    g_free(source);
}

static bool may_be_cut(const hr_json_source *source)
{
    return !source->exhausted && source->scanner.end - source->scanner.at < LONGEST_CUT_TOKEN;
}

/* Files that were joined have a byte-order mark at each join. */
static bool find_token(hr_json_source *source, hr_error *error)
{
    hr_json_scanner *scanner = &source->scanner;
    for (;;) {
        hr_json_peek(scanner);
        if (may_be_cut(source)) {
            if (!refill(source, error))
                return false;
        } else if (memcmp(scanner->at, "\xef\xbb\xbf", 3) == 0) {
            count_to(source, scanner->at);
            source->counted = scanner->at += 3;
        } else {
            return true;
        }
    }
}

static bool enter_wrapper(hr_json_scanner *scanner, position *now)
{
    if (!hr_json_take(scanner, '{'))
        return hr_json_expected(scanner, "an object, since --records names a key in it");
    now->depth++;
    now->expecting = hr_json_peek(scanner) == '}' ? MEMBER_SEPARATOR : MEMBER;
    return true;
}

static bool pass_member(char **path, hr_json_scanner *scanner, position *now)
{
    hr_bytes key;
    if (!hr_json_key(scanner, &key))
        return false;
    now->expecting = MEMBER_SEPARATOR;
    if (!hr_bytes_equal(key, hr_bytes_of(path[now->depth - 1])))
        return hr_json_skip(scanner);
    if (path[now->depth])
        return enter_wrapper(scanner, now);
    now->found = true;
    now->expecting = ITEM_OR_CLOSER;
    return hr_json_take(scanner, '[') ||
           hr_json_expected(scanner, "the array that --records names");
}

static bool pass_member_separator(hr_json_scanner *scanner, position *now)
{
    bool more;
    if (!hr_json_separator(scanner, '}', &more))
        return false;
    now->depth -= !more;
    now->expecting = more ? MEMBER : now->depth ? MEMBER_SEPARATOR : ANYTHING;
    return now->depth || now->found ||
           hr_fail(&scanner->error, "the object ends without the key that --records names");
}

/* Takes one step through what is not a record. */
static bool pass_frame(hr_json_source *source, position *now)
{
    hr_json_scanner *scanner = &source->scanner;
    if (now->expecting == MEMBER)
        return pass_member(source->path, scanner, now);
    if (now->expecting == MEMBER_SEPARATOR)
        return pass_member_separator(scanner, now);
    if (now->expecting == ANYTHING && source->path) {
        now->found = false;
        return enter_wrapper(scanner, now);
    }
    if (now->expecting == ANYTHING) {
        now->expecting = ITEM_OR_CLOSER;
        return hr_json_take(scanner, '[');
    }
    bool more, passed = hr_json_separator(scanner, ']', &more);
    now->expecting = more ? ITEM : now->depth ? MEMBER_SEPARATOR : ANYTHING;
    return passed;
}

static bool is_at_record(const hr_json_source *source)
{
    char next = *source->scanner.at;
    if (source->now.expecting == ANYTHING)
        return source->by_line || (!source->path && next != '[');
    return source->now.expecting == ITEM ||
           (source->now.expecting == ITEM_OR_CLOSER && next != ']');
}

static hr_json_step find_record(hr_json_source *source, hr_error *error)
{
    hr_json_scanner *scanner = &source->scanner;
    position *now = &source->now;
    while (find_token(source, error)) {
        if (now->expecting == ANYTHING && scanner->at == scanner->end)
            return HR_JSON_END;
        if (is_at_record(source)) {
            now->expecting = now->expecting == ANYTHING ? ANYTHING : SEPARATOR;
            return HR_JSON_RECORD;
        }
        const char *start = scanner->at;
        position next = *now;
        bool passed = pass_frame(source, &next);
        if (may_be_cut(source)) {
            scanner->at = start;
            if (!refill(source, error))
                break;
        } else if (passed) {
            *now = next;
        } else {
            report(source, start, error);
            break;
        }
    }
    return HR_JSON_FAILED;
}

static bool ends_well(hr_json_source *source)
{
    hr_json_scanner *scanner = &source->scanner;
    return !source->by_line || hr_json_at_end(scanner) ||
           hr_json_expected(scanner, "the end of the line");
}

/* A fault of syntax is reported ahead of a refusal, which it may have caused. */
static hr_json_step parse(hr_json_source *source, const hr_json_parser *parser)
{
    hr_json_scanner *scanner = &source->scanner;
    const char *start = scanner->at;
    bool taken = *start == '{' ? parser->parse(parser->owner, scanner)
                               : hr_json_expected(scanner, "a record, which is an object");
    if (taken && ends_well(source)) {
        source->record = (hr_bytes){start, (size_t)(scanner->at - start)};
        return HR_JSON_RECORD;
    }
    if (parser->undo)
        parser->undo(parser->owner);
    const char *fault = scanner->at;
    scanner->at = start;
    bool valid = hr_json_skip(scanner) && ends_well(source);
    source->record = (hr_bytes){start, (size_t)(scanner->at - start)};
    if (valid)
        scanner->at = fault;
    return valid ? HR_JSON_REFUSED : HR_JSON_MALFORMED;
}

static hr_json_step next_value(hr_json_source *source, const hr_json_parser *parser,
                               hr_error *error)
{
    hr_json_scanner *scanner = &source->scanner;
    for (;;) {
        hr_json_step step = parse(source, parser);
        if (step == HR_JSON_RECORD)
            return step;
        const char *fault = scanner->at, *start = source->record.data;
        scanner->at = start + source->record.size;
        if (!may_be_cut(source)) {
            scanner->at = fault;
            report(source, start, error);
            scanner->at = start + source->record.size;
            return step == HR_JSON_REFUSED ? step : HR_JSON_FAILED;
        }
        scanner->at = start;
        if (!refill(source, error))
            return HR_JSON_FAILED;
    }
}

static hr_json_step next_line(hr_json_source *source, const hr_json_parser *parser, hr_error *error)
{
    hr_json_scanner *scanner = &source->scanner;
    char *end;
    while (!(end = memchr(scanner->at, '\n', (size_t)(scanner->end - scanner->at))) &&
           !source->exhausted)
        if (!refill(source, error))
            return HR_JSON_FAILED;
    const char *start = scanner->at, *window_end = scanner->end;
    end = end ? end : source->window.data + source->window.size;

    /* For now, the text ends with the line. */
    char ending = *end;
    *end = '\0';
    scanner->end = end;
    hr_json_step step = parse(source, parser);
    *end = ending;
    if (step != HR_JSON_RECORD) {
        report(source, start, error);
        /* An array, several objects, or the start of one that is pretty-printed. */
        if (step == HR_JSON_MALFORMED ? *scanner->at == '{' || start + strspn(start, "[{ \r") == end
                                      : *start == '[')
            hr_fail(error,
                    "%s; unless each record has one line, ended by a line feed, read it as json",
                    error->message);
    }
    source->record = (hr_bytes){start, (size_t)(end - start) - (end[-1] == '\r')};
    scanner->at = end;
    scanner->end = window_end;
    return step;
}

hr_json_step hr_json_next(hr_json_source *source, const hr_json_parser *parser, hr_error *error)
{
    hr_json_step step = find_record(source, error);
    if (step != HR_JSON_RECORD)
        return step;
    return source->by_line ? next_line(source, parser, error) : next_value(source, parser, error);
}

hr_bytes hr_json_record_text(const hr_json_source *source)
{
    return source->record;
}

uint64_t hr_json_record_line(hr_json_source *source)
{
    return count_to(source, source->record.data).line;
}
