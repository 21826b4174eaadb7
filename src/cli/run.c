/* headrace run: loads the files, and runs the engine and the API until told to stop. */
#include "base/log.h"
#include "base/process.h"
#include "base/secrets.h"
#include "cli/load.h"
#include "cli/options.h"
#include "server/server.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

/* Signals are blocked in every thread and taken by one, so no code runs in a handler. */
typedef struct signal_watch {
    sigset_t signals;
    hr_engine *engine;
    atomic_bool finished;
} signal_watch;

static void *watch_signals(void *data)
{
    signal_watch *watch = data;
    for (int number; sigwait(&watch->signals, &number) == 0 && !watch->finished;) {
        if (number == SIGHUP) {
            hr_log(HR_LOG_INFO, NULL, "ignoring SIGHUP; restart to apply a changed definition");
        } else {
            hr_log(HR_LOG_INFO, NULL, "received SIG%s", sigabbrev_np(number));
            hr_engine_stop(watch->engine);
        }
    }
    return NULL;
}

/* Must come before any thread starts, since threads inherit the mask. */
static void prepare_process(sigset_t *signals)
{
    sigemptyset(signals);
    sigaddset(signals, SIGHUP);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, signals, NULL);
    /* A lost peer or an oversized file is then an error from write, which can be handled. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, commands' exit statuses would be lost */

    /* Each connection and each open bucket takes a descriptor. */
    hr_raise_descriptor_limit();
}

static bool run_until_stopped(signal_watch *watch)
{
    pthread_t watcher;
    int failure = pthread_create(&watcher, NULL, watch_signals, watch);
    if (failure) {
        hr_log(HR_LOG_ERROR, NULL, "cannot start a thread: %s", g_strerror(failure));
        return false;
    }
    hr_log(HR_LOG_INFO, NULL, "ready");
    bool succeeded = hr_engine_run(watch->engine);
    watch->finished = true;
    pthread_kill(watcher, SIGHUP);
    pthread_join(watcher, NULL);
    return succeeded;
}

static bool run_plan(const hr_plan *plan, const hr_engine_options *options)
{
    signal_watch watch = {0};
    prepare_process(&watch.signals);
    hr_secrets_declare(plan->secrets);

    hr_error error;
    watch.engine = hr_engine_open(plan, options, &error);
    hr_server *server =
        watch.engine ? hr_server_start(watch.engine, options->data_folder, &error) : NULL;
    bool succeeded = false;
    if (server) {
        succeeded = run_until_stopped(&watch);
        hr_server_stop(server);
    } else {
        hr_log(HR_LOG_ERROR, NULL, "%s", error.message);
    }
    if (watch.engine)
        hr_engine_close(watch.engine);
    hr_secrets_declare(NULL);
    return succeeded;
}

int hr_command_run(int argc, char **argv)
{
    g_auto(hr_load_options) load = {0};
    g_autofree char *data = NULL;
    gboolean once = false;
    const GOptionEntry options[] = {
        HR_DATA_OPTION(&data),
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "End when the sources have nothing more"},
        {0},
    };
    const hr_cli_syntax syntax = {
        .operands = "FILE...",
        .summary = "Runs flows until SIGTERM or SIGINT, then drains them and publishes open files.",
        .options = options,
        .more_options = hr_load_option_group(&load),
    };
    g_auto(GStrv) files = hr_cli_parse(&syntax, argc, argv);
    if (!files)
        return HR_EXIT_USAGE;
    if (!files[0])
        return hr_cli_usage_error("name a file to run");

    hr_plan *plan = hr_cli_load_plan(files, &load);
    if (!plan)
        return EXIT_FAILURE;
    bool succeeded =
        run_plan(plan, &(hr_engine_options){.data_folder = hr_cli_data_folder(data), .once = once});
    hr_plan_free(plan);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
