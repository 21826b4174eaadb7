/* Whole ORC files. */
#include "record/builder.h"
#include "record/orc/orc.h"
#include "record/orc/proto.h"
#include "record/orc/reader.h"
#include "record/orc/statistics.h"
#include "record/orc/types.h"
#include "record/orc/writer.h"
#include "support/records.h"
#include "support/test.h"

#include <math.h>

static const hr_write_options plain = {.compression = "none"};

static void test_records_come_back_with_each_compression(void **state)
{
    (void)state;
    for (const char *const *name = hr_orc_compressions; *name; name++) {
        record_limits limits = {FIELD_BIT(HR_FIELD_TIME), .compression = *name};
        assert_round_trips(&hr_orc_format, &limits, 40);
    }
}

static void test_damage_gives_an_error_or_sound_records(void **state)
{
    (void)state;
    record_limits limits = {FIELD_BIT(HR_FIELD_TIME)};
    assert_survives_damage(&hr_orc_format, &limits, 4);
    limits.compression = "none";
    assert_survives_damage(&hr_orc_format, &limits, 12);
}

static void test_stripes_end_on_request_and_metadata_is_kept(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    record_limits limits = {FIELD_BIT(HR_FIELD_TIME)};
    for (int round = 0; round < 30; round++) {
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        g_autoptr(GString) written = g_string_new(NULL), read = g_string_new(NULL);
        g_auto(hr_buffer) file = {0};
        const hr_field *schema = random_schema(random, &limits, arena);
        hr_record_output output = memory_output(&file);
        hr_error error;
        hr_orc_writer *writer = hr_orc_open_writer(schema, &output, &plain, &error);
        for (size_t batch = 0; batch < 6; batch++) {
            hr_array records = random_records(random, &limits, schema, 1 + batch * 10, arena);
            append_records_text(written, schema, &records);
            assert_true(hr_orc_write(writer, &records, &error));
            assert_true(batch % 2 == 0 || hr_orc_end_stripe(writer, &error));
        }
        size_t count;
        const uint64_t *ends = hr_orc_stripe_ends(writer, &count);
        assert_int_equal(count, 3);
        assert_memory_equal(ends, ((uint64_t[]){12, 64, 156}), 3 * sizeof *ends);
        hr_orc_add_metadata(writer, "key", hr_bytes_of("value"));
        assert_true(hr_orc_finish(writer, &error));
        hr_orc_close_writer(writer);

        const char item[] = "\x2a\x0c\x0a\x03key\x12\x05value";
        assert_non_null(memmem(file.data, file.size, item, strlen(item)));
        assert_true(read_records_text(&hr_orc_format, hr_buffer_bytes(&file), &(hr_read_options){0},
                                      read, &error));
        assert_string_equal(read->str, written->str);
    }
}

/* A small file of one stripe, in which 64 MB of text is a dictionary's one entry. */
static void test_batches_stay_small_whatever_a_stripe_holds(void **state)
{
    (void)state;
    static const hr_field text = {"item", HR_FIELD_STRING};
    static const hr_field list = {"l", HR_FIELD_LIST, .children = &text, .child_count = 1};
    static const hr_field schema = {"", HR_FIELD_STRUCT, .children = &list, .child_count = 1};
    g_autofree char *value = g_strnfill(10000, 'x');
    g_autoptr(hr_builder) builder = hr_builder_new(&schema);
    for (int i = 0; i < 100; i++)
        hr_builder_add_bytes(builder->children->children, hr_bytes_of(value));
    hr_builder_end_list(builder->children);
    hr_builder_end_struct(builder);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_array records = hr_builder_finish(builder, arena);

    g_auto(hr_buffer) file = {0};
    hr_record_output output = memory_output(&file);
    hr_error error;
    void *writer = hr_orc_open_writer(&schema, &output, &plain, &error);
    for (int row = 0; row < 64; row++)
        assert_true(hr_orc_write(writer, &records, &error));
    assert_true(hr_orc_finish(writer, &error));
    hr_orc_close_writer(writer);
    assert_in_range(file.size, 10000, 11000);

    hr_bytes bytes = hr_buffer_bytes(&file);
    hr_record_input input = memory_input(&bytes);
    void *reader = hr_orc_open_reader(&input, &(hr_read_options){0}, &error);
    for (size_t rows = 0; rows < 64; rows += records.length) {
        g_autoptr(hr_arena) batch = hr_arena_new(NULL);
        assert_int_equal(hr_orc_read(reader, batch, &records, &error), HR_READ_RECORDS);
        assert_in_range(records.length, 2, HR_BATCH_BYTES / 1000000);
    }
    assert_int_equal(hr_orc_read(reader, arena, &records, &error), HR_READ_END);
    hr_orc_close_reader(reader);
}

