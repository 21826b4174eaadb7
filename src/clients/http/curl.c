#include "clients/http/curl.h"

#include <glib.h>
#include <pthread.h>

struct hr_curl hr_curl;

static struct {
    pthread_mutex_t lock;
    CURLM *sets[16];
    size_t count;
} idle = {PTHREAD_MUTEX_INITIALIZER};

static void prepare(void)
{
    hr_curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

CURLM *hr_curl_borrow(hr_error *error)
{
    static hr_library library = {"libcurl.so.4", "libcurl4", HR_CURL_FUNCTIONS(HR_LIBRARY_NAME),
                                 prepare};
    if (!hr_library_load(&library, &hr_curl, error))
        return NULL;
    pthread_mutex_lock(&idle.lock);
    CURLM *connections = idle.count ? idle.sets[--idle.count] : NULL;
    pthread_mutex_unlock(&idle.lock);
    if (!connections && !(connections = hr_curl.curl_multi_init()))
        hr_fail(error, "libcurl cannot start");
    return connections;
}

void hr_curl_return(CURLM *connections)
{
    pthread_mutex_lock(&idle.lock);
    bool kept = idle.count < G_N_ELEMENTS(idle.sets);
    if (kept)
        idle.sets[idle.count++] = connections;
    pthread_mutex_unlock(&idle.lock);
    if (!kept)
        hr_curl.curl_multi_cleanup(connections);
}
