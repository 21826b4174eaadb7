#include "import/flume/component.h"

#include "expr/expr.h"

static void set_header(const hr_flume_component *self, const char *header, const char *expression,
                       bool preserves_by_default)
{
    bool preserves = hr_flume_flag(self, "preserveExisting", preserves_by_default);
    if (!header)
        return;
    hr_value *map = hr_value_section(self->config->definition, self->node,
                                     preserves ? "set_if_missing" : "set", self->place);
    hr_flume_put(self->config, map, header, expression, self->place);
}

static void finish_timestamp(hr_flume_component *self)
{
    set_header(self, hr_flume_literal(self, "headerName", "timestamp"), "${now():toNumber()}",
               false);
}

static void finish_host(hr_flume_component *self)
{
    const char *expression = hr_flume_flag(self, "useIP", true) ? "${ip()}" : "${hostname(true)}";
    set_header(self, hr_flume_literal(self, "hostHeader", "host"), expression, false);
}

static void finish_static(hr_flume_component *self)
{
    const char *value = hr_flume_text(self, "value", "value").text;
    g_autofree char *expression = value ? hr_expr_quote(value) : NULL;
    set_header(self, hr_flume_literal(self, "key", "key"), expression, true);
}

static const hr_flume_key timestamp_keys[] = {
    {HR_FLUME_OWN, "headerName"},
    {HR_FLUME_OWN, "preserveExisting"},
    {0},
};

static const hr_flume_key host_keys[] = {
    {HR_FLUME_OWN, "hostHeader"},
    {HR_FLUME_OWN, "useIP"},
    {HR_FLUME_OWN, "preserveExisting"},
    {0},
};

static const hr_flume_key static_keys[] = {
    {HR_FLUME_OWN, "key"},
    {HR_FLUME_OWN, "value"},
    {HR_FLUME_OWN, "preserveExisting"},
    {0},
};

const hr_flume_type hr_flume_interceptors[] = {
    {"timestamp",
     "org.apache.flume.interceptor.TimestampInterceptor$Builder",
     "UpdateAttribute",
     {timestamp_keys},
     finish_timestamp},
    {"host",
     "org.apache.flume.interceptor.HostInterceptor$Builder",
     "UpdateAttribute",
     {host_keys},
     finish_host},
    {"static",
     "org.apache.flume.interceptor.StaticInterceptor$Builder",
     "UpdateAttribute",
     {static_keys},
     finish_static},
    {0},
};
