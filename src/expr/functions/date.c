/* Dates: the clock, reading, rounding and formatting. */
#include "base/clock.h"
#include "base/date_pattern.h"
#include "base/scalar.h"
#include "expr/tree.h"

static hr_value now(const hr_call *call)
{
    return hr_date_value(call->work->now_ms);
}

/* The result for a subject that is no date. A missing one is null, except in a path, where it
 * would put the event in no bucket. */
static hr_value no_date(const hr_call *call)
{
    hr_value subject = hr_value_to_text(call->arguments[0], call->work->arena);
    if (subject.kind == HR_VALUE_NULL && !call->work->for_path)
        return subject;
    const hr_node *origin = call->node->arguments[0].node;
    const char *attribute = hr_node_source(origin);
    g_autofree char *what =
        attribute ? g_strdup_printf("%sattribute '%s'",
                                    origin->kind == HR_NODE_CALL ? "the time from " : "", attribute)
                  : g_strdup("the time");
    if (subject.kind == HR_VALUE_NULL)
        return hr_workspace_fail(call->work,
                                 "%s is missing, and the path needs it for a date; set it earlier "
                                 "in the flow, or use now()",
                                 what);
    return hr_workspace_fail(call->work,
                             "%s is '%.*s', which is not a time; give milliseconds since 1970, or "
                             "read it with toDate('pattern')",
                             what, (int)MIN(subject.size, 100), subject.text);
}

static hr_value to_date(const hr_call *call)
{
    hr_value subject = call->arguments[0];
    bool has_pattern = call->count > 1 && call->arguments[1].kind != HR_VALUE_NULL;
    if (!has_pattern || subject.kind == HR_VALUE_NULL || subject.kind == HR_VALUE_DATE) {
        hr_value date = hr_convert(call->work, subject, HR_TYPE_DATE);
        return date.kind == HR_VALUE_DATE ? date : no_date(call);
    }
    hr_bytes text = hr_bytes_trim(hr_value_bytes(hr_value_to_text(subject, call->work->arena)));
    int64_t utc_ms;
    hr_error error;
    if (hr_date_parse(call->arguments[1].object, call->arguments[2].object, text, &utc_ms, &error))
        return hr_date_value(utc_ms);
    const char *attribute = hr_node_source(call->node);
    if (attribute)
        return hr_workspace_fail(call->work, "attribute '%s': %s", attribute, error.message);
    return hr_workspace_fail(call->work, "%s", error.message);
}

static hr_value format(const hr_call *call)
{
    if (call->arguments[0].kind != HR_VALUE_DATE)
        return no_date(call);
    if (call->arguments[1].kind == HR_VALUE_NULL)
        return HR_NULL_VALUE;
    return hr_text_value(hr_date_format(call->arguments[1].object, call->arguments[2].object,
                                        call->arguments[0].integer, call->work->arena));
}

static hr_period format_period(const hr_value *arguments, int64_t local_ms)
{
    return hr_date_pattern_period(arguments[1].object, local_ms);
}

static hr_period rounding_period(const hr_value *arguments, int64_t local_ms)
{
    return hr_period_at(*(const hr_grain *)arguments[1].object, local_ms);
}

static hr_value round_down(const hr_call *call)
{
    if (call->arguments[0].kind != HR_VALUE_DATE)
        return no_date(call);
    if (call->arguments[1].kind == HR_VALUE_NULL)
        return HR_NULL_VALUE;
    int64_t utc_ms = call->arguments[0].integer;
    const hr_zone *zone = call->arguments[2].object;
    hr_period local =
        rounding_period(call->arguments, utc_ms + hr_zone_span_at(zone, utc_ms).offset_ms);
    int64_t start_ms = hr_period_utc_start(local, zone, utc_ms);
    return hr_date_value(MAX(start_ms, HR_FIRST_TIME_MS));
}

const hr_function hr_date_functions[] = {
    {"now", "()d", now, .varies = true},
    {"toDate", "v(|pz)d", to_date, HR_NULL_IS_PASSED},
    {"format", "d(p|z)t", format, HR_NULL_IS_PASSED, .period = format_period},
    {"roundDown", "d(g|z)d", round_down, HR_NULL_IS_PASSED, .period = rounding_period},
    {0},
};
