#include "import/flume/hdfs.h"

#include "base/calendar.h"
#include "expr/flume.h"
#include "model/location.h"

#include <stdlib.h>

static const char *read_zone(const hr_flume_component *self)
{
    const char *zone = hr_flume_literal(self, "hdfs.timeZone", NULL);
    hr_error error;
    if (!zone || hr_zone_find(zone, &error))
        return zone;
    hr_flume_report(self, HR_WARNING, "hdfs.timeZone",
                    "the unknown time zone \"%s\" means GMT, as in Flume%s", zone,
                    strrchr(error.message, ';'));
    return "GMT";
}

static void read_rounding(const hr_flume_component *self, hr_flume_escapes *escapes)
{
    static const struct {
        const char *name;
        int most;
    } units[] = {{"second", 60}, {"minute", 60}, {"hour", 24}};
    if (!hr_flume_flag(self, "hdfs.round", false))
        return;
    const char *unit = hr_flume_choice(self, "hdfs.roundUnit", "second");
    const char *text = hr_flume_literal(self, "hdfs.roundValue", "1");
    if (!unit || !text)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (!HR_FLUME_IS(unit, units[i].name))
            continue;
        gint64 value = 1;
        if (!g_ascii_string_to_signed(text, 10, 1, units[i].most, &value, NULL))
            hr_flume_report(self, HR_ERROR, "hdfs.roundValue",
                            "hdfs.roundValue = %s is out of range; use 1 to %d", text,
                            units[i].most);
        escapes->round_unit = units[i].name;
        escapes->round_value = (int)value;
        return;
    }
    hr_flume_report(
        self, HR_WARNING, "hdfs.roundUnit",
        "hdfs.roundUnit = %s turns rounding off, as in Flume; use second, minute or hour",
        hr_flume_written(self, "hdfs.roundUnit"));
}

static size_t count_escapes(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '%';
    return count;
}

/* A parameter stays text, so an escape that a variable holds would be lost. */
static hr_flume_value read_pattern(const hr_flume_component *self, const char *key,
                                   const char *fallback)
{
    hr_flume_value value = hr_flume_text(self, key, fallback);
    if (value.known && count_escapes(value.known) != count_escapes(value.text))
        hr_flume_report(self, HR_ERROR, key,
                        "a variable in %s holds an escape, which a parameter cannot; write the "
                        "escapes in the file, or give the variable with --set",
                        key);
    return value;
}

/* A path without a scheme is in Hadoop's default file system, not on this machine's disk. */
static char *file_system_for(const hr_flume_component *self, hr_flume_value path)
{
    const char *start = path.known ? path.known : path.text;
    if (!path.known && *start != '/' && !hr_location_has_scheme(start))
        start = hr_flume_choice(self, "hdfs.path", NULL);
    if (!start || hr_location_has_scheme(start))
        return g_strdup("");
    if (*start == '/')
        return g_strdup(start[1] == '/' ? "hdfs:" : "hdfs://");
    const char *user = getenv("HADOOP_USER_NAME");
    return g_strdup_printf("hdfs:///user/%s/", user && *user ? user : g_get_user_name());
}

static void set_pattern(const hr_flume_component *self, const char *property, const char *key,
                        const char *pattern, const hr_flume_escapes *escapes)
{
    hr_error error;
    g_autofree char *expression = hr_expr_from_flume(pattern, escapes, &error);
    if (!expression)
        hr_flume_report(self, HR_ERROR, key, "%s: %s", key, error.message);
    hr_flume_set(self, property, expression, key);
}

void hr_flume_set_hdfs_names(const hr_flume_component *self)
{
    hr_flume_escapes escapes = {
        .use_clock = hr_flume_flag(self, "hdfs.useLocalTimeStamp", false),
        .zone = read_zone(self),
    };
    read_rounding(self, &escapes);
    hr_flume_value path = read_pattern(self, "hdfs.path", NULL);
    const char *prefix = read_pattern(self, "hdfs.filePrefix", "FlumeData").text;
    if (!path.text || !prefix) {
        self->node->faulty = true;
        return;
    }
    /* Folders in the prefix belong to the directory. */
    const char *slash = strrchr(prefix, '/');
    g_autofree char *folders = slash ? g_strndup(prefix, (size_t)(slash - prefix)) : NULL;
    g_autofree char *file_system = file_system_for(self, path);
    g_autofree char *directory =
        g_strconcat(file_system, path.text, slash ? "/" : "", folders, NULL);
    g_autofree char *name = g_strconcat(slash ? slash + 1 : prefix, ".", NULL);
    set_pattern(self, "directory", "hdfs.path", directory, &escapes);
    set_pattern(self, "prefix", "hdfs.filePrefix", name, &escapes);
}

