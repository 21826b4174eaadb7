/* Any text is a schema or is refused, and any text is cast to that schema or is refused. The input
 * is the schema, a NUL and the text. */
#include "base/utf8.h"
#include "record/builder.h"
#include "record/cast.h"
#include "record/schema.h"
#include "support/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const hr_field text_field = {"", HR_FIELD_STRING, true};
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    const char *text = hr_arena_copy(arena, (hr_bytes){size ? (const char *)data : "", size}).data;
    size_t split = MIN(strlen(text) + 1, size);
    hr_bytes value = {text + split, size - split};
    hr_error error;
    const hr_field *type = hr_field_parse(text, arena, &error);
    type = type ? type : hr_schema_parse(hr_bytes_of(text), arena, &error);
    if (!type || !hr_is_utf8(value))
        return 0;
    g_autoptr(hr_builder) builder = hr_builder_new(&text_field);
    hr_builder_add_bytes(builder, value);
    hr_array strings = hr_builder_finish(builder, arena);
    hr_cast cast = hr_array_cast(&text_field, &strings, type, arena);
    check_values((hr_values){*type, cast.array}, cast.causes, arena);
    return 0;
}
