#include "clients/hive/metastore_heartbeat.h"

#include "base/arena.h"
#include "base/cancel.h"
#include "clients/thrift/idl.h"

#include <pthread.h>
#include <semaphore.h>

/* Far below any hive.txn.timeout in use, and longer than most transactions last. */
enum {
    INTERVAL_SECONDS = 5
};

HR_THRIFT_MESSAGE(beat, (2, transaction, REQUIRED, I64));

struct hr_heartbeat {
    hr_metastore_link link;
    beat request;
    pthread_t thread;
    sem_t woken;
    atomic_bool stopping;
};

static bool is_stopping(const void *owner)
{
    return ((const hr_heartbeat *)owner)->stopping;
}

/* A failure needs no answer here: if the transaction is lost by it, the commit says so. */
static void *run(void *owner)
{
    hr_heartbeat *self = owner;
    hr_cancel_when(is_stopping, self);
    for (;;) {
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        next.tv_sec += INTERVAL_SECONDS;
        sem_clockwait(&self->woken, CLOCK_MONOTONIC, &next);
        if (self->stopping)
            return NULL;
        g_autoptr(hr_arena) arena = hr_arena_new(NULL);
        hr_rpc_call call = {"heartbeat", &beat_layout, &self->request};
        hr_metastore_call(&self->link, &call, arena, &(hr_error){0});
    }
}

hr_heartbeat *hr_heartbeat_start(const hr_metastore_link *link, int64_t transaction)
{
    hr_heartbeat *self = g_new0(hr_heartbeat, 1);
    self->link = hr_metastore_link_copy(link);
    self->request.transaction = transaction;
    sem_init(&self->woken, 0, 0);
    if (pthread_create(&self->thread, NULL, run, self) != 0)
        g_error("cannot start a thread");
    return self;
}

void hr_heartbeat_stop(hr_heartbeat *self)
{
    self->stopping = true;
    sem_post(&self->woken);
    pthread_join(self->thread, NULL);
    sem_destroy(&self->woken);
    hr_metastore_link_clear(&self->link);
    g_free(self);
}
