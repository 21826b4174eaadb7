#include "cli/delivery.h"

#include "base/cancel.h"
#include "clients/storage.h"
#include "clients/storage_receipt.h"

#include <errno.h>
#include <signal.h>

static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
static atomic_int caught;

/* Signals are held while any delivery is open. */
static struct {
    pthread_mutex_t lock;
    unsigned deliveries;
    struct sigaction before[G_N_ELEMENTS(signals)];
} held = {PTHREAD_MUTEX_INITIALIZER};

struct hr_delivery {
    const hr_storage *storage;
    char *file, *hidden;
    hr_upload *upload;
    bool left_behind; /* the upload has ended, and is not published */
};

static void note_signal(int number)
{
    caught = number;
}

static bool is_interrupted(G_GNUC_UNUSED const void *owner)
{
    return caught != 0;
}

/* The same signal again ends the command at once. */
static void hold_signals(void)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND};
    pthread_mutex_lock(&held.lock);
    for (size_t i = 0; !held.deliveries && i < G_N_ELEMENTS(signals); i++)
        if (sigaction(signals[i], NULL, &held.before[i]) == 0 &&
            held.before[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    held.deliveries++;
    pthread_mutex_unlock(&held.lock);
    hr_cancel_when(is_interrupted, NULL);
}

static void release_signals(void)
{
    pthread_mutex_lock(&held.lock);
    held.deliveries--;
    for (size_t i = 0; !held.deliveries && i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &held.before[i], NULL);
    if (!held.deliveries && caught)
        raise(caught);
    pthread_mutex_unlock(&held.lock);
}

static bool may_go_on(const hr_delivery *self, hr_error *error)
{
    return !caught || hr_fail_errno(error, ECANCELED, "cannot write %s", self->file);
}

hr_delivery *hr_delivery_open(const char *file, hr_error *error)
{
    g_autoptr(hr_delivery) self = g_new0(hr_delivery, 1);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *hidden = g_strconcat(".headrace-", unique, NULL);
    hold_signals();
    self->file = g_strdup(file);
    self->hidden = hr_hidden_location(file, hidden);
    if (may_go_on(self, error) && (self->storage = hr_storage_for(file, error)))
        self->upload = self->storage->upload(file, hidden, error);
    return self->upload ? g_steal_pointer(&self) : NULL;
}

const char *hr_delivery_hidden(const hr_delivery *self)
{
    return self->hidden;
}

bool hr_delivery_write(hr_delivery *self, hr_bytes bytes, hr_error *error)
{
    return may_go_on(self, error) && self->storage->send(self->upload, bytes, error);
}

bool hr_delivery_publish(hr_delivery *self, bool replace, hr_error *error)
{
    g_autofree char *receipt = self->storage->end_upload(self->upload, error);
    unsigned how = HR_PUBLISH_FIRST | (replace ? HR_PUBLISH_REPLACE : 0);
    bool published =
        receipt && may_go_on(self, error) && self->storage->publish(receipt, how, error);
    self->left_behind = receipt && !published;
    return published;
}

void hr_delivery_close(hr_delivery *self)
{
    hr_cancel_when(NULL, NULL);
    if (self->upload)
        self->storage->close_upload(self->upload);
    if (self->left_behind)
        self->storage->discard(self->file, strrchr(self->hidden, '/') + 1, &(hr_error){0});
    g_free(self->hidden);
    g_free(self->file);
    g_free(self);
    release_signals();
}
