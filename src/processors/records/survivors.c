#include "processors/records/survivors.h"

#include "processors/records/walk_state.h"

static bool is_empty(const hr_records *records, size_t flowfile)
{
    return records->starts[flowfile] == records->starts[flowfile + 1];
}

/* For each of `count` FlowFiles from the input's `first`. The caller frees it. */
static bool *find_spoiled(const hr_walk *walk, size_t first, size_t count)
{
    bool *spoiled = g_new0(bool, count);
    for (size_t i = walk->failed_rows->len; i-- > 0;) {
        size_t flowfile = g_array_index(walk->failed_rows, hr_failed_row, i).flowfile;
        if (flowfile < *walk->members)
            break;
        if (flowfile >= first && flowfile < first + count)
            spoiled[flowfile - first] = true;
    }
    return spoiled;
}

void hr_emit_survivors(hr_walk *walk, const hr_batch *flowfiles, size_t first,
                       const hr_records *before, hr_records kept, size_t relationship)
{
    size_t all = hr_batch_count(flowfiles), count = 0;
    while (count < all && !is_empty(&kept, count))
        count++;
    if (count < all) {
        g_autofree bool *spoiled = find_spoiled(walk, walk->members[first], all);
        uint32_t *rows = HR_ARENA_ARRAY(walk->part.arena, uint32_t, all);
        uint32_t *starts = HR_ARENA_ARRAY(walk->part.arena, uint32_t, all + 1);
        starts[count = 0] = 0;
        for (uint32_t i = 0; i < all; i++) {
            if (is_empty(&kept, i) && (!before || !is_empty(before, i) || spoiled[i]))
                continue;
            rows[count] = i;
            starts[++count] = kept.starts[i + 1];
        }
        if (count == 0)
            return;
        flowfiles = hr_batch_select(walk->session, flowfiles, rows, count);
        kept.starts = starts;
    }
    hr_walk_emit(walk, flowfiles, kept, relationship, NULL);
}
