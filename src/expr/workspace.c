/* The memory that functions work in: see function.h. */
#include "expr/function.h"

enum {
    BATCH_MIB = 512,
    CONFINED_MIB = 32,
    SMALL_BYTES = 4096, /* always granted in a batch, so that a greedy row fails no ordinary one */
};

void hr_workspace_clear(hr_workspace *work)
{
    hr_buffer_clear(&work->buffer);
    if (work->regexes)
        g_ptr_array_unref(work->regexes);
}

hr_value hr_workspace_fail(hr_workspace *work, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return hr_error_value(hr_arena_copy(work->arena, hr_bytes_of(cause)).data);
}

hr_value hr_workspace_spend(hr_workspace *work, size_t size)
{
    if (size <= SMALL_BYTES && !work->confined)
        return HR_NULL_VALUE;
    size_t most_mib = work->confined ? CONFINED_MIB : BATCH_MIB;
    if (size > (most_mib << 20) - work->spent)
        return hr_workspace_fail(work, "the expression needs more than %zu MiB of memory",
                                 most_mib);
    work->spent += size;
    return HR_NULL_VALUE;
}

hr_value hr_workspace_text(hr_workspace *work, size_t size, char **space)
{
    *space = NULL;
    if (size > HR_MAX_VALUE_BYTES)
        return hr_workspace_fail(work, "the expression builds a text of more than %d MiB",
                                 HR_MAX_VALUE_MIB);
    hr_value refusal = hr_workspace_spend(work, size);
    if (refusal.kind == HR_VALUE_ERROR)
        return refusal;
    *space = hr_arena_alloc(work->arena, size);
    return hr_text_value((hr_bytes){*space, size});
}

hr_value hr_workspace_finish(hr_workspace *work)
{
    hr_bytes built = hr_buffer_bytes(&work->buffer);
    char *space;
    hr_value text = hr_workspace_text(work, built.size, &space);
    if (space)
        memcpy(space, built.data, built.size);
    return text;
}
