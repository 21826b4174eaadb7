#include "base/parallel.h"

#include "base/cancel.h"

#include <glib.h>

typedef struct team {
    hr_parallel_step *step;
    void *owner;
    size_t count;
    atomic_size_t next;
    atomic_bool failed, cancelled;
} team;

typedef struct member {
    team *team;
    pthread_t thread;
    size_t failed_at; /* or SIZE_MAX */
    hr_error error;
} member;

static bool forgoes_threads;

void hr_parallel_forgo_threads(void)
{
    forgoes_threads = true;
}

static void take_steps(member *self)
{
    team *all = self->team;
    for (size_t index; !all->failed && (index = all->next++) < all->count;)
        if (!all->step(all->owner, index, &self->error)) {
            self->failed_at = index;
            all->failed = true;
        }
}

static void *run_member(void *pointer)
{
    member *self = pointer;
    hr_cancel_on(&self->team->cancelled);
    take_steps(self);
    return NULL;
}

bool hr_in_parallel(size_t count, unsigned width, hr_parallel_step *step, void *owner,
                    hr_error *error)
{
    team all = {step, owner, count, .cancelled = hr_cancelled()};
    size_t wanted = forgoes_threads ? 1 : CLAMP(count, 1, width), started = 0;
    g_autofree member *members = g_new(member, wanted);
    for (size_t i = 0; i < wanted; i++)
        members[i] = (member){&all, .failed_at = SIZE_MAX};
    while (wanted > 1 && started < wanted &&
           pthread_create(&members[started].thread, NULL, run_member, &members[started]) == 0)
        started++;
    if (started == 0)
        take_steps(members);
    const member *earliest = members;
    for (size_t i = 0; i < started; i++) {
        hr_join_passing_on_cancel(members[i].thread, &all.cancelled);
        earliest = members[i].failed_at < earliest->failed_at ? &members[i] : earliest;
    }
    if (all.failed)
        *error = earliest->error;
    return !all.failed;
}
