#include "record/builder.h"
#include "record/parquet/hybrid.h"
#include "record/parquet/parquet.h"
#include "record/parquet/schema.h"
#include "record/schema.h"
#include "support/records.h"
#include "support/test.h"

static void round_trips_with_each_codec(void **state)
{
    (void)state;
    for (const char *const *name = hr_parquet_format.compressions; *name; name++)
        assert_round_trips(&hr_parquet_format, &(record_limits){.compression = *name}, 100);
}

static void survives_damage(void **state)
{
    (void)state;
    assert_survives_damage(&hr_parquet_format, &(record_limits){.compression = "none"}, 30);
}

static void hybrid_round_trips_at_every_width(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned trial = 0; trial < 1000; trial++) {
        unsigned bits = 1 + trial % 28;
        uint32_t numbers[400], read[400];
        size_t count = (size_t)g_rand_int_range(random, 1, G_N_ELEMENTS(numbers));
        for (size_t i = 0; i < count; i++)
            numbers[i] = i && g_rand_int(random) % (1 + trial % 41)
                             ? numbers[i - 1]
                             : g_rand_int(random) >> (32 - bits);
        g_auto(hr_buffer) encoded = {0};
        hr_parquet_put_indices(&encoded, numbers, count, bits);
        hr_parquet_hybrid in = {{hr_buffer_bytes(&encoded)}, bits};
        size_t first = g_rand_int(random) % count;
        assert_true(hr_parquet_get_indices(&in, read, first, 1U << bits));
        assert_true(hr_parquet_get_indices(&in, read + first, count - first, 1U << bits));
        assert_memory_equal(read, numbers, count * sizeof *read);
    }
}

/* Each word is a name, and then a repetition, an annotation and a number of children. */
static void assert_layout_means(const char *layout, const char *expected)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    g_auto(GStrv) words = g_strsplit(layout, " ", 0);
    hr_parquet_element elements[8] = {{.name = {""}, .child_count = {1, true}}};
    size_t count = 1;
    for (char **word = words; *word; word++) {
        const char *form = strchr(*word, ':') + 1;
        elements[count++] = (hr_parquet_element){
            .type = {HR_PARQUET_INT32, form[2] == '0'},
            .repetition = hr_thrift_some(form[0] == '*' ? HR_PARQUET_REPEATED : form[0] == '?'),
            .name = {*word, (size_t)(form - 1 - *word)},
            .child_count = {form[2] - '0', form[2] != '0'},
            .converted_type = {form[1] - '0', form[1] != '-'},
        };
    }
    hr_parquet_schema schema;
    hr_error error;
    if (!hr_parquet_interpret(&(hr_parquet_footer){.schema = {elements, count}}, &schema, arena,
                              &error)) {
        assert_string_equal(error.message, expected);
        return;
    }
    g_autofree char *described = hr_field_describe(schema.root.field->children);
    assert_string_equal(described, expected);
}

static void understands_old_lists_and_maps(void **state)
{
    (void)state;
    assert_layout_means("a:*-0", "array<int>");
    assert_layout_means("a:*-1 x:?-0", "array<struct<x:int>>");
    assert_layout_means("a:?31 element:*-0", "array<int>");
    assert_layout_means("a:?31 bag:*-1 array_element:?-0", "array<int>");
    assert_layout_means("a:?31 element:*-2 x:!-0 y:!-0", "array<struct<x:int,y:int>>");
    assert_layout_means("a:?31 array:*-1 x:!-0", "array<struct<x:int>>");
    assert_layout_means("a:?31 a_tuple:*-1 x:!-0", "array<struct<x:int>>");
    assert_layout_means("a:?31 array:*31 array:*-0", "array<array<int>>");
    assert_layout_means("a:?11 map:*22 key:?-0 value:?-0", "map<int,int>");
    assert_layout_means("a:?21 map:*-2 key:!-0 value:?-0", "map<int,int>");
    assert_layout_means("a:?11 key_value:*-1 key:!-0", "array<int>");
    assert_layout_means("a:?31 list:?-0", "the schema in the footer is damaged");
    assert_layout_means("a:?-2 x:?-0", "the schema in the footer is damaged");
}

static void write_file(const hr_field *schema, const hr_array *records, hr_buffer *file)
{
    hr_record_output output = memory_output(file);
    hr_error error;
    void *writer = hr_parquet_open_writer(schema, &output, &(hr_write_options){0}, &error);
    assert_true(hr_parquet_write(writer, records, &error) && hr_parquet_finish(writer, &error));
    hr_parquet_close_writer(writer);
}

