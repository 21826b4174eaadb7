#include "record/parquet/metadata.h"

#include <isa-l/crc.h>

/* A union of which only the member's id matters. */
static const hr_thrift_struct choice_layout = {.size = sizeof(int64_t), .is_union = true};

static const hr_thrift_field decimal_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_decimal_type, scale, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_decimal_type, precision, REQUIRED, I32, NULL),
};
static const hr_thrift_struct decimal_layout =
    HR_THRIFT_TABLE(hr_parquet_decimal_type, decimal_fields);

static const hr_thrift_field time_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_time_type, utc, REQUIRED, BOOL, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_time_type, unit, REQUIRED, STRUCT, &choice_layout),
};
static const hr_thrift_struct time_layout = HR_THRIFT_TABLE(hr_parquet_time_type, time_fields);

static const hr_thrift_field integer_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_integer_type, bits, REQUIRED, I8, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_integer_type, is_signed, REQUIRED, BOOL, NULL),
};
static const hr_thrift_struct integer_layout =
    HR_THRIFT_TABLE(hr_parquet_integer_type, integer_fields);

static const hr_thrift_field logical_fields[] = {
    HR_THRIFT_FIELD(HR_PARQUET_DECIMAL, hr_parquet_logical_type, decimal, REQUIRED, STRUCT,
                    &decimal_layout),
    HR_THRIFT_FIELD(HR_PARQUET_TIME, hr_parquet_logical_type, time, REQUIRED, STRUCT, &time_layout),
    HR_THRIFT_FIELD(HR_PARQUET_TIMESTAMP, hr_parquet_logical_type, time, REQUIRED, STRUCT,
                    &time_layout),
    HR_THRIFT_FIELD(HR_PARQUET_INTEGER, hr_parquet_logical_type, integer, REQUIRED, STRUCT,
                    &integer_layout),
};
static const hr_thrift_struct logical_layout =
    HR_THRIFT_UNION(hr_parquet_logical_type, logical_fields);

