/* PutRollingFile's checkpoint: close what is due, and record what has been written. */
#include "processors/files/rolling.h"

#include "base/calendar.h"
#include "base/clock.h"

enum {
    /* Syncing more files than this costs more than journaling their input. */
    MANY_FILES = 32,
    MANY_FILES_PERIOD_MS = 2000,
    /* Each checkpoint ends a frame, and small frames compress badly. */
    WORTHY_FRAME = 256 << 10,
    FRAME_PERIOD_MS = 10000,
    BACKLOG_CHECK_MS = 1000,
    LONGEST_PERIOD_DAYS = 400,
    /* The wall clock can jump, so a period's end is looked at this often. */
    PERIOD_CHECK_MS = 10000,
};

typedef struct checkpoint {
    hr_rolling *self;
    hr_session *session;
    int64_t now_ms, watermark_ms;
    bool last_call;
    bool period_waits; /* for the watermark, which the held input itself keeps back */
} checkpoint;

static int64_t roll_due_ms(const hr_rolling *self, const hr_rolling_file *file)
{
    return MIN(self->every_ms ? file->opened_ms + self->every_ms : HR_NEVER,
               self->idle_ms ? file->written_ms + self->idle_ms : HR_NEVER);
}

/* Late data waits for a quiet spell too, or a replayed day would make a file of every batch. */
static int64_t period_due_ms(const hr_rolling *self, int64_t period_end_ms, int64_t written_ms)
{
    if (!period_end_ms)
        return HR_NEVER;
    int64_t wait_ms = period_end_ms + self->grace_ms - hr_clock_wall_ms();
    return MAX(hr_clock_steady_ms() + MIN(wait_ms, PERIOD_CHECK_MS), written_ms + self->grace_ms);
}

int64_t hr_rolling_due_ms(const hr_rolling *self, const hr_rolling_file *file)
{
    return MIN(roll_due_ms(self, file),
               period_due_ms(self, file->record.period_end_ms, file->written_ms));
}

void hr_rolling_set_timer(const hr_rolling *self, hr_session *session)
{
    if (self->next_check_ms != HR_NEVER)
        hr_session_wake(session, self->next_check_ms - hr_clock_steady_ms());
}

/* If not, arranges to look again when it may be. */
static bool period_is_over(checkpoint *now, int64_t period_end_ms, int64_t written_ms)
{
    hr_rolling *self = now->self;
    if (!period_end_ms)
        return false;
    if (now->watermark_ms >= period_end_ms + self->grace_ms &&
        (now->last_call || now->now_ms >= written_ms + self->grace_ms))
        return true;
    int64_t due_ms = period_due_ms(self, period_end_ms, written_ms);
    now->period_waits |= due_ms <= now->now_ms;
    self->next_check_ms =
        MIN(self->next_check_ms, due_ms > now->now_ms ? due_ms : now->now_ms + BACKLOG_CHECK_MS);
    return false;
}

static bool close_due_files(checkpoint *now, hr_error *error)
{
    hr_rolling *self = now->self;
    g_autoptr(GPtrArray) files = hr_rolling_open_files(self);
    for (unsigned i = 0; i < files->len; i++) {
        hr_rolling_file *file = files->pdata[i];
        int64_t due_ms = roll_due_ms(self, file);
        if (!now->last_call && now->now_ms < due_ms &&
            !period_is_over(now, file->record.period_end_ms, file->written_ms))
            self->next_check_ms = MIN(self->next_check_ms, due_ms);
        else if (!hr_rolling_close(self, now->session, file, error))
            return false;
    }
    return true;
}

static GPtrArray *finished_buckets(checkpoint *now)
{
    GPtrArray *finished = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, now->self->buckets);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        hr_rolling_bucket *bucket = value;
        /* A sender with a wrong clock must not make the state grow for years. */
        if (bucket->period_end_ms > hr_clock_wall_ms() + LONGEST_PERIOD_DAYS * HR_DAY_MS)
            bucket->period_end_ms = 0;
        if (bucket->open_files == 0 &&
            (!bucket->period_end_ms ||
             period_is_over(now, bucket->period_end_ms, bucket->written_ms)))
            g_ptr_array_add(finished, bucket);
    }
    return finished;
}

