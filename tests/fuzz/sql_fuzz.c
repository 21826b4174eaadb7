/* Any query is answered or refused, and what is added to one for exactness never breaks its syntax.
 * A byte from 128 up stands for a phrase, so that many inputs compile. */
#include "base/cancel.h"
#include "record/csv/csv.h"
#include "record/sql/prepared.h"
#include "record/sql/template.h"
#include "support/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* clang-format off */
static const char *const phrases[] = {
    "i", "d", "x", "at", "t.d", "end", "*", "(", ")", ",", "-", "+", "=", "<", "as", "1", "${a}",
    "'2024-03-01'", "1.00000000000000000001", "max(d)", "sum(d)", "coalesce(at, x)", "max(", "sum(",
    "over ()", "case when i then", "else", "between", "and", "in (", "(select d from flowfile)",
    "/", "as date)", "as decimal(5,1))", "round(", "like", "not", "collate nocase", "isnull",
    "from flowfile t", "where", "order by", "union all select", "cast(", "as real)", "distinct",
};
/* clang-format on */

static bool always(G_GNUC_UNUSED const void *owner)
{
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new("select ");
    for (size_t i = 0; i < size; i++)
        if (data[i] < 128)
            g_string_append_c(text, (char)data[i]);
        else
            g_string_append_printf(text, " %s ", phrases[data[i] % G_N_ELEMENTS(phrases)]);
    hr_error error;
    g_auto(hr_sql_template) query = {0};
    if (!hr_sql_template_init(&query, text->str, &error))
        return 0;

    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    const hr_bytes csv = hr_bytes_of("i,d,x,at,end\n1,9.5,0.5,2024-03-01T12:00:00Z,2024-03-01\n"
                                     "2,12345678901234567890.5,NaN,,2024-03-02\n");
    const hr_record_input input = memory_input(&csv);
    const hr_read_options options = {0};
    void *reader = hr_csv_format.open_reader(&input, &options, &error);
    hr_array rows, answer;
    g_assert(reader && hr_csv_format.read(reader, arena, &rows, &error) == HR_READ_RECORDS);

    hr_cancel_when(always, NULL); /* which ends only a long query */
    bool parses = hr_sql_check(query.text, query.holes->len, &error);
    hr_sql_prepared *prepared =
        hr_sql_prepare(query.text, query.holes->len, hr_csv_format.schema(reader));
    for (size_t row = 0; row < rows.length; row++)
        if (!hr_sql_ask(prepared, &rows, 0, row + 1, NULL, &error) && parses &&
            g_str_has_prefix(error.message, "near \""))
            g_error("%s: %s", query.text, error.message);
    hr_sql_take_answer(prepared, &rows, arena, &answer);
    hr_sql_prepared_free(prepared);
    hr_csv_format.close_reader(reader);
    return 0;
}