static void set_codec(const hr_flume_component *self, const char *codec)
{
    if (HR_FLUME_IS(codec, "gzip", "GzipCodec", "org.apache.hadoop.io.compress.GzipCodec"))
        hr_flume_set(self, "compression", "gzip", "hdfs.codeC");
    else if (HR_FLUME_IS(codec, "zstandard", "ZStandardCodec",
                         "org.apache.hadoop.io.compress.ZStandardCodec"))
        hr_flume_set(self, "compression", "zstd", "hdfs.codeC");
    else if (*codec)
        hr_flume_report(self, HR_ERROR, "hdfs.codeC",
                        "the codec \"%s\" is not supported; use gzip or zstandard",
                        hr_flume_written(self, "hdfs.codeC"));
    else
        hr_flume_report(self, HR_ERROR, "hdfs.fileType",
                        "CompressedStream needs a codec; set hdfs.codeC to gzip or zstandard");
}

void hr_flume_set_hdfs_format(const hr_flume_component *self)
{
    const char *type = hr_flume_choice(self, "hdfs.fileType", "");
    const char *codec = hr_flume_choice(self, "hdfs.codeC", "");
    if (!type || !codec)
        return;
    if (HR_FLUME_IS(type, "CompressedStream"))
        set_codec(self, codec);
    else if (!*type)
        hr_flume_report(self, HR_ERROR, NULL,
                        "with no hdfs.fileType Flume writes SequenceFiles, which are not "
                        "supported; add %s.hdfs.fileType = DataStream for plain text",
                        self->prefix);
    else if (!HR_FLUME_IS(type, "DataStream"))
        hr_flume_report(self, HR_ERROR, "hdfs.fileType",
                        "hdfs.fileType = %s is not supported; use DataStream or CompressedStream",
                        hr_flume_written(self, "hdfs.fileType"));
    else if (*codec)
        hr_flume_report(self, HR_ERROR, "hdfs.codeC",
                        "DataStream takes no codec; remove hdfs.codeC, or use CompressedStream");
}

void hr_flume_note_hdfs_identity(const hr_flume_component *self)
{
    static const char principal_key[] = "hdfs.kerberosPrincipal",
                      keytab_key[] = "hdfs.kerberosKeytab";
    const hr_flume_entry *has_principal = hr_flume_get(self, principal_key);
    const hr_flume_entry *has_keytab = hr_flume_get(self, keytab_key);
    if (!has_principal != !has_keytab)
        hr_flume_report(self, HR_ERROR, has_principal ? principal_key : keytab_key,
                        "set both %s and %s, or neither", principal_key, keytab_key);
    if (!has_principal || !has_keytab)
        return;
    if (self->config->options->purpose == HR_TO_EXPORT) {
        hr_flume_report(self, HR_WARNING, keytab_key,
                        "a definition holds no Kerberos identity; when you run it, name the "
                        "keytab in the variable KRB5_CLIENT_KTNAME");
        return;
    }
    const char *principal = hr_flume_text(self, principal_key, NULL).known;
    const char *keytab = hr_flume_text(self, keytab_key, NULL).known;
    hr_flume_identity *identity = self->config->options->identity;
    if (!principal || !keytab || !identity)
        return;
    if (!identity->principal)
        *identity = (hr_flume_identity){g_strdup(principal), g_strdup(keytab), has_keytab->place};
    else if (!g_str_equal(principal, identity->principal) &&
             self->config->options->purpose == HR_TO_RUN)
        hr_flume_report(self, HR_ERROR, principal_key,
                        "another sink names another principal, and a process has only one; run "
                        "the two apart");
}
