/* Picking rows, and records in Headrace's own files. */
#include "record/convert.h"
#include "record/encoder.h"
#include "record/packed.h"
#include "record/rows.h"
#include "support/records.h"
#include "support/test.h"

enum {
    SEEDS = 150
};

static const record_limits ANYTHING;

static void append_rows(GString *text, const hr_field *schema, const hr_array *all,
                        const uint32_t *rows, size_t count)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    append_records_text(whole, schema, all);
    g_auto(GStrv) lines = g_strsplit(whole->str, "\n", -1);
    assert_int_equal(g_strv_length(lines), all->length + 1);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s\n", lines[rows[i]]);
}

static void assert_rows(const hr_field *schema, const hr_array *actual, const GString *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_records_text(text, schema, actual);
    assert_string_equal(text->str, expected->str);
}

static void picked_rows_keep_their_values(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        const hr_field *schema = random_schema(random, &ANYTHING, arena);
        hr_array all = random_records(random, &ANYTHING, schema, 40, arena);
        uint32_t rows[40], start = seed % 41, count = (seed * 7) % (41 - start);

        for (size_t i = 0; i < count; i++)
            rows[i] = (uint32_t)g_rand_int_range(random, 0, 40);
        g_autoptr(GString) expected = g_string_new(NULL);
        append_rows(expected, schema, &all, rows, count);
        hr_array taken = hr_array_take(schema, &all, rows, count, arena);
        assert_rows(schema, &taken, expected);

        for (uint32_t i = 0; i < count; i++)
            rows[i] = start + i;
        g_autoptr(GString) run = g_string_new(NULL);
        append_rows(run, schema, &all, rows, count);
        hr_array slice = hr_array_slice(schema, &all, start, count, arena);
        assert_rows(schema, &slice, run);

        g_autoptr(hr_builder) builder = hr_builder_new(schema);
        hr_builder_add_rows(builder, &taken, 0, count);
        hr_builder_add_rows(builder, &all, start, count);
        hr_array joined = hr_builder_finish(builder, arena);
        assert_rows(schema, &joined, g_string_append(expected, run->str));
    }
}

static void files_read_back_and_damage_is_found(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        g_autoptr(GString) written = g_string_new(NULL), read = g_string_new(NULL);
        g_auto(hr_buffer) file = {0};
        const hr_field *schema = random_schema(random, &ANYTHING, arena);
        const size_t sizes[] = {1, seed % 50 ? 30 : 2500, 0, 3};
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
            hr_array rows = random_records(random, &ANYTHING, schema, sizes[(i + seed) % 4], arena);
            hr_packed_append(&file, schema, &rows);
            append_records_text(written, schema, &rows);
        }
        hr_error error;
        const hr_read_options none = {0};
        assert_true(
            read_records_text(&hr_packed_format, hr_buffer_bytes(&file), &none, read, &error));
        assert_string_equal(read->str, written->str);

        file.data[g_rand_int_range(random, 0, (int)file.size)] ^= 4;
        assert_false(
            read_records_text(&hr_packed_format, hr_buffer_bytes(&file), &none, NULL, &error));
        assert_contains(error.message, "damaged");
    }
}

static void pack_json(hr_buffer *file, const char *json)
{
    const hr_record_format *format = hr_record_format_named("jsonl");
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_bytes text = hr_bytes_of(json);
    hr_record_input input = memory_input(&text);
    const hr_read_options none = {0};
    hr_error error;
    hr_array rows;
    void *reader = format->open_reader(&input, &none, &error);
    assert_int_equal(format->read(reader, arena, &rows, &error), HR_READ_RECORDS);
    hr_packed_append(file, format->schema(reader), &rows);
    format->close_reader(reader);
}

static bool start_again(void *buffer, G_GNUC_UNUSED hr_error *error)
{
    ((hr_buffer *)buffer)->size = 0;
    return true;
}

static void frames_that_differ_are_merged_with_no_value_changed(G_GNUC_UNUSED void **state)
{
    g_auto(hr_buffer) file = {0}, out = {0};
    pack_json(&file, "{\"a\":1,\"none\":null,\"id\":9007199254740993}");
    pack_json(&file, "{\"none\":7,\"a\":1.5,\"A\":true,\"id\":0.5}");
    pack_json(&file, "{\"a\":null}");
    hr_bytes bytes = hr_buffer_bytes(&file);
    hr_conversion conversion = {&hr_packed_format,          hr_record_format_named("jsonl"),
                                memory_input(&bytes),       memory_output(&out),
                                .start_again = start_again, .owner = &out};
    assert_true(hr_convert_records(&conversion, &(hr_error){0}));
    assert_bytes_equal(hr_buffer_bytes(&out),
                       "{\"a\":1.0,\"none\":null,\"id\":\"9007199254740993\",\"A\":null}\n"
                       "{\"a\":1.5,\"none\":7,\"id\":\"0.5\",\"A\":true}\n"
                       "{\"a\":null,\"none\":null,\"id\":null,\"A\":null}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(picked_rows_keep_their_values),
        cmocka_unit_test(files_read_back_and_damage_is_found),
        cmocka_unit_test(frames_that_differ_are_merged_with_no_value_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