/* Where confirming at every commit would cost too much, the input is journaled in between. */
static bool worth_confirming(const checkpoint *now, const GPtrArray *open)
{
    const hr_rolling *self = now->self;
    uint64_t changed = 0;
    for (unsigned i = 0; i < open->len; i++)
        changed += ((const hr_rolling_file *)open->pdata[i])->changed;
    if (now->period_waits)
        return changed > 0;
    int64_t waited_ms = now->now_ms - self->unconfirmed_since_ms;
    if (changed > MANY_FILES && waited_ms < MANY_FILES_PERIOD_MS)
        return false;
    bool compresses =
        !self->encoding.format && hr_rolling_outer_codec(&self->encoding) != HR_CODEC_NONE;
    if (compresses && self->unconfirmed_bytes < changed * WORTHY_FRAME &&
        waited_ms < FRAME_PERIOD_MS)
        return false;
    return changed > 0;
}

static void record_files(hr_rolling *self, hr_session *session, const GPtrArray *open)
{
    hr_arena *scratch = hr_session_scratch(session);
    bool any_new = false;
    for (unsigned i = 0; i < self->closed->len; i++) {
        const hr_rolling_file *file = self->closed->pdata[i];
        if (file->recorded)
            hr_state_put(session, hr_rolling_file_key(&file->record, scratch), (hr_bytes){0});
        hr_rolling_intend(session, file->record, HR_ROLLING_PUBLISH);
        any_new |= !file->recorded;
    }
    for (unsigned i = 0; i < open->len; i++) {
        hr_rolling_file *file = open->pdata[i];
        if (!file->changed)
            continue;
        file->record.revealed = self->reveals && !file->record.stage;
        hr_state_put(session, hr_rolling_file_key(&file->record, scratch),
                     hr_rolling_encode(&file->record, scratch));
        if (file->record.revealed && !file->recorded)
            hr_rolling_intend(session, file->record, HR_ROLLING_REVEAL);
        any_new |= !file->recorded;
        file->recorded = true;
        file->changed = false;
    }
    if (any_new)
        hr_state_put(session, HR_ROLLING_NUMBER_KEY, hr_integer_text(scratch, self->last_number));
    g_ptr_array_set_size(self->closed, 0);
    self->closed_writers = 0;
    self->unconfirmed_bytes = 0;
}

static void record_buckets(hr_rolling *self, hr_session *session, const GPtrArray *finished)
{
    for (unsigned i = 0; i < finished->len; i++) {
        const hr_rolling_bucket *bucket = finished->pdata[i];
        hr_state_entry entry = hr_rolling_bucket_entry(bucket, hr_session_scratch(session));
        hr_state_put(session, entry.key, (hr_bytes){0});
        if (bucket->period_end_ms)
            hr_session_intend(session, entry.value);
        g_hash_table_remove(self->buckets, bucket->folder);
    }
}

static void release_writers(void *writers)
{
    g_ptr_array_unref(writers);
}

hr_result hr_rolling_checkpoint(void *instance, hr_session *session, hr_error *error)
{
    hr_rolling *self = instance;
    checkpoint now = {self, session, hr_clock_steady_ms(), hr_session_watermark(session),
                      hr_session_phase(session) == HR_PHASE_LAST_CALL};
    self->next_check_ms = HR_NEVER;
    if (!close_due_files(&now, error))
        return HR_UNAVAILABLE;
    g_autoptr(GPtrArray) finished = finished_buckets(&now);
    g_autoptr(GPtrArray) open = hr_rolling_open_files(self);
    hr_rolling_set_timer(self, session);
    if (self->closed->len == 0 && finished->len == 0 && !worth_confirming(&now, open))
        return HR_OK;

    if (!hr_rolling_flush_all(self, session, error))
        return HR_UNAVAILABLE;
    GPtrArray *writers =
        hr_rolling_collect_writers(hr_rolling_collect_writers(NULL, self->closed), open);
    hr_session_confirm(session, (hr_confirmation){hr_rolling_sync_writers, release_writers, writers,
                                                  .slow = writers->len > MANY_FILES});
    record_files(self, session, open);
    record_buckets(self, session, finished);
    return HR_OK;
}
