#include "support/sim_remote.h"

#include "clients/storage_local.h"

#include <errno.h>

sim_remote_faults sim_remote;

static const char *path_of(const char *location)
{
    g_assert(g_str_has_prefix(location, "sim:/"));
    return location + strlen("sim:");
}

static bool is_up(hr_error *error)
{
    return !sim_remote.down || hr_fail_errno(error, ECONNREFUSED, "cannot reach the storage");
}

static bool replies(hr_error *error)
{
    return !sim_remote.random || g_rand_int_range(sim_remote.random, 0, 10) ||
           hr_fail_errno(error, ECONNRESET, "no reply from the storage");
}

static bool make_folders(const char *folder, hr_error *error)
{
    if (g_strcmp0(path_of(folder), sim_remote.forbidden) == 0)
        return hr_fail_errno(error, EACCES, "cannot write in %s", folder);
    return is_up(error) && hr_local_storage.make_folders(path_of(folder), error);
}

static bool sync_folder(const char *folder, hr_error *error)
{
    return is_up(error) && hr_local_storage.sync_folder(path_of(folder), error);
}

static hr_upload *upload(const char *file, const char *hidden, hr_error *error)
{
    return is_up(error) ? hr_local_storage.upload(path_of(file), hidden, error) : NULL;
}

static char *end_upload(hr_upload *sent, hr_error *error)
{
    g_autofree char *receipt = hr_local_storage.end_upload(sent, error);
    return receipt && replies(error) ? g_steal_pointer(&receipt) : NULL;
}

static bool sync_uploads(const char *folder, hr_error *error)
{
    return is_up(error) && hr_local_storage.sync_uploads(path_of(folder), error);
}

static bool publish(const char *receipt, unsigned how, hr_error *error)
{
    return is_up(error) && hr_local_storage.publish(receipt, how, error) && replies(error);
}

static bool discard(const char *file, const char *hidden, hr_error *error)
{
    return is_up(error) && hr_local_storage.discard(path_of(file), hidden, error) && replies(error);
}

void sim_remote_start(void)
{
    static hr_storage storage;
    storage = (hr_storage){
        .make_folders = make_folders,
        .sync_folder = sync_folder,
        .upload = upload,
        .send = hr_local_storage.send,
        .end_upload = end_upload,
        .close_upload = hr_local_storage.close_upload,
        .sync_uploads = sync_uploads,
        .publish = publish,
        .discard = discard,
    };
    sim_remote = (sim_remote_faults){0};
    hr_storage_stand_in(&storage);
}
