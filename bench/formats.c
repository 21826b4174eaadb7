/* Times one reader or one writer, through the hooks that the product calls.
 *
 *   formats IN        reads IN, dropping each batch as the next is asked for
 *   formats IN OUT    reads IN into memory, and then times writing that to OUT, unsynced
 *
 * It prints the least CPU seconds of several runs, and the number of rows. tables_peer.py times
 * the peers in the same way. */
#include "base/arena.h"
#include "base/disk.h"
#include "base/memory.h"
#include "record/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_RUNS = 20
};
static const double enough_seconds = 0.25;

typedef struct job {
    const hr_record_format *from, *to;
    const char *target;
    hr_record_input input;
    hr_read_options options;
    void *reader;    /* left open, for its schema */
    hr_arena *arena; /* of `batches` */
    GArray *batches; /* hr_array; NULL unless they are to be written */
    size_t rows;
    hr_error error;
} job;

static void check(bool succeeded, const char *cause)
{
    if (succeeded)
        return;
    fprintf(stderr, "formats: %s\n", cause);
    exit(EXIT_FAILURE);
}

static const hr_record_format *format_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    const hr_record_format *const *format = hr_record_formats;
    while (*format && !(dot && g_str_equal(dot + 1, (*format)->name)))
        format++;
    check(*format, "a file's extension is not the name of a format");
    return *format;
}

static bool read_file(void *file, void *into, size_t size, uint64_t at, hr_error *error)
{
    int code = hr_posix_disk.read(*(int *)file, into, size, at);
    return code == 0 || hr_fail_errno(error, code, "cannot read");
}

static bool write_file(void *file, hr_bytes bytes, hr_error *error)
{
    return fwrite(bytes.data, 1, bytes.size, file) == bytes.size ||
           hr_fail_errno(error, errno, "cannot write");
}

static void read_all(job *self)
{
    g_clear_pointer(&self->reader, self->from->close_reader);
    self->reader = self->from->open_reader(&self->input, &self->options, &self->error);
    check(self->reader, self->error.message);
    self->rows = 0;
    for (hr_read_result result = HR_READ_RECORDS; result != HR_READ_END;) {
        g_autoptr(hr_arena) arena = self->batches ? hr_arena_ref(self->arena) : hr_arena_new(NULL);
        hr_array records = {0};
        result = self->from->read(self->reader, arena, &records, &self->error);
        check(result != HR_READ_FAILED && result != HR_READ_WIDENED, self->error.message);
        self->rows += records.length;
        if (self->batches && records.length)
            g_array_append_val(self->batches, records);
    }
}

static void write_all(job *self)
{
    FILE *file = fopen(self->target, "wb");
    check(file, "cannot create the output");
    const hr_record_output output = {write_file, file};
    const hr_write_options options = {0};
    void *writer =
        self->to->open_writer(self->from->schema(self->reader), &output, &options, &self->error);
    check(writer, self->error.message);
    for (unsigned i = 0; i < self->batches->len; i++)
        check(self->to->write(writer, &g_array_index(self->batches, hr_array, i), &self->error),
              self->error.message);
    check(self->to->finish(writer, &self->error), self->error.message);
    self->to->close_writer(writer);
    check(fclose(file) == 0, "cannot write the output");
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double least_seconds(void (*run)(job *), job *self)
{
    double least = G_MAXDOUBLE, total = 0;
    for (int runs = 0; runs < MOST_RUNS && total < enough_seconds; runs++) {
        if (self->target)
            unlink(self->target);
        double started = cpu_seconds();
        run(self);
        double taken = cpu_seconds() - started;
        least = MIN(least, taken);
        total += taken;
    }
    return least;
}

int main(int argc, char **argv)
{
    check(argc == 2 || argc == 3, "usage: formats IN [OUT]");
    hr_keep_freed_memory();
    int file = open(argv[1], O_RDONLY);
    check(file >= 0, "cannot open the input");
    job self = {format_of(argv[1]), .target = argv[2],
                .input = {(uint64_t)lseek(file, 0, SEEK_END), read_file, &file}};
    g_autoptr(hr_arena) arena = self.arena = hr_arena_new(NULL);
    g_autoptr(GArray) batches = g_array_new(false, false, sizeof(hr_array));
    if (self.target) {
        self.to = format_of(self.target);
        check(self.to->open_writer, "the output's format can only be read");
        self.batches = batches;
        read_all(&self);
    }
    double seconds = least_seconds(self.target ? write_all : read_all, &self);
    printf("%.6f %zu\n", seconds, self.rows);
    self.from->close_reader(self.reader);
    return EXIT_SUCCESS;
}