static const hr_thrift_field element_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_element, type, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_element, type_length, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(3, hr_parquet_element, repetition, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(4, hr_parquet_element, name, REQUIRED, BINARY, NULL),
    HR_THRIFT_FIELD(5, hr_parquet_element, child_count, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(6, hr_parquet_element, converted_type, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(7, hr_parquet_element, scale, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(8, hr_parquet_element, precision, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(10, hr_parquet_element, logical_type, OPTIONAL, STRUCT, &logical_layout),
};
static const hr_thrift_struct element_layout = HR_THRIFT_TABLE(hr_parquet_element, element_fields);

static const hr_thrift_field statistics_fields[] = {
    HR_THRIFT_FIELD(3, hr_parquet_statistics, null_count, OPTIONAL, I64, NULL),
    HR_THRIFT_FIELD(5, hr_parquet_statistics, max, OPTIONAL, BINARY, NULL),
    HR_THRIFT_FIELD(6, hr_parquet_statistics, min, OPTIONAL, BINARY, NULL),
    HR_THRIFT_FIELD(7, hr_parquet_statistics, max_is_exact, OPTIONAL, BOOL, NULL),
    HR_THRIFT_FIELD(8, hr_parquet_statistics, min_is_exact, OPTIONAL, BOOL, NULL),
};
static const hr_thrift_struct statistics_layout =
    HR_THRIFT_TABLE(hr_parquet_statistics, statistics_fields);

static const hr_thrift_field column_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_column_metadata, type, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_column_metadata, encodings, LIST, I32, NULL),
    HR_THRIFT_FIELD(3, hr_parquet_column_metadata, path, LIST, BINARY, NULL),
    HR_THRIFT_FIELD(4, hr_parquet_column_metadata, codec, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(5, hr_parquet_column_metadata, value_count, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(6, hr_parquet_column_metadata, plain_size, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(7, hr_parquet_column_metadata, packed_size, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(9, hr_parquet_column_metadata, data_page_offset, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(11, hr_parquet_column_metadata, dictionary_page_offset, OPTIONAL, I64, NULL),
    HR_THRIFT_FIELD(12, hr_parquet_column_metadata, statistics, OPTIONAL, STRUCT,
                    &statistics_layout),
};
static const hr_thrift_struct column_layout =
    HR_THRIFT_TABLE(hr_parquet_column_metadata, column_fields);

static const hr_thrift_field chunk_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_chunk, file_path, OPTIONAL, BINARY, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_chunk, file_offset, OPTIONAL, I64, NULL),
    HR_THRIFT_FIELD(3, hr_parquet_chunk, metadata, OPTIONAL, STRUCT, &column_layout),
};
static const hr_thrift_struct chunk_layout = HR_THRIFT_TABLE(hr_parquet_chunk, chunk_fields);

static const hr_thrift_field row_group_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_row_group, chunks, LIST, STRUCT, &chunk_layout),
    HR_THRIFT_FIELD(2, hr_parquet_row_group, plain_size, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(3, hr_parquet_row_group, row_count, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(5, hr_parquet_row_group, file_offset, OPTIONAL, I64, NULL),
    HR_THRIFT_FIELD(6, hr_parquet_row_group, packed_size, OPTIONAL, I64, NULL),
};
static const hr_thrift_struct row_group_layout =
    HR_THRIFT_TABLE(hr_parquet_row_group, row_group_fields);

static const hr_thrift_field property_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_property, key, REQUIRED, BINARY, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_property, value, OPTIONAL, BINARY, NULL),
};
static const hr_thrift_struct property_layout =
    HR_THRIFT_TABLE(hr_parquet_property, property_fields);

static const hr_thrift_field footer_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_footer, version, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_footer, schema, LIST, STRUCT, &element_layout),
    HR_THRIFT_FIELD(3, hr_parquet_footer, row_count, REQUIRED, I64, NULL),
    HR_THRIFT_FIELD(4, hr_parquet_footer, row_groups, LIST, STRUCT, &row_group_layout),
    HR_THRIFT_FIELD(5, hr_parquet_footer, properties, LIST, STRUCT, &property_layout),
    HR_THRIFT_FIELD(6, hr_parquet_footer, created_by, OPTIONAL, BINARY, NULL),
    HR_THRIFT_FIELD(7, hr_parquet_footer, column_orders, LIST, STRUCT, &choice_layout),
    HR_THRIFT_FIELD(8, hr_parquet_footer, encryption, OPTIONAL, STRUCT, &choice_layout),
};
const hr_thrift_struct hr_parquet_footer_layout = HR_THRIFT_TABLE(hr_parquet_footer, footer_fields);

static const hr_thrift_field data_page_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_page_details, value_count, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_page_details, encoding, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(3, hr_parquet_page_details, definition_encoding, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(4, hr_parquet_page_details, repetition_encoding, REQUIRED, I32, NULL),
};
static const hr_thrift_struct data_page_layout =
    HR_THRIFT_TABLE(hr_parquet_page_details, data_page_fields);

static const hr_thrift_field dictionary_page_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_page_details, value_count, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_page_details, encoding, REQUIRED, I32, NULL),
};
static const hr_thrift_struct dictionary_page_layout =
    HR_THRIFT_TABLE(hr_parquet_page_details, dictionary_page_fields);

