/* When the time bucket that an expression names for a row ends. */
#include "expr/evaluate.h"

#include "base/clock.h"

typedef struct row_of_input {
    const hr_expr_input *input;
    size_t row;
    hr_workspace *work;
} row_of_input;

static hr_value value_of(const row_of_input *at, hr_argument argument)
{
    return hr_evaluate_in_row(argument, at->input, at->row, at->work);
}

/* The end of the call's period that holds `utc_ms`; HR_NEVER if it has none. */
static int64_t end_of_period(const row_of_input *at, const hr_node *call, int64_t utc_ms)
{
    hr_value *arguments = HR_ARENA_ARRAY(at->work->arena, hr_value, call->count);
    for (size_t i = 1; i < call->count; i++) {
        arguments[i] = value_of(at, call->arguments[i]);
        if (arguments[i].kind != HR_VALUE_OBJECT)
            return HR_NEVER;
    }
    const hr_zone *zone = arguments[call->count - 1].object;
    hr_period local =
        call->function->period(arguments, utc_ms + hr_zone_span_at(zone, utc_ms).offset_ms);
    return local.end_ms > HR_LAST_TIME_MS ? HR_NEVER : hr_period_utc_end(local, zone, utc_ms);
}

/* Follows a period's end back through the rounding and shifting of its subject, to the time at
 * which the event's own time takes it there. */
static int64_t end_for_subject(const row_of_input *at, const hr_node *subject, int64_t end_ms)
{
    for (; subject->kind == HR_NODE_CALL && end_ms != HR_NEVER;
         subject = subject->arguments[0].node) {
        if (subject->function->period && subject->type == HR_TYPE_DATE) {
            end_ms = end_of_period(at, subject, end_ms - 1);
        } else if (subject->function->shifts) {
            hr_value before = value_of(at, subject->arguments[0]);
            hr_value after = value_of(at, (hr_argument){subject, HR_TYPE_DATE});
            before = hr_convert(at->work, before, HR_TYPE_DATE);
            if (before.kind != HR_VALUE_DATE || after.kind != HR_VALUE_DATE)
                break;
            end_ms = CLAMP(end_ms - (after.integer - before.integer), HR_FIRST_TIME_MS + 1,
                           HR_LAST_TIME_MS);
        } else {
            break;
        }
    }
    return end_ms;
}

static int64_t earliest_end(const row_of_input *at, const hr_node *node)
{
    if (node->many)
        return HR_NEVER;
    if (node->kind == HR_NODE_CALL && node->function->period) {
        hr_value time = value_of(at, node->arguments[0]);
        if (!hr_value_is_time(time))
            return HR_NEVER;
        return end_for_subject(at, node->arguments[0].node, end_of_period(at, node, time.integer));
    }
    int64_t earliest = HR_NEVER;
    for (size_t i = 0; i < node->count; i++) {
        int64_t end = earliest_end(at, node->arguments[i].node);
        earliest = MIN(earliest, end);
    }
    return earliest;
}

int64_t hr_expr_period_end(const hr_expr *expr, const hr_expr_input *input, size_t row)
{
    g_auto(hr_workspace) work = {.arena = input->scratch, .now_ms = input->now_ms};
    int64_t end = earliest_end(&(row_of_input){input, row, &work}, expr->root);
    return end == HR_NEVER ? 0 : end;
}
