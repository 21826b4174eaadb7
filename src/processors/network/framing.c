#include "processors/network/framing.h"

#include "processors/network/scan.h"

enum {
    COUNT_DIGITS = 9,
    PRIORITY_DIGITS = 3,
    LONGEST_OPENING = sizeof "123456789 <191>" - 1,
};

void hr_frames_init(hr_frames *frames, hr_framing rules, uint64_t first_line_id)
{
    *frames = (hr_frames){
        .rules = rules,
        .pieces = g_array_new(false, false, sizeof(hr_piece)),
        .next_line_id = first_line_id,
    };
}

void hr_frames_clear(hr_frames *frames)
{
    g_free(frames->lines);
    g_array_unref(frames->pieces);
}

static hr_bytes without_last(hr_bytes bytes, char last)
{
    if (bytes.size > 0 && bytes.data[bytes.size - 1] == last)
        bytes.size--;
    return bytes;
}

static inline void add_line(hr_frames *frames, hr_bytes line)
{
    if (!frames->rules.keep_cr)
        line = without_last(line, '\r');
    if (line.size == 0 && frames->rules.syslog)
        return;
    if (frames->line_count == frames->line_capacity) {
        frames->line_capacity = MAX(frames->line_capacity * 2, 256);
        frames->lines = g_renew(hr_bytes, frames->lines, frames->line_capacity);
    }
    frames->lines[frames->line_count++] = line;
}

/* ---- The unfinished line ---- */

static void hold(hr_framer *framer, const char *data, size_t size)
{
    if (!framer->held)
        framer->held = g_string_sized_new(size);
    g_string_append_len(framer->held, data, (gssize)size);
}

static hr_bytes release(hr_framer *framer, hr_frames *frames)
{
    if (!framer->held)
        return hr_bytes_of("");
    hr_bytes bytes = {framer->held->str, framer->held->len};
    size_t allocated = framer->held->allocated_len;
    hr_arena_adopt(frames->arena, g_string_free(g_steal_pointer(&framer->held), false), allocated);
    return bytes;
}

static void release_piece(hr_framer *framer, hr_frames *frames, hr_flaw flaw, bool last)
{
    if (!framer->next.flaw)
        framer->next = (hr_piece){.flaw = flaw, .line_id = frames->next_line_id++};
    hr_piece piece = framer->next;
    piece.bytes = release(framer, frames);
    piece.last = last;
    if (flaw > HR_FLAW_CROWDED) /* a reader must know that the end is missing */
        piece.flaw = flaw;
    g_array_append_val(frames->pieces, piece);
    framer->next.index++;
}

static void extend(hr_framer *framer, hr_frames *frames, hr_bytes bytes)
{
    size_t room;
    while (bytes.size > (room = frames->rules.max_line - hr_framer_held(framer))) {
        hold(framer, bytes.data, room);
        release_piece(framer, frames, HR_FLAW_TOO_LONG, false);
        bytes = hr_after(bytes, room);
    }
    hold(framer, bytes.data, bytes.size);
}

static void complete(hr_framer *framer, hr_frames *frames)
{
    if (framer->next.flaw)
        release_piece(framer, frames, HR_FLAW_NONE, true);
    else
        add_line(frames, without_last(release(framer, frames), '\n'));
    *framer = (hr_framer){0};
}

/* ---- Octet counting ---- */

typedef struct opening {
    enum {
        PLAIN,
        COUNTED,
        UNDECIDED,
    } kind;
    size_t size; /* of the count and its space */
    size_t count;
} opening;

/* Only "COUNT <PRI>" is a count, so a plain line may start with a number. */
static opening read_opening(hr_bytes bytes)
{
    const opening plain = {PLAIN}, undecided = {UNDECIDED};
    size_t digits = hr_count_digits(bytes, COUNT_DIGITS);
    if (digits == 0 || bytes.data[0] == '0')
        return plain;
    hr_bytes rest = hr_after(bytes, digits);
    if (!hr_skip(&rest, ' ') || !hr_skip(&rest, '<'))
        return rest.size == 0 ? undecided : plain;
    size_t priority = hr_count_digits(rest, PRIORITY_DIGITS);
    if (priority == rest.size)
        return undecided;
    size_t count = (size_t)hr_number(bytes.data, digits);
    if (priority == 0 || rest.data[priority] != '>' || count < priority + 2)
        return plain;
    return (opening){COUNTED, digits + 1, count};
}