static const hr_thrift_field data_page_v2_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_page_details, value_count, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(4, hr_parquet_page_details, encoding, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(5, hr_parquet_page_details, definition_size, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(6, hr_parquet_page_details, repetition_size, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(7, hr_parquet_page_details, is_compressed, OPTIONAL, BOOL, NULL),
};
static const hr_thrift_struct data_page_v2_layout =
    HR_THRIFT_TABLE(hr_parquet_page_details, data_page_v2_fields);

static const hr_thrift_field page_header_fields[] = {
    HR_THRIFT_FIELD(1, hr_parquet_page_header, type, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(2, hr_parquet_page_header, plain_size, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(3, hr_parquet_page_header, packed_size, REQUIRED, I32, NULL),
    HR_THRIFT_FIELD(4, hr_parquet_page_header, crc, OPTIONAL, I32, NULL),
    HR_THRIFT_FIELD(5, hr_parquet_page_header, data, OPTIONAL, STRUCT, &data_page_layout),
    HR_THRIFT_FIELD(7, hr_parquet_page_header, dictionary, OPTIONAL, STRUCT,
                    &dictionary_page_layout),
    HR_THRIFT_FIELD(8, hr_parquet_page_header, data_v2, OPTIONAL, STRUCT, &data_page_v2_layout),
};
const hr_thrift_struct hr_parquet_page_header_layout =
    HR_THRIFT_TABLE(hr_parquet_page_header, page_header_fields);

/* What each converted type means, by its number. */
static const hr_parquet_logical_type converted_types[] = {
    {HR_PARQUET_STRING},
    {HR_PARQUET_MAP},
    {HR_PARQUET_MAP}, /* meant for a map's entries, but some writers put it on the map */
    {HR_PARQUET_LIST},
    {HR_PARQUET_ENUM},
    {HR_PARQUET_DECIMAL},
    {HR_PARQUET_DATE},
    {HR_PARQUET_TIME, .time = {true, 1}},
    {HR_PARQUET_TIME, .time = {true, 2}},
    {HR_PARQUET_TIMESTAMP, .time = {true, 1}},
    {HR_PARQUET_TIMESTAMP, .time = {true, 2}},
    {HR_PARQUET_INTEGER, .integer = {8, false}},
    {HR_PARQUET_INTEGER, .integer = {16, false}},
    {HR_PARQUET_INTEGER, .integer = {32, false}},
    {HR_PARQUET_INTEGER, .integer = {64, false}},
    {HR_PARQUET_INTEGER, .integer = {8, true}},
    {HR_PARQUET_INTEGER, .integer = {16, true}},
    {HR_PARQUET_INTEGER, .integer = {32, true}},
    {HR_PARQUET_INTEGER, .integer = {64, true}},
    {HR_PARQUET_JSON},
    {HR_PARQUET_BSON},
    {HR_PARQUET_INTERVAL},
};

hr_parquet_logical_type hr_parquet_annotation(const hr_parquet_element *element)
{
    if (element->logical_type)
        return *element->logical_type;
    if (!element->converted_type.set)
        return (hr_parquet_logical_type){HR_PARQUET_UNANNOTATED};
    if ((uint64_t)element->converted_type.value >= G_N_ELEMENTS(converted_types))
        return (hr_parquet_logical_type){-1};
    hr_parquet_logical_type logical = converted_types[element->converted_type.value];
    logical.decimal = (hr_parquet_decimal_type){element->scale.value, element->precision.value};
    return logical;
}

void hr_parquet_annotate(hr_parquet_element *element, const hr_parquet_logical_type *logical)
{
    element->logical_type = logical;
    if (logical->kind == HR_PARQUET_DECIMAL) {
        element->scale = hr_thrift_some(logical->decimal.scale);
        element->precision = hr_thrift_some(logical->decimal.precision);
    }
    /* As the format asks, local times get the converted type too, though that implies UTC. */
    for (size_t i = 0; i < G_N_ELEMENTS(converted_types) && !element->converted_type.set; i++) {
        const hr_parquet_logical_type *old = &converted_types[i];
        if (old->kind == logical->kind && old->time.unit == logical->time.unit &&
            memcmp(&old->integer, &logical->integer, sizeof old->integer) == 0)
            element->converted_type = hr_thrift_some((int64_t)i);
    }
}

int32_t hr_parquet_crc(hr_bytes page)
{
    return (int32_t)crc32_gzip_refl(0, (const unsigned char *)page.data, page.size);
}
