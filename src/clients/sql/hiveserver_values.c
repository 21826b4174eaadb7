#include "clients/sql/hiveserver_values.h"

#include "clients/sql/driver.h"

/* Escaped is whatever could end the literal or the statement, and the $ of ${name}, which Hive
 * would replace even between quotes. */
static void append_string(GString *out, hr_bytes text)
{
    g_string_append_c(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' || strchr("'\"`\\$;", byte))
            g_string_append_printf(out, "\\u%04x", byte);
        else
            g_string_append_c(out, (char)byte);
    }
    g_string_append_c(out, '\'');
}

static bool is_text(hr_bytes text)
{
    const char *rest = text.data, *end = text.data + text.size;
    while (!g_utf8_validate_len(rest, (size_t)(end - rest), &rest))
        if (*rest++)
            return false;
    return true;
}

static bool consists_of(hr_bytes text, const char *allowed)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(allowed, text.data[i]))
            return false;
    return text.size;
}

/* A negative one is in brackets, or after a minus it would start a comment. */
static bool append_number(GString *out, hr_bytes text, const char *suffix)
{
    size_t sign = text.size && *text.data == '-';
    g_string_append_printf(out, "%s%.*s%s%s", sign ? "(" : "", (int)text.size, text.data, suffix,
                           sign ? ")" : "");
    return consists_of((hr_bytes){text.data + sign, text.size - sign}, "0123456789.");
}

static void append_cast(GString *out, hr_bytes text, const char *type)
{
    g_string_append(out, "CAST(");
    append_string(out, text);
    g_string_append_printf(out, " AS %s)", type);
}

/* Hive's timestamps have no zone, so an instant goes as its time in UTC. */
static void append_timestamp(GString *out, hr_bytes text)
{
    g_autofree char *plain = g_strndup(text.data, text.size);
    g_string_append(out, "TIMESTAMP ");
    append_string(out, hr_bytes_of(g_strchomp(g_strdelimit(plain, "TZ", ' '))));
}

static bool append_value(GString *out, const hr_db_value *value)
{
    hr_bytes text = value->text;
    if (!text.data)
        return g_string_append(out, "NULL");
    switch (value->type) {
    case HR_FIELD_BOOLEAN:
        return g_string_append(out, hr_bytes_equal(text, hr_bytes_of("true")) ? "TRUE" : "FALSE");
    case HR_FIELD_INT8:
    case HR_FIELD_INT16:
    case HR_FIELD_INT32:
    case HR_FIELD_INT64:
        return append_number(out, text, "");
    case HR_FIELD_DECIMAL:
        return append_number(out, text, "BD");
    case HR_FIELD_FLOAT:
    case HR_FIELD_DOUBLE:
        append_cast(out, text, value->type == HR_FIELD_FLOAT ? "FLOAT" : "DOUBLE");
        return true;
    case HR_FIELD_TIMESTAMP:
        append_timestamp(out, text);
        return true;
    case HR_FIELD_BINARY:
        g_string_append(out, "unhex('");
        for (size_t i = 0; i < text.size; i++)
            g_string_append_printf(out, "%02x", (unsigned char)text.data[i]);
        return g_string_append(out, "')");
    default:
        g_string_append(out, value->type == HR_FIELD_DATE ? "DATE " : "");
        append_string(out, text);
        return is_text(text);
    }
}

bool hr_hiveserver_bind(GString *out, const char *sql, const hr_db_value *values, size_t count,
                        hr_error *error)
{
    const char *mark;
    for (size_t i = 0; i < count && (mark = hr_db_next_mark(HR_DB_HIVE, sql)); i++) {
        g_string_append_len(out, sql, mark - sql);
        g_string_append_c(out, ' ');
        if (!append_value(out, &values[i])) {
            hr_fail(error, "value %zu is %s", i + 1,
                    values[i].type == HR_FIELD_STRING ? "not UTF-8" : "not of its type");
            error->code = HR_DB_BAD_ROW;
            return false;
        }
        g_string_append_c(out, ' ');
        sql = mark + 1;
    }
    g_string_append(out, sql);
    return true;
}
