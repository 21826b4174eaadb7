#include "clients/hive/metastore_constraints.h"

#include "clients/hive/metastore_tables.h"

HR_THRIFT_MESSAGE(request, (1, catalog, REQUIRED, BINARY), (2, database, REQUIRED, BINARY),
                  (3, table, REQUIRED, BINARY));
HR_THRIFT_MESSAGE(not_null, (4, column, OPTIONAL, BINARY), (6, enabled, OPTIONAL, BOOL),
                  (8, relied_on, OPTIONAL, BOOL));
HR_THRIFT_MESSAGE(not_nulls, (1, all, LIST, STRUCT, not_null));
HR_THRIFT_MESSAGE(fallback, (4, column, OPTIONAL, BINARY), (5, sql, OPTIONAL, BINARY),
                  (7, enabled, OPTIONAL, BOOL));
HR_THRIFT_MESSAGE(fallbacks, (1, all, LIST, STRUCT, fallback));

HR_THRIFT_MESSAGE(key_request, (1, database, REQUIRED, BINARY), (2, table, REQUIRED, BINARY),
                  (3, catalog, REQUIRED, BINARY));
HR_THRIFT_MESSAGE(key_part, (3, column, OPTIONAL, BINARY), (8, relied_on, OPTIONAL, BOOL));
HR_THRIFT_MESSAGE(key_parts, (1, all, LIST, STRUCT, key_part));

static hr_hive_column *find(const hr_hive_table *table, hr_bytes name, hr_hive_column *otherwise)
{
    for (size_t i = 0; i < table->column_count + table->partition_column_count; i++) {
        const hr_hive_column *column = hr_hive_column_at(table, i);
        if (strlen(column->name) == name.size &&
            !g_ascii_strncasecmp(column->name, name.data, name.size))
            return (hr_hive_column *)column;
    }
    return otherwise;
}

bool hr_metastore_constrain(hr_metastore_link *link, const hr_hive_table *table, hr_arena *arena,
                            hr_error *error)
{
    const hr_metastore_table *details = table->details;
    request wish = {details->catalog, hr_bytes_of(table->database), hr_bytes_of(table->name)};
    key_request key_wish = {wish.database, wish.table, wish.catalog};
    not_nulls required;
    key_parts key;
    fallbacks defaults;
    hr_rpc_call calls[] = {
        {"get_not_null_constraints", &request_layout, &wish, false, &not_nulls_layout, &required},
        {"get_primary_keys", &key_request_layout, &key_wish, false, &key_parts_layout, &key},
        {"get_default_constraints", &request_layout, &wish, false, &fallbacks_layout, &defaults},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (!hr_metastore_call(link, &calls[i], arena, error))
            return false;

    /* Where Hive relies on a constraint, it answers IS NULL and count() without looking. */
    hr_hive_column none = {0};
    for (size_t i = 0; i < required.all.count; i++) {
        const not_null *each = &required.all.items[i];
        find(table, each->column, &none)->required |= each->enabled.value || each->relied_on.value;
    }
    for (size_t i = 0; i < key.all.count; i++)
        find(table, key.all.items[i].column, &none)->required |= key.all.items[i].relied_on.value;
    for (size_t i = 0; i < defaults.all.count; i++) {
        const fallback *each = &defaults.all.items[i];
        if (each->enabled.value)
            find(table, each->column, &none)->fallback = hr_arena_copy(arena, each->sql).data;
    }
    return true;
}
