#include "base/regex.h"

#include "base/regex_java.h"
#include "base/utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>

enum {
    FIRST_STACK = 32 << 10,
    LARGEST_STACK = 64 << 20, /* address space, touched only as needed */
    SUBSTITUTE = 0x1a,
};

struct hr_regex {
    pcre2_code *code;
    uint32_t group_count;
};

/* What PCRE2 needs for each thread. */
typedef struct workspace {
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} workspace;

static pthread_key_t workspace_key;

static void free_workspace(void *data)
{
    workspace *space = data;
    pcre2_match_data_free(space->match);
    pcre2_match_context_free(space->context);
    pcre2_jit_stack_free(space->stack);
    g_free(space);
}

static void create_workspace_key(void)
{
    pthread_key_create(&workspace_key, free_workspace);
}

static workspace *thread_workspace(void)
{
    workspace *space = pthread_getspecific(workspace_key);
    if (space)
        return space;
    space = g_new(workspace, 1);
    space->match = pcre2_match_data_create(HR_REGEX_MAX_GROUPS + 1, NULL);
    space->context = pcre2_match_context_create(NULL);
    space->stack = pcre2_jit_stack_create(FIRST_STACK, LARGEST_STACK, NULL);
    g_assert(space->match && space->context);
    pcre2_jit_stack_assign(space->context, NULL, space->stack);
    pcre2_set_heap_limit(space->context, LARGEST_STACK >> 10);
    pthread_setspecific(workspace_key, space);
    return space;
}

static pcre2_code *compile(const char *pattern, bool whole, hr_error *error)
{
    g_autofree char *translated = hr_regex_from_java(pattern, error);
    if (!translated)
        return NULL;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    g_assert(context);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    if (whole)
        options |= PCRE2_ANCHORED | PCRE2_ENDANCHORED;
    int problem;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)translated, PCRE2_ZERO_TERMINATED, options,
                                     &problem, &offset, context);
    pcre2_compile_context_free(context);
    if (!code)
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)error->message, sizeof error->message);
    return code;
}

hr_regex *hr_regex_compile(const char *pattern, bool whole, hr_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_workspace_key);

    hr_regex regex = {.code = compile(pattern, whole, error)};
    if (regex.code) {
        pcre2_pattern_info(regex.code, PCRE2_INFO_CAPTURECOUNT, &regex.group_count);
        if (regex.group_count <= HR_REGEX_MAX_GROUPS) {
            /* Where this fails, pcre2_match interprets the pattern. */
            pcre2_jit_compile(regex.code, PCRE2_JIT_COMPLETE);
            return g_memdup2(&regex, sizeof regex);
        }
        pcre2_code_free(regex.code);
        hr_fail(error, "it has more than %d groups; write (?:...) for those that need not capture",
                HR_REGEX_MAX_GROUPS);
    }
    hr_fail(error, "regular expression '%.200s': %s", pattern, error->message);
    return NULL;
}

void hr_regex_free(hr_regex *regex)
{
    if (regex)
        pcre2_code_free(regex->code);
    g_free(regex);
}

size_t hr_regex_group_count(const hr_regex *regex)
{
    return regex->group_count;
}

int hr_regex_group_number(const hr_regex *regex, const char *name)
{
    return pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
}

const char *hr_regex_group_name(const hr_regex *regex, size_t group)
{
    uint32_t count, entry_size;
    PCRE2_SPTR entry; /* two bytes of number, then the name */
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
    for (; count--; entry += entry_size)
        if ((size_t)(entry[0] << 8 | entry[1]) == group)
            return (const char *)entry + 2;
    return NULL;
}

/* PCRE2 can skip bytes that are not UTF-8, but then not even a dot matches them. So it is given
 * a valid text of the same length. */
static const char *valid_utf8(hr_bytes text, hr_arena *scratch)
{
    if (hr_is_ascii(text))
        return text.data;
    char *copy = NULL;
    for (size_t size, at = 0; at < text.size; at += size) {
        size = hr_character_size(text, at);
        if (size == 1 && (unsigned char)text.data[at] >= 0x80) {
            if (!copy)
                copy = (char *)hr_arena_copy(scratch, text).data;
            copy[at] = SUBSTITUTE;
        }
    }
    return copy ? copy : text.data;
}

hr_regex_search hr_regex_begin(const hr_regex *regex, hr_bytes subject, hr_arena *scratch)
{
    return (hr_regex_search){regex, subject, .searched = valid_utf8(subject, scratch)};
}

bool hr_regex_next(hr_regex_search *search)
{
    if (search->next > search->subject.size)
        return false;
    workspace *space = thread_workspace();
    int result =
        pcre2_match(search->regex->code, (PCRE2_SPTR)search->searched, search->subject.size,
                    search->next, PCRE2_NO_UTF_CHECK, space->match, space->context);
    if (result < 0) {
        if (result != PCRE2_ERROR_NOMATCH)
            search->failure = "the regular expression needs too many steps for this text; avoid "
                              "repeats within repeats, such as (a+)+";
        return false;
    }
    search->offsets = pcre2_get_ovector_pointer(space->match);
    size_t end = search->offsets[1];
    search->next = end;
    if (end == search->offsets[0])
        search->next += end < search->subject.size ? hr_character_size(search->subject, end) : 1;
    return true;
}

hr_bytes hr_regex_group(const hr_regex_search *search, size_t group)
{
    const size_t *offsets = search->offsets + 2 * group;
    if (group > search->regex->group_count || offsets[0] == PCRE2_UNSET)
        return (hr_bytes){0};
    return (hr_bytes){search->subject.data + offsets[0], offsets[1] - offsets[0]};
}
