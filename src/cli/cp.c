/* headrace cp: files and folders from any storage to any other. */
#include "base/cancel.h"
#include "base/parallel.h"
#include "cli/delivery.h"
#include "cli/locations.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "clients/storage_receipt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 1 << 20,
    POLL_MS = 100,
};

/* One file to copy, or one folder to make. Either end may be "-". */
typedef struct step {
    char *from, *to;
    bool is_folder;
    uint64_t size;
} step;

typedef struct copy {
    gboolean recursive, force;
    hr_load_options redirection;
    GArray *steps;
    uint64_t total_bytes;
    const char *from, *to; /* the folders being walked */
    const step *run;       /* the first of those being copied side by side */
    pthread_mutex_t progress_lock;
    hr_progress progress;
} copy;

/* Standard input or output, a pipe or a device: it is used in place, and has no size. */
static bool is_stream(const char *location)
{
    struct stat status;
    return g_str_equal(location, "-") || (*location == '/' && stat(location, &status) == 0 &&
                                          !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static int open_stream(const char *location, int flags, hr_error *error)
{
    int fd = g_str_equal(location, "-") ? dup(flags == O_RDONLY ? STDIN_FILENO : STDOUT_FILENO)
                                        : open(location, flags | O_CLOEXEC);
    if (fd < 0)
        hr_fail_errno(error, errno, "cannot open %s", location);
    return fd;
}

/* The storage is known, since hr_cli_locate has found it. */
static const hr_storage *storage_of(const char *location)
{
    return hr_storage_for(location, &(hr_error){0});
}

/* ---- Copying one file ---- */

typedef struct sink {
    hr_delivery *delivery; /* or else */
    int stream;
    char *piece;
} sink;

static bool put(copy *self, sink to, size_t size, hr_error *error)
{
    pthread_mutex_lock(&self->progress_lock);
    hr_progress_add(&self->progress, size);
    pthread_mutex_unlock(&self->progress_lock);
    if (to.delivery)
        return hr_delivery_write(to.delivery, (hr_bytes){to.piece, size}, error);
    for (size_t done = 0; done < size;) {
        ssize_t written = write(to.stream, to.piece + done, size - done);
        if (written < 0)
            return hr_fail_errno(error, errno, "cannot write the output");
        done += (size_t)written;
    }
    return true;
}

/* A signal that comes just before a plain read would go unnoticed until there is more input. */
static ssize_t read_unless_cancelled(int fd, char *piece)
{
    struct pollfd input = {fd, POLLIN};
    while (!hr_cancelled())
        if (poll(&input, 1, POLL_MS) > 0)
            return read(fd, piece, PIECE_BYTES);
    errno = ECANCELED;
    return -1;
}

static bool pour_stream(copy *self, const char *from, sink to, hr_error *error)
{
    int fd = open_stream(from, O_RDONLY, error);
    if (fd < 0)
        return false;
    ssize_t size = 0;
    while ((size = read_unless_cancelled(fd, to.piece)) > 0 && put(self, to, (size_t)size, error))
        continue;
    if (size < 0)
        hr_fail_errno(error, errno, "cannot read %s", from);
    close(fd);
    return size == 0;
}

static bool pour(copy *self, const char *from, sink to, hr_error *error)
{
    /* A local file is read to its real end: those in /proc claim to be empty. */
    if (*from == '/' || is_stream(from))
        return pour_stream(self, from, to, error);
    hr_record_input input = {0};
    bool poured = hr_storage_open_input(from, &input, error);
    for (uint64_t at = 0; poured && at < input.size; at += PIECE_BYTES) {
        size_t size = MIN(PIECE_BYTES, input.size - at);
        poured = input.read(input.owner, to.piece, size, at, error) && put(self, to, size, error);
    }
    hr_storage_close_input(&input);
    return poured;
}

static char *follow_link(const char *location)
{
    char *linked = *location == '/' ? realpath(location, NULL) : NULL;
    return linked ? linked : g_strdup(location);
}

/* As with cp(1), a local file keeps the permissions it had, or else gets its source's. */
static bool set_permissions(const step *file, const char *hidden, hr_error *error)
{
    struct stat model, made;
    if (*hidden != '/' || stat(hidden, &made) != 0)
        return true;
    mode_t mode = made.st_mode;
    if (stat(file->to, &model) == 0)
        mode = model.st_mode;
    else if (*file->from == '/' && stat(file->from, &model) == 0 && S_ISREG(model.st_mode))
        mode = model.st_mode & (mode | (mode & 0444) >> 2);
    return mode == made.st_mode || chmod(hidden, mode & 0777) == 0 || errno == EPERM ||
           hr_fail_errno(error, errno, "cannot set the permissions of %s", file->to);
}

static bool copy_file(copy *self, const step *file, hr_error *error)
{
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    if (is_stream(file->to)) {
        sink to = {.stream = open_stream(file->to, O_WRONLY, error), .piece = piece};
        if (to.stream < 0)
            return false;
        bool poured = pour(self, file->from, to, error);
        close(to.stream);
        return poured;
    }
    g_autofree char *target = follow_link(file->to);
    g_autoptr(hr_delivery) delivery = hr_delivery_open(target, error);
    return delivery && set_permissions(file, hr_delivery_hidden(delivery), error) &&
           pour(self, file->from, (sink){delivery, .piece = piece}, error) &&
           hr_delivery_publish(delivery, self->force, error);
}

/* ---- Planning, so that what can be refused is refused before anything is written ---- */

static bool add_step(void *owner, const char *path, const hr_file_info *entry)
{
    copy *self = owner;
    step added = {g_build_path("/", self->from, path, NULL),
                  g_build_path("/", self->to, path, NULL), entry->is_folder, entry->size};
    g_array_append_val(self->steps, added);
    self->total_bytes += entry->size;
    return true;
}

static bool plan_source(copy *self, const char *operand, const char *target, bool into,
                        hr_error *error)
{
    g_autofree char *from = g_str_equal(operand, "-")
                                ? g_strdup(operand)
                                : hr_cli_locate(&self->redirection, operand, error);
    hr_file_info info = {0};
    if (!from || (!is_stream(from) && !storage_of(from)->inspect(from, &info, error)))
        return false;
    if (info.is_folder && (!self->recursive || is_stream(target)))
        return hr_fail(error, "%s is a folder; copy it to another, with -r", from);
    if (into && g_str_equal(from, "-"))
        return hr_fail(error, "standard input has no name to keep; name the file in %s", target);
    g_autofree char *name = g_path_get_basename(from);
    bool keeps_name = into && !g_str_equal(name, ".") && !g_str_equal(name, "..");
    g_autofree char *to = g_build_path("/", target, keeps_name ? name : NULL, NULL);
    self->from = from;
    self->to = to;
    add_step(self, NULL, &info);
    return !info.is_folder || hr_cli_walk(from, true, add_step, self, error);
}

static bool check_target(void *owner, size_t index, hr_error *error)
{
    const copy *self = owner;
    const step *planned = &g_array_index(self->steps, step, index);
    hr_file_info there;
    if (planned->is_folder || is_stream(planned->to))
        return true;
    if (!storage_of(planned->to)->inspect(planned->to, &there, error))
        return error->code == ENOENT;
    if (there.is_folder)
        return hr_fail_errno(error, EISDIR, "cannot write %s", planned->to);
    return self->force || hr_fail(error, "%s exists; give --force to replace it", planned->to);
}

static bool plan(copy *self, char **operands, unsigned sources, hr_error *error)
{
    const char *last = operands[sources];
    g_autofree char *target =
        g_str_equal(last, "-") ? g_strdup(last) : hr_cli_locate(&self->redirection, last, error);
    hr_file_info there = {0};
    if (!target || (!is_stream(target) && !storage_of(target)->inspect(target, &there, error) &&
                    error->code != ENOENT))
        return false;
    bool into = there.is_folder || g_str_has_suffix(last, "/");
    if (sources > 1 && !into && !is_stream(target))
        return hr_fail(error, "%s is not a folder; end it with / to make one", target);
    for (unsigned i = 0; i < sources; i++)
        if (!plan_source(self, operands[i], target, into, error))
            return false;
    g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < self->steps->len; i++) {
        const step *each = &g_array_index(self->steps, step, i);
        if (!each->is_folder && !is_stream(each->to) && !g_hash_table_add(targets, each->to))
            return hr_fail(error, "two of the sources would both become %s", each->to);
    }
    return hr_in_parallel(self->steps->len, HR_FILES_AT_ONCE, check_target, self, error);
}

/* ---- Carrying out ---- */

static GPtrArray *folders_written(const copy *self)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < self->steps->len; i++) {
        const step *each = &g_array_index(self->steps, step, i);
        g_autofree char *target = follow_link(each->to);
        g_autofree char *folder =
            each->is_folder ? g_build_path("/", target, "/", NULL) : hr_hidden_location(target, "");
        if (is_stream(each->to) || g_hash_table_contains(seen, folder))
            continue;
        g_hash_table_add(seen, folder);
        g_ptr_array_add(folders, g_steal_pointer(&folder));
    }
    return folders;
}

