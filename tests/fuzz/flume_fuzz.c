/* Any properties give an error, or else native YAML that is whole and valid. */
#include "import/flume/flume.h"
#include "model/load.h"
#include "model/source.h"
#include "model/yaml.h"
#include "processors/builtin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char agent[] = "a.sources = r\n"
                            "a.channels = c\n"
                            "a.sinks = k\n"
                            "a.sources.r.type = syslogtcp\n"
                            "a.sources.r.port = 1\n"
                            "a.sources.r.channels = c\n"
                            "a.sources.r.interceptors = i\n"
                            "a.sources.r.interceptors.i.type = static\n"
                            "a.channels.c.type = memory\n"
                            "a.sinks.k.type = hdfs\n"
                            "a.sinks.k.channel = c\n"
                            "a.sinks.k.hdfs.fileType = DataStream\n"
                            "a.sinks.k.hdfs.path = /p\n";

/* The first byte picks what the rest continues, so that it reaches every kind of value. */
static const char *const openings[] = {
    "",
    "a.",
    "a.sources=r ",
    "a.sinks=k ",
    "a.channels=c ",
    "a.sources.r.",
    "a.sources.r.port=",
    "a.sources.r.channels=",
    "a.sources.r.keepFields=",
    "a.sources.r.interceptors.i.key=",
    "a.sources.r.interceptors.i.value=",
    "a.sinks.k.channel=",
    "a.sinks.k.hdfs.",
    "a.sinks.k.hdfs.path=",
    "a.sinks.k.hdfs.filePrefix=",
    "a.sinks.k.hdfs.rollInterval=",
};

static void assert_whole(const hr_value *value)
{
    g_assert(!value->faulty);
    HR_EACH_VALUE(child, value)
        assert_whole(child);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_autoptr(GString) bytes = g_string_new(agent);
    g_string_append(bytes, openings[data[0] % G_N_ELEMENTS(openings)]);
    g_string_append_len(bytes, (const char *)data + 1, (gssize)size - 1);

    g_autoptr(hr_problems) problems = hr_problems_new();
    g_autofree char *text = hr_decode_source("f", (hr_bytes){bytes->str, bytes->len}, problems);
    g_autoptr(hr_definition) definition =
        text ? hr_flume_import("f", text, &(hr_flume_options){HR_TO_EXPORT}, problems) : NULL;
    const hr_plan_options options = {hr_builtin_processors, .checking = true};
    g_autoptr(hr_plan) plan = definition ? hr_plan_build(&definition, 1, &options, problems) : NULL;
    g_assert(!plan == (hr_problems_errors(problems) > 0));
    if (!plan)
        return 0;

    assert_whole(definition->root);
    g_autofree char *yaml = hr_yaml_write(definition);
    g_autoptr(hr_definition) native = hr_yaml_read("f", yaml, problems);
    g_assert(native);
    g_autoptr(hr_plan) same = hr_plan_build(&native, 1, &options, problems);
    g_assert(same && same->processor_count == plan->processor_count);
    return 0;
}
