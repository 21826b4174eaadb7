/* A running command. Its leader is reaped last, so until then its number names no other group. */
#include "base/process.h"

#include "base/clock.h"
#include "base/process_spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIPEFUL = 64 << 10,
    /* A process stuck in the kernel, or another user's, survives SIGKILL. It is left behind. */
    REAP_MS = 2000,
};

/* The first three are numbered as the command knows them. */
enum {
    INPUT,
    OUTPUT,
    ERRORS,
    LEADER, /* readable once it has ended */
    WATCHED_COUNT
};

struct hr_process {
    pid_t pid;
    int poller;
    int watched[WATCHED_COUNT]; /* -1 once closed */
    int lifeline[2];
    hr_bytes input; /* what is left of it */
    int64_t kill_at_ms;
};

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static bool watch(const hr_process *process, int which)
{
    struct epoll_event event = {which == INPUT ? EPOLLOUT : EPOLLIN, {.u32 = (uint32_t)which}};
    return epoll_ctl(process->poller, EPOLL_CTL_ADD, process->watched[which], &event) == 0;
}

/* Closing alone would leave it watched while a child that is starting holds a copy. */
static void retire(hr_process *process, int which)
{
    if (process->watched[which] < 0)
        return;
    epoll_ctl(process->poller, EPOLL_CTL_DEL, process->watched[which], NULL);
    close(process->watched[which]);
    process->watched[which] = -1;
}

static bool open_pipes(hr_process *process, int theirs[3])
{
    if ((process->poller = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return false;
    for (int which = INPUT; which <= ERRORS; which++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        process->watched[which] = ends[which == INPUT];
        theirs[which] = ends[which != INPUT];
        if (fcntl(process->watched[which], F_SETFL, O_NONBLOCK) != 0 || !watch(process, which))
            return false;
    }
    return pipe2(process->lifeline, O_CLOEXEC) == 0;
}

static bool start(hr_process *process, const hr_command *command, int theirs[3],
                  hr_start_error *failure)
{
    if (!open_pipes(process, theirs))
        return hr_start_fail(failure, command, HR_START_SYSTEM, errno);
    const int streams[] = {theirs[INPUT], theirs[OUTPUT],
                           theirs[command->merge_errors ? OUTPUT : ERRORS]};
    if ((process->pid = hr_process_spawn(command, streams, process->lifeline, failure)) < 0)
        return false;
    process->watched[LEADER] = pidfd_open(process->pid, 0);
    return (process->watched[LEADER] >= 0 && watch(process, LEADER)) ||
           hr_start_fail(failure, command, HR_START_SYSTEM, errno);
}

hr_process *hr_process_start(const hr_command *command, hr_start_error *failure)
{
    hr_process *process = g_new(hr_process, 1);
    *process = (hr_process){-1, -1, {-1, -1, -1, -1}, {-1, -1}, command->input, HR_NEVER};
    int theirs[] = {-1, -1, -1};
    bool started = start(process, command, theirs, failure);
    for (int which = INPUT; which <= ERRORS; which++)
        close_if_open(theirs[which]);
    if (started)
        return process;
    hr_process_end(process);
    return NULL;
}

int hr_process_descriptor(const hr_process *process)
{
    return process->poller;
}

/* A command need not read all of its input. */
static void feed(hr_process *process)
{
    hr_bytes *rest = &process->input;
    ssize_t count = rest->size ? write(process->watched[INPUT], rest->data, rest->size) : 0;
    if (count > 0)
        *rest = (hr_bytes){rest->data + count, rest->size - (size_t)count};
    if (rest->size == 0 || (count < 0 && errno != EAGAIN))
        retire(process, INPUT);
}

static void collect(hr_process *process, int which, hr_buffer *buffer, size_t most)
{
    ssize_t count = read(process->watched[which], hr_buffer_reserve(buffer, most), most);
    if (count > 0)
        buffer->size += (size_t)count;
    else if (count == 0 || errno != EAGAIN)
        retire(process, which);
}

/* Does not wait for the end of the pipe, which a process that left the group can hold open. */
static void collect_rest(hr_process *process, int which, hr_buffer *buffer)
{
    int size = 0;
    if (process->watched[which] >= 0 && ioctl(process->watched[which], FIONREAD, &size) == 0 &&
        size > 0)
        collect(process, which, buffer, (size_t)size);
    retire(process, which);
}

bool hr_process_serve(hr_process *process, int wait_ms, hr_buffer *output, hr_buffer *errors)
{
    int64_t left_ms = process->kill_at_ms - hr_clock_steady_ms();
    bool over = left_ms <= 0;
    struct epoll_event events[WATCHED_COUNT];
    int count =
        over ? 0 : epoll_wait(process->poller, events, WATCHED_COUNT, (int)MIN(wait_ms, left_ms));
    for (int i = 0; i < count; i++) {
        int which = (int)events[i].data.u32;
        if (which == LEADER)
            over = true;
        else if (which == INPUT)
            feed(process);
        else
            collect(process, which, which == OUTPUT ? output : errors, PIPEFUL);
    }
    if (!over)
        return true;
    killpg(process->pid, SIGKILL);
    collect_rest(process, OUTPUT, output);
    collect_rest(process, ERRORS, errors);
    return false;
}

void hr_process_terminate(hr_process *process, int grace_ms)
{
    if (process->kill_at_ms == HR_NEVER)
        killpg(process->pid, SIGTERM);
    int64_t kill_at_ms = hr_clock_steady_ms() + grace_ms;
    process->kill_at_ms = MIN(process->kill_at_ms, kill_at_ms);
}

static hr_exit reap(const hr_process *process)
{
    killpg(process->pid, SIGKILL);
    poll(&(struct pollfd){process->watched[LEADER], POLLIN}, 1, REAP_MS);
    int status = 0;
    bool reaped = waitpid(process->pid, &status, WNOHANG) > 0;
    if (reaped && WIFEXITED(status))
        return (hr_exit){WEXITSTATUS(status)};
    int number = reaped ? WTERMSIG(status) : SIGKILL;
    return (hr_exit){128 + number, number};
}

hr_exit hr_process_end(hr_process *process)
{
    hr_exit ending = process->pid > 0 ? reap(process) : (hr_exit){0};
    for (int which = 0; which < WATCHED_COUNT; which++)
        close_if_open(process->watched[which]);
    close_if_open(process->lifeline[0]);
    close_if_open(process->lifeline[1]);
    close_if_open(process->poller);
    g_free(process);
    return ending;
}

char *hr_exit_describe(hr_exit ending)
{
    if (!ending.signal)
        return g_strdup_printf("exited with status %d", ending.status);
    const char *name = sigabbrev_np(ending.signal);
    return name ? g_strdup_printf("was killed by SIG%s", name)
                : g_strdup_printf("was killed by signal %d", ending.signal);
}
