#include "support/feed.h"

#include "support/test.h"

GString *feed_notes;

static GQueue waiting; /* words, then a tag or NULL, for each batch */
static unsigned emitted, acknowledged;

void feed(const char *words, const char *tag)
{
    g_queue_push_tail(&waiting, g_strdup(words));
    g_queue_push_tail(&waiting, g_strdup(tag));
}

unsigned feed_emitted(void)
{
    return emitted;
}

unsigned feed_acknowledged(void)
{
    return acknowledged;
}

int feed_set_up(void **state)
{
    emitted = acknowledged = 0;
    feed_notes = g_string_new(NULL);
    *state = sim_new(1);
    return 0;
}

int feed_tear_down(void **state)
{
    sim_free(*state);
    g_queue_clear_full(&waiting, g_free);
    g_string_free(feed_notes, true);
    return 0;
}

void expect_output(simulation *sim, const char *expected)
{
    assert_true(sim_stop(sim));
    g_autofree char *output = g_strdelimit(sim_published("/out"), "\n", ' ');
    assert_string_equal(g_strchomp(output), expected);
}

static void count_acknowledgement(G_GNUC_UNUSED void *data, bool durable)
{
    acknowledged += durable;
}

static hr_result emit(G_GNUC_UNUSED void *self, hr_session *session, G_GNUC_UNUSED hr_error *error)
{
    g_autofree char *text = g_queue_pop_head(&waiting);
    g_autofree char *tag = g_queue_pop_head(&waiting);
    if (!text)
        return HR_OK;
    hr_arena *arena = hr_session_arena(session);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    size_t count = g_strv_length(words);
    hr_bytes *texts = HR_ARENA_ARRAY(arena, hr_bytes, count);
    for (size_t i = 0; i < count; i++)
        texts[i] = hr_arena_copy(arena, hr_bytes_of(words[i]));
    hr_batch *batch = hr_batch_new(session, count);
    hr_batch_set_content(batch, hr_column_texts(texts));
    hr_batch_set_attribute(batch, "timestamp",
                           hr_column_constant(hr_integer_text(arena, hr_clock_wall_ms())));
    hr_batch_set_attribute(batch, "tag",
                           hr_column_constant(hr_arena_copy(arena, hr_bytes_of(tag))));
    hr_session_transfer(session, batch, 0);
    hr_session_after_commit(session, count_acknowledgement, NULL);
    emitted++;
    return HR_OK;
}

void feed_open(simulation *sim, const char *more, const hr_processor_type *const *types)
{
    static const hr_processor_type type = {"Feed", TEST_PROCESSOR(HR_SOURCE | HR_TIMED, emit)};
    const hr_processor_type *all[5] = {&type};
    for (size_t i = 0; types && types[i]; i++)
        all[i + 1] = types[i];
    g_autofree char *yaml =
        g_strconcat("flows:\n  f:\n    feed: {type: Feed, schedule: 10 ms}\n", more, NULL);
    hr_error error;
    if (!sim_open(sim, yaml, all, &error))
        g_error("%s", error.message);
}