/* Looks at what is held together with the next bytes, and consumes those only if it must wait. */
static void decide(hr_framer *framer, hr_frames *frames, hr_bytes *bytes)
{
    char start[LONGEST_OPENING];
    size_t held = hr_framer_held(framer);
    size_t added = MIN(bytes->size, sizeof start - held);
    if (held > 0)
        memcpy(start, framer->held->str, held);
    memcpy(start + held, bytes->data, added);
    opening found = read_opening((hr_bytes){start, held + added});
    if (found.kind == UNDECIDED && added > 0) {
        hold(framer, bytes->data, added);
        *bytes = hr_after(*bytes, added);
        return;
    }

    size_t held_of_count = MIN(held, found.size);
    *bytes = hr_after(*bytes, found.size - held_of_count);
    hr_bytes begun = {start + held_of_count, held - held_of_count};
    hr_framer_clear(framer);
    framer->state = found.kind == COUNTED ? HR_FRAMER_IN_COUNTED : HR_FRAMER_IN_LINE;
    framer->awaited = found.kind == COUNTED ? found.count - begun.size : 0;
    extend(framer, frames, begun);
}

/* ---- Streams ---- */

/* The usual case: lines that lie whole in one read, and so are not copied. */
static size_t slice_whole_lines(hr_frames *frames, hr_bytes *bytes)
{
    const hr_framing rules = frames->rules;
    hr_bytes rest = *bytes;
    size_t count = 0;
    for (; rest.size > 0; count++) {
        opening found = {PLAIN};
        if (rules.syslog && hr_is_digit(rest.data[0]))
            found = read_opening(rest);
        if (found.kind == COUNTED) {
            if (found.count > rules.max_line || found.size + found.count > rest.size)
                break;
            add_line(frames, without_last((hr_bytes){rest.data + found.size, found.count}, '\n'));
            rest = hr_after(rest, found.size + found.count);
        } else {
            const char *end = memchr(rest.data, '\n', rest.size);
            if (!end || (size_t)(end - rest.data) > rules.max_line)
                break;
            add_line(frames, hr_between(rest.data, end));
            rest = hr_between(end + 1, rest.data + rest.size);
        }
    }
    *bytes = rest;
    return count;
}

/* Both return whether the line is now complete. */
static bool continue_line(hr_framer *framer, hr_frames *frames, hr_bytes *bytes)
{
    const char *end = memchr(bytes->data, '\n', bytes->size);
    hr_bytes part = end ? hr_between(bytes->data, end) : *bytes;
    extend(framer, frames, part);
    *bytes = hr_after(*bytes, part.size);
    return hr_skip(bytes, '\n');
}

static bool continue_counted(hr_framer *framer, hr_frames *frames, hr_bytes *bytes)
{
    hr_bytes part = {bytes->data, MIN(bytes->size, framer->awaited)};
    extend(framer, frames, part);
    *bytes = hr_after(*bytes, part.size);
    framer->awaited -= part.size;
    return framer->awaited == 0;
}

size_t hr_framer_feed(hr_framer *framer, hr_frames *frames, hr_bytes bytes)
{
    size_t count = 0;
    while (bytes.size > 0) {
        if (framer->state == HR_FRAMER_BETWEEN) {
            count += slice_whole_lines(frames, &bytes);
            if (bytes.size > 0)
                framer->state = frames->rules.syslog ? HR_FRAMER_UNDECIDED : HR_FRAMER_IN_LINE;
        } else if (framer->state == HR_FRAMER_UNDECIDED) {
            decide(framer, frames, &bytes);
        } else if (framer->state == HR_FRAMER_IN_LINE ? continue_line(framer, frames, &bytes)
                                                      : continue_counted(framer, frames, &bytes)) {
            complete(framer, frames);
            count++;
        }
    }
    return count;
}

/* With nothing more to go on, what is held is the start of a plain line. */
static void stop_waiting(hr_framer *framer, hr_frames *frames)
{
    if (framer->state == HR_FRAMER_UNDECIDED)
        decide(framer, frames, &(hr_bytes){"", 0});
}

size_t hr_framer_end(hr_framer *framer, hr_frames *frames, hr_flaw flaw)
{
    if (framer->state == HR_FRAMER_BETWEEN)
        return 0;
    stop_waiting(framer, frames);
    if (!flaw && framer->state == HR_FRAMER_IN_LINE) {
        complete(framer, frames);
        return 1;
    }
    release_piece(framer, frames, flaw ? flaw : HR_FLAW_SHORT, true);
    *framer = (hr_framer){0};
    return 0;
}

void hr_framer_evict(hr_framer *framer, hr_frames *frames)
{
    stop_waiting(framer, frames);
    if (framer->held)
        release_piece(framer, frames, HR_FLAW_CROWDED, false);
}

void hr_framer_clear(hr_framer *framer)
{
    if (framer->held)
        g_string_free(framer->held, true);
    *framer = (hr_framer){0};
}

void hr_frames_add_datagram(hr_frames *frames, hr_bytes datagram)
{
    hr_bytes line = without_last(without_last(datagram, '\0'), '\n');
    if (line.size <= frames->rules.max_line) {
        add_line(frames, line);
        return;
    }
    hr_framer framer = {0};
    extend(&framer, frames, line);
    complete(&framer, frames);
}
