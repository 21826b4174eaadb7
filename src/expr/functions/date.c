/* Dates and instants: the clock, reading, rounding and formatting. */
#include "expr/functions/date.h"

#include "base/clock.h"
#include "base/date_pattern.h"
#include "base/scalar.h"
#include "expr/tree.h"

static hr_value now(const hr_call *call)
{
    return hr_date_value(call->work->now_ms);
}

hr_value hr_no_date(const hr_call *call)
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

static bool has_pattern(const hr_call *call)
{
    return call->count > 1 && call->arguments[1].kind != HR_VALUE_NULL;
}

/* `type` is that of a date or an instant. */
static hr_value read_time(const hr_call *call, hr_type type, bool by_pattern)
{
    hr_value subject = call->arguments[0];
    if (!by_pattern || subject.kind == HR_VALUE_NULL || hr_value_is_time(subject)) {
        hr_value time = hr_convert(call->work, subject, type);
        return hr_value_is_time(time) ? time : hr_no_date(call);
    }
    hr_bytes text = hr_bytes_trim(hr_value_bytes(hr_value_to_text(subject, call->work->arena)));
    hr_instant time;
    hr_error error;
    if (hr_instant_parse(call->arguments[1].object, call->arguments[2].object, text, &time, &error))
        return type == HR_TYPE_DATE ? hr_date_value(time.utc_ms) : hr_instant_value(time);
    const char *attribute = hr_node_source(call->node);
    if (attribute)
        return hr_workspace_fail(call->work, "attribute '%s': %s", attribute, error.message);
    return hr_workspace_fail(call->work, "%s", error.message);
}

static hr_value to_date(const hr_call *call)
{
    return read_time(call, HR_TYPE_DATE, has_pattern(call));
}

/* A number is milliseconds, whatever the pattern. An attribute is text, even if it is digits. */
static hr_value to_instant(const hr_call *call)
{
    bool is_text = call->node->arguments[0].node->type == HR_TYPE_TEXT;
    return read_time(call, HR_TYPE_INSTANT, has_pattern(call) && is_text);
}

static hr_value is_valid_date(const hr_call *call)
{
    return hr_boolean_value(hr_date_is_valid(call->arguments[1].object, call->arguments[2].object,
                                             hr_bytes_trim(hr_argument_text(call, 0))));
}

static hr_value is_valid_instant(const hr_call *call)
{
    return hr_boolean_value(
        hr_instant_parse_standard(hr_bytes_trim(hr_argument_text(call, 0)), &(hr_instant){0}));
}

static hr_value count_since_epoch(const hr_call *call, int64_t unit_ns)
{
    if (!hr_value_is_time(call->arguments[0]))
        return hr_no_date(call);
    hr_instant time = hr_value_instant(call->arguments[0]);
    int64_t count;
    if (__builtin_mul_overflow(time.utc_ms, HR_MILLISECOND_NS / unit_ns, &count) ||
        __builtin_add_overflow(count, time.extra_ns / unit_ns, &count))
        return hr_error_value("toNanos: only the years 1678 to 2261 fit in a number; use toMicros");
    return hr_integer_value(count);
}

static hr_value to_micros(const hr_call *call)
{
    return count_since_epoch(call, 1000);
}

static hr_value to_nanos(const hr_call *call)
{
    return count_since_epoch(call, 1);
}

static hr_value format(const hr_call *call)
{
    if (!hr_value_is_time(call->arguments[0]))
        return hr_no_date(call);
    if (call->arguments[1].kind == HR_VALUE_NULL)
        return HR_NULL_VALUE;
    hr_bytes text = hr_instant_format(call->arguments[1].object, call->arguments[2].object,
                                      hr_value_instant(call->arguments[0]), call->work->arena);
    hr_value refusal = hr_workspace_spend(call->work, text.size);
    return refusal.kind == HR_VALUE_ERROR ? refusal : hr_text_value(text);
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
        return hr_no_date(call);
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
    {"toInstant", "v(|pz)D", to_instant, HR_NULL_IS_PASSED},
    {"formatInstant", "D(p|z)t", format, HR_NULL_IS_PASSED, .period = format_period},
    {"toMicros", "D()i", to_micros},
    {"toNanos", "D()i", to_nanos},
    {"isValidDate", "t(p|z)b", is_valid_date, HR_NULL_GIVES_FALSE},
    {"isValidInstant", "t()b", is_valid_instant, HR_NULL_GIVES_FALSE},
    {"roundDown", "d(g|z)d", round_down, HR_NULL_IS_PASSED, .period = rounding_period},
    {0},
};