/* What the statistics state in `kind`, pointing into `out`. They are cleared. */
static hr_orc_message stated(hr_orc_statistics *statistics, hr_field field, unsigned kind,
                             hr_buffer *out)
{
    hr_orc_statistics total = {.count = 1};
    hr_orc_move_statistics(&total, statistics, field.type);
    out->size = 0;
    hr_orc_put_statistics(out, 1, &total, &field);
    hr_orc_statistics_clear(&total);
    hr_orc_message message;
    assert_true(hr_orc_parse(hr_buffer_bytes(out), &message));
    assert_true(hr_orc_parse(message.at[1].bytes, &message));
    assert_true(hr_orc_parse(message.at[kind].bytes, &message));
    return message;
}

static void test_statistics_state_only_what_is_exact(void **state)
{
    (void)state;
    g_auto(hr_buffer) out = {0};
    hr_orc_statistics part = {0};
    hr_orc_note_integers(&part, (int64_t[]){INT64_MAX, -3, 9}, 3);
    hr_orc_message range =
        stated(&part, (hr_field){.type = HR_FIELD_INT64}, HR_ORC_STATISTICS_INTEGER, &out);
    assert_int_equal(hr_orc_unzigzag(range.at[HR_ORC_RANGE_LEAST].number), -3);
    assert_int_equal(hr_orc_unzigzag(range.at[HR_ORC_RANGE_GREATEST].number), INT64_MAX);
    assert_false(range.at[HR_ORC_RANGE_SUM].field);

    hr_orc_note_decimals(&part, (hr_decimal[]){1250, -5}, 2);
    range = stated(&part, (hr_field){.type = HR_FIELD_DECIMAL, .scale = 2},
                   HR_ORC_STATISTICS_DECIMAL, &out);
    assert_bytes_equal(range.at[HR_ORC_RANGE_LEAST].bytes, "-0.05");
    assert_bytes_equal(range.at[HR_ORC_RANGE_GREATEST].bytes, "12.50");

    hr_orc_note_reals(&part, HR_FIELD_DOUBLE, (double[]){1, NAN, 2}, 3);
    range = stated(&part, (hr_field){.type = HR_FIELD_DOUBLE}, HR_ORC_STATISTICS_DOUBLE, &out);
    assert_false(range.at[HR_ORC_RANGE_LEAST].field);

    static char text[2000] = "mé";
    hr_array strings = {4, .values = text, .offsets = (int32_t[]){0, 1, 3, 3, sizeof text}};
    hr_orc_note_texts(&part, &strings, 0, 3);
    range = stated(&part, (hr_field){.type = HR_FIELD_STRING}, HR_ORC_STATISTICS_STRING, &out);
    assert_bytes_equal(range.at[HR_ORC_RANGE_LEAST].bytes, "");
    assert_bytes_equal(range.at[HR_ORC_RANGE_GREATEST].bytes, "é");
    hr_orc_note_texts(&part, &strings, 2, 4);
    range = stated(&part, (hr_field){.type = HR_FIELD_STRING}, HR_ORC_STATISTICS_STRING, &out);
    assert_false(range.at[HR_ORC_RANGE_LEAST].field);
}

/* A chain of `depth` structs, and then a type of `kind`. */
static void assert_schema_refused(unsigned depth, hr_orc_kind kind, const char *reason)
{
    g_auto(hr_buffer) footer = {0}, type = {0};
    for (unsigned i = 1; i <= depth; i++) {
        hr_orc_put_number(&type, HR_ORC_TYPE_KIND, HR_ORC_STRUCT);
        hr_orc_put_number(&type, HR_ORC_TYPE_CHILDREN, i);
        hr_orc_put_text(&type, HR_ORC_TYPE_NAME, hr_bytes_of("a"));
        hr_orc_put_message(&footer, HR_ORC_FOOTER_TYPE, &type);
    }
    hr_orc_put_number(&type, HR_ORC_TYPE_KIND, kind);
    hr_orc_put_message(&footer, HR_ORC_FOOTER_TYPE, &type);
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_error error;
    assert_null(hr_orc_get_types(hr_buffer_bytes(&footer), arena, &error));
    assert_contains(error.message, reason);
}

static void test_schemas_it_cannot_hold_are_refused_by_name(void **state)
{
    (void)state;
    assert_schema_refused(1, HR_ORC_UNION, "column 'a' is of ORC's union type");
    assert_schema_refused(0, HR_ORC_INT, "not structs");
    assert_schema_refused(1, HR_ORC_LIST, "damaged");
    assert_schema_refused(100000, HR_ORC_INT, "nested more than 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_records_come_back_with_each_compression),
        cmocka_unit_test(test_damage_gives_an_error_or_sound_records),
        cmocka_unit_test(test_stripes_end_on_request_and_metadata_is_kept),
        cmocka_unit_test(test_batches_stay_small_whatever_a_stripe_holds),
        cmocka_unit_test(test_statistics_state_only_what_is_exact),
        cmocka_unit_test(test_schemas_it_cannot_hold_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
