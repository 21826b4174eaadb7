/* vfork costs the same however much memory Headrace holds. So does posix_spawn, but it can neither
 * lower a limit nor arm the lifeline before the program runs. */
#include "base/process_spawn.h"

#include "base/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static rlim_t ordinary_limit = RLIM_INFINITY;

/* Returns the soft limit that it replaced. */
static rlim_t limit_descriptors(rlim_t most)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MIN(most, limit.rlim_max), limit.rlim_max});
    return limit.rlim_cur;
}

void hr_raise_descriptor_limit(void)
{
    ordinary_limit = limit_descriptors(RLIM_INFINITY);
}

typedef struct launch_plan {
    const hr_command *command;
    const char *program;
    char **environment;
    const int *streams, *lifeline;
    int report; /* takes a child_failure, or closes when the program runs */
} launch_plan;

typedef struct child_failure {
    hr_start_fault fault;
    int code;
} child_failure;

/* ---- In the child, which borrows the parent's memory and so makes only system calls ---- */

/* A pipe signals the owner of one end when the other end closes. With both ends armed, it does not
 * matter which of them a dying Headrace closes first. The child's own copies stay open until its
 * exec, so there is no moment at which that death goes unnoticed. */
static bool arm(int end)
{
    return fcntl(end, F_SETOWN, -getpid()) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
}

static bool isolate(const launch_plan *plan)
{
    if (setsid() < 0 || !arm(plan->lifeline[0]) || !arm(plan->lifeline[1]))
        return false;
    for (int stream = 0; stream < 3; stream++)
        if (dup2(plan->streams[stream], stream) < 0)
            return false;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (ordinary_limit != RLIM_INFINITY)
        limit_descriptors(ordinary_limit);
    sigset_t none;
    sigemptyset(&none);
    return close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) == 0 &&
           sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

/* Returns only if it fails, with errno set. */
static hr_start_fault execute(const launch_plan *plan)
{
    if (!isolate(plan))
        return HR_START_SYSTEM;
    if (plan->command->directory && chdir(plan->command->directory) != 0)
        return HR_START_DIRECTORY;
    execve(plan->program, (char *const *)plan->command->arguments, plan->environment);
    if (errno == ENOMEM || errno == EAGAIN || errno == EMFILE || errno == ENFILE)
        return HR_START_SYSTEM;
    return errno == E2BIG ? HR_START_ARGUMENTS : HR_START_PROGRAM;
}

/* Never returning, it would leave AddressSanitizer's marks on the parent's stack. */
__attribute__((noinline, no_sanitize_address)) static int run_child(const launch_plan *plan)
{
    child_failure failure = {execute(plan)};
    failure.code = errno;
    return write(plan->report, &failure, sizeof failure) < 0 ? 126 : 127;
}

/* ---- In the parent ---- */

__attribute__((noinline)) static pid_t launch(const launch_plan *plan)
{
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        _exit(run_child(plan)); /* NOLINT(clang-analyzer-unix.Vfork) */
    return pid;
}

bool hr_start_fail(hr_start_error *failure, const hr_command *command, hr_start_fault fault,
                   int code)
{
    const char *name = command->arguments[0];
    failure->fault = fault;
    if (fault == HR_START_DIRECTORY)
        return hr_fail_errno(&failure->error, code, "cannot start \"%s\" in the folder \"%s\"",
                             name, command->directory);
    if (code == ENOENT && !strchr(name, '/'))
        return hr_fail(&failure->error,
                       "cannot start \"%s\": it is not in PATH; install it, or give its path",
                       name);
    if (code == ENOEXEC)
        return hr_fail(&failure->error,
                       "cannot start \"%s\": it is not a program; begin a script with #!/bin/sh",
                       name);
    return hr_fail_errno(&failure->error, code, "cannot start \"%s\"", name);
}

static bool is_overridden(const char *variable, const char *const *extra)
{
    size_t size = strcspn(variable, "=") + 1;
    for (; extra && *extra; extra++)
        if (strncmp(*extra, variable, size) == 0)
            return true;
    return false;
}

/* The caller frees the array, and none of its texts. */
static char **merge_environment(const char *const *extra)
{
    GPtrArray *merged = g_ptr_array_new();
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (equals && !hr_is_secret(equals + 1) && !is_overridden(*variable, extra))
            g_ptr_array_add(merged, *variable);
    }
    for (; extra && *extra; extra++)
        g_ptr_array_add(merged, (char *)*extra);
    g_ptr_array_add(merged, NULL);
    return (char **)g_ptr_array_free(merged, false);
}

/* execvp would search Headrace's PATH, and hand a file that is no program to a shell. */
static char *find_program(const char *name, char **environment)
{
    if (strchr(name, '/'))
        return g_strdup(name);
    const char *path = g_environ_getenv(environment, "PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "/usr/local/bin:/usr/bin:/bin", ":", 0);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *program = g_strconcat(*folder, "/", name, NULL);
        struct stat facts;
        if (**folder == '/' && stat(program, &facts) == 0 && S_ISREG(facts.st_mode) &&
            access(program, X_OK) == 0)
            return g_steal_pointer(&program);
    }
    return NULL;
}

pid_t hr_process_spawn(const hr_command *command, const int streams[3], const int lifeline[2],
                       hr_start_error *failure)
{
    g_autofree char **environment = merge_environment(command->environment);
    g_autofree char *program = find_program(command->arguments[0], environment);
    int report[2];
    if (!program || pipe2(report, O_CLOEXEC) != 0) {
        hr_start_fail(failure, command, program ? HR_START_SYSTEM : HR_START_PROGRAM,
                      program ? errno : ENOENT);
        return -1;
    }

    /* No handler may run in the child while it shares this memory. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = launch(&(launch_plan){command, program, environment, streams, lifeline, report[1]});
    child_failure reported = {HR_START_SYSTEM, errno};
    close(report[1]);
    if (pid > 0 && read(report[0], &reported, sizeof reported) > 0) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(report[0]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pid < 0)
        hr_start_fail(failure, command, reported.fault, reported.code);
    return pid;
}