static bool make_folder(void *folders, size_t index, hr_error *error)
{
    const char *folder = ((GPtrArray *)folders)->pdata[index];
    return storage_of(folder)->make_folders(folder, error);
}

static bool sync_folder(void *folders, size_t index, hr_error *error)
{
    const char *folder = ((GPtrArray *)folders)->pdata[index];
    return storage_of(folder)->sync_uploads(folder, error);
}

/* Streams keep their order, and a large file has the memory and the network to itself. */
static bool goes_alone(const step *file)
{
    return file->size > HR_SMALL_FILE || is_stream(file->from) || is_stream(file->to);
}

static bool copy_in_run(void *owner, size_t index, hr_error *error)
{
    copy *self = owner;
    return self->run[index].is_folder || copy_file(self, &self->run[index], error);
}

static bool copy_files(copy *self, hr_error *error)
{
    const step *next = &g_array_index(self->steps, step, 0), *end = next + self->steps->len;
    while (next < end) {
        self->run = next++;
        while (next < end && !goes_alone(self->run) && !goes_alone(next))
            next++;
        if (!hr_in_parallel((size_t)(next - self->run), HR_FILES_AT_ONCE, copy_in_run, self, error))
            return false;
    }
    return true;
}

static bool carry_out(copy *self, hr_error *error)
{
    self->progress = hr_progress_start(self->total_bytes);
    /* A bar would be drawn over what goes to the terminal, and a stream has no total. */
    const step *first = &g_array_index(self->steps, step, 0);
    if (self->total_bytes == 0 || (g_str_equal(first->to, "-") && isatty(STDOUT_FILENO)))
        self->progress.next_draw_ms = INT64_MAX;
    g_autoptr(GPtrArray) folders = folders_written(self);
    bool done = hr_in_parallel(folders->len, HR_FILES_AT_ONCE, make_folder, folders, error) &&
                copy_files(self, error);
    hr_progress_end(&self->progress);
    return done && hr_in_parallel(folders->len, HR_FILES_AT_ONCE, sync_folder, folders, error);
}

