#include "record/parquet/dialect.h"

#include "record/hybrid_calendar.h"
#include "record/parquet/arrow_schema.h"

#include <jansson.h>

static const hr_parquet_property *find(const hr_parquet_footer *footer, const char *key)
{
    for (size_t i = 0; i < footer->properties.count; i++)
        if (hr_bytes_equal(footer->properties.items[i].key, hr_bytes_of(key)))
            return &footer->properties.items[i];
    return NULL;
}

static bool mentions(hr_bytes text, const char *part)
{
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

/* jansson's own limit on nesting bounds the recursion. */
static void add_spark_units(json_t *type, hr_buffer *units)
{
    static const char *const parts[] = {"elementType", "keyType", "valueType", "sqlType"};
    if (json_is_string(type)) {
        hr_duration_unit unit = hr_spark_duration_unit(hr_bytes_of(json_string_value(type)));
        hr_put_raw(units, &(uint8_t){(uint8_t)unit}, 1);
    }
    json_t *fields = json_object_get(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++)
        add_spark_units(json_object_get(json_array_get(fields, i), "type"), units);
    for (size_t i = 0; json_is_object(type) && i < G_N_ELEMENTS(parts); i++)
        add_spark_units(json_object_get(type, parts[i]), units);
}

/* Tools copy properties to files that have other columns, so one that does not fit is ignored. */
static void find_durations(const hr_parquet_property *arrow, const hr_parquet_property *spark,
                           const hr_parquet_schema *schema)
{
    g_auto(hr_buffer) units = {0};
    if (arrow && !hr_parquet_arrow_units(arrow->value, &units))
        return;
    if (!arrow && spark && mentions(spark->value, "interval ")) {
        json_auto_t *json = json_loadb(spark->value.data, spark->value.size, 0, NULL);
        add_spark_units(json, &units);
    }
    for (size_t i = 0; units.size == schema->leaf_count && i < units.size; i++) {
        hr_parquet_node *leaf = (hr_parquet_node *)schema->leaves[i];
        hr_field_type type = leaf->field->type;
        if (units.data[i] && leaf->conversion == HR_PARQUET_AS_IS &&
            (type == HR_FIELD_INT32 || type == HR_FIELD_INT64)) {
            leaf->conversion = HR_PARQUET_FROM_DURATION;
            leaf->unit = (hr_duration_unit)units.data[i];
            ((hr_field *)leaf->field)->type = HR_FIELD_STRING;
        }
    }
}

void hr_parquet_apply_dialect(const hr_parquet_footer *footer, const hr_parquet_schema *schema)
{
    const hr_parquet_property *spark = find(footer, "org.apache.spark.sql.parquet.row.metadata");
    bool from_java = mentions(footer->created_by, "parquet-mr version");
    bool from_hive =
        from_java && hr_bytes_equal(footer->schema.items->name, hr_bytes_of("hive_schema"));
    /* Spark began to give its version in 2.4. */
    bool is_old = from_hive || (from_java && spark && !find(footer, "org.apache.spark.version"));
    hr_calendar_marks calendar = {is_old, is_old};
    for (size_t i = 0; i < footer->properties.count; i++)
        hr_calendar_marks_note(&calendar, footer->properties.items[i].key,
                               footer->properties.items[i].value);

    for (size_t i = 0; i < schema->leaf_count; i++) {
        hr_parquet_node *leaf = (hr_parquet_node *)schema->leaves[i];
        hr_field *field = (hr_field *)leaf->field;
        if (leaf->conversion == HR_PARQUET_FROM_INT96) {
            leaf->is_hybrid = calendar.hybrid_int96;
            field->utc = leaf->is_instant = spark || from_hive;
            field->scale = spark ? 6 : 9;
        } else if (calendar.hybrid && (field->type == HR_FIELD_DATE ||
                                       (field->type == HR_FIELD_TIMESTAMP && field->utc))) {
            leaf->conversion = HR_PARQUET_FROM_HYBRID;
        }
    }
    find_durations(find(footer, "ARROW:schema"), spark, schema);
}