/* A dictionary makes the file tiny, though its records are not. */
static void batches_stay_small_when_values_turn_large(void **state)
{
    (void)state;
    enum {
        SMALL_ROWS = 3000,
        ROWS = 3400,
        LARGE = 100000
    };
    const hr_field fields[] = {{"id", HR_FIELD_INT32}, {"text", HR_FIELD_STRING}};
    const hr_field schema = {"", HR_FIELD_STRUCT, .children = fields, .child_count = 2};
    g_autofree char *text = g_strnfill(LARGE, 'x');
    g_autoptr(hr_builder) builder = hr_builder_new(&schema);
    for (int row = 0; row < ROWS; row++) {
        hr_builder_add_integer(&builder->children[0], row);
        hr_builder_add_bytes(&builder->children[1], (hr_bytes){text, row < SMALL_ROWS ? 1 : LARGE});
        hr_builder_end_struct(builder);
    }
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_array records = hr_builder_finish(builder, arena);
    g_auto(hr_buffer) file = {0};
    write_file(&schema, &records, &file);

    hr_error error;
    hr_bytes bytes = hr_buffer_bytes(&file);
    hr_record_input input = memory_input(&bytes);
    void *reader = hr_parquet_open_reader(&input, &(hr_read_options){0}, &error);
    int row = 0;
    while (hr_parquet_read(reader, arena, &records, &error) == HR_READ_RECORDS) {
        assert_in_range(records.children[1].offsets[records.length], 1, 2 * HR_BATCH_BYTES);
        for (size_t i = 0; i < records.length; i++, row++) {
            assert_int_equal(hr_array_integer(records.children, HR_FIELD_INT32, i), row);
            assert_int_equal(hr_array_bytes(&records.children[1], i).size,
                             row < SMALL_ROWS ? 1 : LARGE);
        }
    }
    assert_int_equal(row, ROWS);
    hr_parquet_close_reader(reader);
}

static void nests_as_deep_as_a_schema_may(void **state)
{
    (void)state;
    hr_field fields[HR_MAX_NESTING + 1] = {{"leaf", HR_FIELD_INT32, true}};
    for (size_t i = 1; i < G_N_ELEMENTS(fields); i++)
        fields[i] =
            (hr_field){"list", HR_FIELD_LIST, true, .children = &fields[i - 1], .child_count = 1};
    hr_field schema = {"", HR_FIELD_STRUCT, .children = &fields[HR_MAX_NESTING], .child_count = 1};
    g_auto(hr_buffer) file = {0};
    hr_record_output output = memory_output(&file);
    hr_error error;
    assert_null(hr_parquet_open_writer(&schema, &output, &(hr_write_options){0}, &error));
    assert_contains(error.message, "nested more than");

    schema.children--;
    g_autoptr(hr_builder) builder = hr_builder_new(&schema);
    hr_builder *level = builder->children;
    for (size_t i = 1; i < HR_MAX_NESTING; i++, level = level->children)
        hr_builder_end_at(level, 1);
    hr_builder_add_integer(level, 7);
    hr_builder_end_struct(builder);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_array records = hr_builder_finish(builder, arena);
    write_file(&schema, &records, &file);
    g_autoptr(GString) written = g_string_new(NULL);
    g_autoptr(GString) read = g_string_new(NULL);
    append_records_text(written, &schema, &records);
    assert_true(read_records_text(&hr_parquet_format, hr_buffer_bytes(&file), &(hr_read_options){0},
                                  read, &error));
    assert_string_equal(read->str, written->str);
}

static void assert_thrift_refuses(hr_bytes bytes, const char *cause)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_parquet_footer footer;
    hr_error error;
    assert_false(hr_thrift_read_compact(&(hr_reader){bytes}, &hr_parquet_footer_layout, &footer,
                                        arena, &error));
    assert_contains(error.message, cause);
}

static void thrift_is_bounded(void **state)
{
    (void)state;
    char bytes[1000];
    assert_thrift_refuses((hr_bytes){memset(bytes, 0xfc, sizeof bytes), sizeof bytes}, "nested");
    assert_thrift_refuses(hr_bytes_of("\x29\xfc\xff\xff\xff\xff\x07"), "cut short");
    assert_thrift_refuses(
        (hr_bytes){memcpy(bytes, (char[]){0x29, '\xfc', '\x80', 7}, 4), sizeof bytes},
        "too much memory");
    assert_thrift_refuses(hr_bytes_of("\x18\x01x"), "version has the wrong type");
    assert_thrift_refuses((hr_bytes){"\x15\x02", 3}, "row_count is missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_with_each_codec),
        cmocka_unit_test(survives_damage),
        cmocka_unit_test(hybrid_round_trips_at_every_width),
        cmocka_unit_test(understands_old_lists_and_maps),
        cmocka_unit_test(batches_stay_small_when_values_turn_large),
        cmocka_unit_test(nests_as_deep_as_a_schema_may),
        cmocka_unit_test(thrift_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