static void clear_step(void *pointer)
{
    step *each = pointer;
    g_free(each->from);
    g_free(each->to);
}

int hr_command_cp(int argc, char **argv)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(step));
    g_auto(hr_load_options) redirection = {0};
    g_array_set_clear_func(steps, clear_step);
    copy self = {.steps = steps, .progress_lock = PTHREAD_MUTEX_INITIALIZER};
    const GOptionEntry options[] = {
        {"recursive", 'r', 0, G_OPTION_ARG_NONE, &self.recursive, "Copy folders and all in them"},
        {"all-levels", 'R', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &self.recursive},
        {"force", 'f', 0, G_OPTION_ARG_NONE, &self.force, "Replace files that exist"},
        {0},
    };
    const hr_cli_syntax syntax = {
        .operands = "SOURCE... TARGET",
        .summary = "Copies files: local, hdfs://, webhdfs:// or s3://. Each appears whole or not "
                   "at all.\n- is standard input or output.",
        .options = options,
        .more_options = hr_redirection_option_group(&redirection),
    };
    g_auto(GStrv) operands = hr_cli_parse(&syntax, argc, argv);
    if (!operands)
        return HR_EXIT_USAGE;
    if (g_strv_length(operands) < 2)
        return hr_cli_usage_error("name a source and a target");
    self.redirection = redirection;
    hr_error error;
    if (!plan(&self, operands, g_strv_length(operands) - 1, &error) || !carry_out(&self, &error))
        return hr_cli_fail("%s", error.message);
    return EXIT_SUCCESS;
}
