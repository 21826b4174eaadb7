/* Any bytes give problems or a plan, and what is read is written so that it reads back the same. */
#include "model/load.h"
#include "model/source.h"
#include "model/yaml.h"
#include "processors/builtin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Random bytes seldom get as far as a processor's keys, so they are also tried after this. */
static const char start[] = "parameters: {p: 1}\n"
                            "flows:\n"
                            " f:\n"
                            "  a: {type: ListenTCP, port: 1}\n"
                            "  b: {type: Queue, from: a}\n"
                            "  c:\n"
                            "   type: PutRollingFile\n"
                            "   from: b\n"
                            "   directory: ";

static void try_text(hr_bytes bytes)
{
    g_autoptr(hr_problems) problems = hr_problems_new();
    g_autofree char *text = hr_decode_source("f", bytes, problems);
    g_autoptr(hr_definition) definition = text ? hr_yaml_read("f", text, problems) : NULL;
    if (!definition) {
        g_assert(hr_problems_errors(problems) > 0);
        return;
    }
    g_autofree char *written = hr_yaml_write(definition);
    g_autoptr(hr_definition) again = hr_yaml_read("f", written, problems);
    g_assert(again);
    g_autofree char *rewritten = hr_yaml_write(again);
    g_assert_cmpstr(written, ==, rewritten);

    /* Secrets would have it open whatever file the input names. */
    if (hr_value_find(definition->root, "secrets"))
        return;
    const hr_plan_options options = {hr_builtin_processors, {.local = "/local"}};
    g_autoptr(hr_plan) plan = hr_plan_build(&definition, 1, &options, problems);
    g_assert(!plan == (hr_problems_errors(problems) > 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new(start);
    g_string_append_len(text, (const char *)data, (gssize)size);
    try_text((hr_bytes){(const char *)data, size});
    try_text((hr_bytes){text->str, text->len});
    return 0;
}
