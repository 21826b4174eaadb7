/* SplitRecord: FlowFiles of at most so many records. */
#include "processors/builtin.h"
#include "processors/records/pieces.h"

enum {
    SUCCESS
};

enum {
    IDENTIFIER,
    FILENAME,
    INDEX,
    COUNT,
    ATTRIBUTES,
};

static const char *const names[ATTRIBUTES] = {"fragment.identifier", "segment.original.filename",
                                              "fragment.index", "fragment.count"};

typedef struct splitter {
    hr_record_io io;
    uint64_t size;
} splitter;

static bool check(const hr_settings *settings, hr_error *error)
{
    g_auto(hr_record_io) io = {0};
    return hr_record_io_init(&io, settings, true, error);
}

static void *start(G_GNUC_UNUSED hr_context *context, const hr_settings *settings, hr_error *error)
{
    splitter self = {.size = (uint64_t)hr_setting_number(settings, "records")};
    return hr_record_io_init(&self.io, settings, true, error) ? g_memdup2(&self, sizeof self)
                                                              : NULL;
}

static void stop(void *self)
{
    hr_record_io_clear(&((splitter *)self)->io);
    g_free(self);
}

static uint64_t fragments_of(const splitter *self, uint64_t rows)
{
    return rows / self->size + (rows % self->size != 0);
}

static hr_column inherited(hr_session *session, const hr_part *part, const hr_pieces *pieces,
                           const char *name)
{
    hr_column values = hr_batch_attribute(session, part->flowfiles, name);
    if (values.kind == HR_COLUMN_CONSTANT)
        return values;
    hr_bytes *texts = HR_ARENA_ARRAY(part->arena, hr_bytes, pieces->count);
    for (size_t i = 0; i < pieces->count; i++)
        texts[i] = hr_column_text(&values, pieces->parents[i], part->arena);
    return hr_column_texts(texts);
}

/* `before` is how many records the earlier parts of a large FlowFile had. Should `read.schema`
 * have refused some of its rows, it ends in empty fragments, so that their count stays true. */
static void split(const splitter *self, hr_walk *walk, hr_session *session, const hr_part *part,
                  uint64_t before)
{
    const hr_records *records = &part->records;
    size_t flowfiles = hr_batch_count(part->flowfiles);
    uint64_t to_come = part->partial && part->last ? part->rows_in_all - before : 0;
    size_t most = MAX(records->rows.length, to_come) / self->size + flowfiles + 1;
    uint32_t *starts = HR_ARENA_ARRAY(part->arena, uint32_t, most + 1);
    int64_t *indexes = HR_ARENA_ARRAY(part->arena, int64_t, most);
    int64_t *counts = HR_ARENA_ARRAY(part->arena, int64_t, most);
    hr_pieces pieces = {0, *records, HR_ARENA_ARRAY(part->arena, uint32_t, most)};
    pieces.records.starts = starts;
    starts[0] = 0;
    for (uint32_t flowfile = 0; flowfile < flowfiles; flowfile++) {
        uint64_t start = records->starts[flowfile], length = records->starts[flowfile + 1] - start;
        uint64_t count = fragments_of(self, part->partial ? part->rows_in_all : length);
        uint64_t end = to_come ? count : fragments_of(self, before + length);
        for (uint64_t index = before / self->size; index < end; index++) {
            pieces.parents[pieces.count] = flowfile;
            indexes[pieces.count] = (int64_t)index;
            counts[pieces.count] = (int64_t)count;
            starts[++pieces.count] =
                (uint32_t)(start + MIN(length, (index + 1) * self->size - before));
        }
    }

    const hr_column values[ATTRIBUTES] = {
        [IDENTIFIER] = inherited(session, part, &pieces, "uuid"),
        [FILENAME] = inherited(session, part, &pieces, "filename"),
        [INDEX] = hr_column_integers(indexes),
        [COUNT] = hr_column_integers(counts),
    };
    hr_piece_attributes attributes = {ATTRIBUTES, names, values};
    if (!part->partial)
        hr_pieces_emit(walk, session, part, &pieces, 0, pieces.count, attributes, NULL);
    for (size_t i = 0; part->partial && i < pieces.count; i++) {
        hr_pieces_emit(walk, session, part, &pieces, i, 1, attributes, NULL);
        if (part->last || (before + starts[i + 1]) % self->size == 0)
            hr_walk_complete(walk, SUCCESS, NULL);
    }
}

static hr_result trigger(void *state, hr_session *session, hr_error *error)
{
    const splitter *self = state;
    uint64_t before = 0;
    g_autoptr(hr_walk) walk = hr_walk_begin(session, &self->io);
    for (hr_part part; hr_walk_next(walk, &part); before += part.records.rows.length) {
        before = part.rows_before ? before : 0;
        split(self, walk, session, &part, before);
    }
    return hr_walk_end(walk, error);
}

static const hr_property properties[] = {
    {"records", HR_PROPERTY_INTEGER, "The most records in a fragment.", .minimum = 1,
     .required = true},
    HR_READER_PROPERTIES,
    HR_WRITER_PROPERTIES,
    {0},
};

static const hr_relationship relationships[] = {
    {"success", HR_RELATIONSHIP_REQUIRED,
     "The fragments, in order. A FlowFile with no records has none."},
    {"failure", HR_RELATIONSHIP_FAILURE, HR_RECORD_FAILURE_HELP},
    {0},
};

static const hr_attribute_help attribute_help[] = {
    {"fragment.identifier", "The `uuid` of the FlowFile that was split."},
    {"fragment.index", "The fragment's position, from 0."},
    {"fragment.count", "How many fragments there are."},
    {"segment.original.filename", "The `filename` of the FlowFile that was split."},
    HR_RECORD_ATTRIBUTES,
    {0},
};

const hr_processor_type hr_split_record = {
    .name = "SplitRecord",
    .help = "Splits each FlowFile into fragments of at most so many records.",
    .flags = HR_PARALLEL | HR_KEEPS_RECORDS,
    .properties = properties,
    .relationships = relationships,
    .attributes = attribute_help,
    .check = check,
    .start = start,
    .stop = stop,
    .trigger = trigger,
};
