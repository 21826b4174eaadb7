/* headrace help: describes the processor types from their descriptors. */
#include "cli/options.h"
#include "model/keys.h"
#include "model/value.h"
#include "processors/builtin.h"
#include "processors/records/walk.h"

#include <stdio.h>

enum {
    WIDTH = 100
};

/* A manual is paragraphs, and tables whose rows are a name, a few facts and a description. */
typedef struct style {
    void (*title)(const char *name, const char *help);
    void (*table)(const char *heading, const char *facts);
    void (*row)(const char *name, const char *facts, const char *help);
    const hr_processor_type *shared; /* properties that have a section of their own; or NULL */
} style;

static const hr_processor_type record_settings = {
    .name = "Reading and writing records",
    .help = "Processors that list `read.…` or `write.…` take these. [Records in "
            "flows](record-flows.md) explains them.",
    .properties = (const hr_property[]){HR_READER_PROPERTIES, HR_WRITER_PROPERTIES, {0}},
};

static void print_wrapped(const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = 0;
    for (char **word = words; *word; word++) {
        if (column > 0 && column + 1 + (int)strlen(*word) > WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%s", column > 0 ? 1 : indent, "", *word);
    }
    putchar('\n');
}

static void plain_title(const char *name, const char *help)
{
    puts(name);
    print_wrapped(help, 2);
}

static void plain_table(const char *heading, const char *facts)
{
    (void)facts;
    printf("\n%s:\n", heading);
}

static void plain_row(const char *name, const char *facts, const char *help)
{
    if (facts)
        printf("  %s (%s)\n", name, facts);
    else
        printf("  %s\n", name);
    print_wrapped(help, 6);
}

static void markdown_title(const char *name, const char *help)
{
    printf("\n## %s\n\n", name);
    print_wrapped(help, 0);
}

static void markdown_table(const char *heading, const char *facts)
{
    if (facts)
        printf("\n| %s | %s | Description |\n|---|---|---|\n", heading, facts);
    else
        printf("\n| %s | Description |\n|---|---|\n", heading);
}

static void markdown_row(const char *name, const char *facts, const char *help)
{
    g_autoptr(GString) cell = g_string_new(help);
    g_string_replace(cell, "|", "\\|", 0);
    printf("| `%s` | %s%s%s |\n", name, facts ? facts : "", facts ? " | " : "", cell->str);
}

static const style plain = {plain_title, plain_table, plain_row};
static const style markdown = {markdown_title, markdown_table, markdown_row, &record_settings};

static char *describe_values(const hr_property *property)
{
    static const char *const kinds[] = {
        [HR_PROPERTY_TEXT] = "text",
        [HR_PROPERTY_CHOICE] = "one",
        [HR_PROPERTY_BOOLEAN] = "true or false",
        [HR_PROPERTY_INTEGER] = "integer",
        [HR_PROPERTY_DURATION] = "duration",
        [HR_PROPERTY_SIZE] = "size",
        [HR_PROPERTY_EXPRESSION] = "expression",
        [HR_PROPERTY_LOCATION] = "location",
        [HR_PROPERTY_TEXT_LIST] = "list",
        [HR_PROPERTY_INTEGER_LIST] = "list of integers",
        [HR_PROPERTY_EXPRESSION_LIST] = "list of expressions",
        [HR_PROPERTY_EXPRESSION_MAP] = "map of expressions",
    };
    GString *text = g_string_new(kinds[property->type]);
    for (const char *const *choice = property->choices; choice && *choice; choice++)
        g_string_append_printf(text, "%s`%s`", choice == property->choices ? " of " : ", ",
                               *choice);
    if (property->maximum) {
        g_autofree char *least = hr_format_number(property->type, property->minimum);
        g_autofree char *most = hr_format_number(property->type, property->maximum);
        g_string_append_printf(text, ", %s to %s", least, most);
    }
    if (property->fallback)
        g_string_append_printf(text, "; default `%s`",
                               *property->fallback ? property->fallback : "\"\"");
    if (property->required)
        g_string_append(text, "; required");
    if (property->secret)
        g_string_append(text, "; secret");
    return g_string_free(text, false);
}

static bool is_shared(const style *out, const hr_property *property)
{
    for (const hr_property *each = out->shared ? out->shared->properties : NULL; each && each->name;
         each++)
        if (g_str_equal(each->name, property->name))
            return each != property && g_str_equal(each->help, property->help);
    return false;
}

static void print_properties(const style *out, const hr_property *properties)
{
    const char *group = ""; /* the latest shared one */
    for (; properties && properties->name; properties++) {
        const char *name = properties->name;
        int prefix = (int)strcspn(name, ".");
        if (!is_shared(out, properties)) {
            g_autofree char *values = describe_values(properties);
            if (strcmp(name, "type") != 0)
                out->row(name, values, properties->help);
        } else if (strncmp(name, group, (size_t)prefix) != 0) {
            g_autofree char *all = g_strdup_printf("%.*s.…", prefix, group = name);
            out->row(all, "", "See [above](#reading-and-writing-records).");
        }
    }
}

static void print_type(const style *out, const hr_processor_type *type)
{
    static const char *const unconnected[] = {
        [HR_RELATIONSHIP_REQUIRED] = "must be connected or discarded",
        [HR_RELATIONSHIP_OPTIONAL] = "may be left unconnected",
        [HR_RELATIONSHIP_FAILURE] = "dead letters unless connected",
    };
    g_autofree char *help = g_strconcat(
        type->help, type->flags & HR_SOURCE ? " It is a source, and takes no `from`." : "",
        type->flags & HR_PARALLEL ? " It can run several `tasks`." : "", NULL);
    out->title(type->name, help);
    out->table("Properties", "Values");
    print_properties(out, type->properties);
    if (type->flags & HR_TIMED)
        print_properties(out, hr_timed_keys);
    if (type->relationships)
        out->table("Relationships", "Use");
    for (const hr_relationship *each = type->relationships; each && each->name; each++)
        out->row(each->name, unconnected[each->kind], each->help);
    if (type->relationships_from) {
        g_autofree char *named =
            g_strdup_printf("One for each key of `%s`.", type->relationships_from);
        out->row("NAME", unconnected[HR_RELATIONSHIP_REQUIRED], named);
    }
    if (type->attributes)
        out->table("Attributes written", NULL);
    for (const hr_attribute_help *each = type->attributes; each && each->name; each++)
        out->row(each->name, NULL, each->help);
}

static const hr_processor_type queue = {
    .name = HR_QUEUE_TYPE,
    .help = "A named, durable queue. Processors that take from it compete for its FlowFiles.",
    .properties = hr_queue_keys,
};

static const hr_processor_type every_processor = {
    .name = "Every processor",
    .help = "Beside `type` and its own properties, a processor takes these.",
    .properties = hr_processor_keys,
};

static void print_manual(void)
{
    puts(
        "# Processors\n\n"
        "`headrace help --markdown` prints this page, and `headrace help TYPE` one section of it.\n"
        "[Definitions](definitions.md) explains how values are written.");
    print_type(&markdown, &every_processor);
    print_type(&markdown, &record_settings);
    for (const hr_processor_type *const *type = hr_builtin_processors; *type; type++)
        print_type(&markdown, *type);
    print_type(&markdown, &queue);
}

static void print_overview(GPtrArray *types)
{
    puts("Types (`headrace help TYPE` describes one; `headrace --help` lists the commands):");
    for (unsigned i = 0; i < types->len; i++) {
        const hr_processor_type *type = types->pdata[i];
        plain_row(type->name, NULL, type->help);
    }
    putchar('\n');
    print_type(&plain, &every_processor);
}

static int print_named(GPtrArray *types, const char *name)
{
    g_autofree const char **known = g_new0(const char *, types->len + 1);
    for (unsigned i = 0; i < types->len; i++) {
        const hr_processor_type *type = types->pdata[i];
        if (g_ascii_strcasecmp(type->name, name) == 0) {
            print_type(&plain, type);
            return EXIT_SUCCESS;
        }
        known[i] = type->name;
    }
    return hr_cli_unknown("type", name, known);
}

int hr_command_help(int argc, char **argv)
{
    gboolean as_markdown = false;
    const hr_cli_syntax syntax = {
        .operands = "[TYPE]",
        .summary = "Lists the processor types, or describes one.",
        .options =
            (const GOptionEntry[]){
                {"markdown", 0, 0, G_OPTION_ARG_NONE, &as_markdown,
                 "Print the whole manual as Markdown", NULL},
                {0},
            },
    };
    g_auto(GStrv) names = hr_cli_parse(&syntax, argc, argv);
    if (!names)
        return HR_EXIT_USAGE;
    if (g_strv_length(names) > (as_markdown ? 0 : 1))
        return hr_cli_usage_error("help takes one type, or --markdown");

    g_autoptr(GPtrArray) types = g_ptr_array_new();
    for (const hr_processor_type *const *type = hr_builtin_processors; *type; type++)
        g_ptr_array_add(types, (void *)*type);
    g_ptr_array_add(types, (void *)&queue);
    if (names[0])
        return print_named(types, names[0]);
    if (as_markdown)
        print_manual();
    else
        print_overview(types);
    return EXIT_SUCCESS;
}
