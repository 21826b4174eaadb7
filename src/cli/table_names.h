/* SQLite has no databases in Hive's sense, so `db.table` has to reach it as one name. */
#pragma once

/* Quotes each such name in a query that is a table of the warehouse. The caller frees the result.
 */
char *hr_quote_table_names(const char *query, const char *warehouse);
