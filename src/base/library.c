#include "base/library.h"

#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>

static bool load(const hr_library *library, void **table, hr_error *error)
{
    void *handle = dlopen(library->file, RTLD_NOW);
    g_auto(GStrv) names = g_strsplit(library->functions, " ", -1);
    bool found = handle;
    for (size_t i = 0; found && *names[i]; i++)
        found = (table[i] = dlsym(handle, names[i]));
    if (!found)
        return hr_fail(error, "%s; install the package %s", dlerror(), library->package);
    if (library->prepare)
        library->prepare();
    return true;
}

bool hr_library_load(hr_library *library, void *table, hr_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = library->loaded = library->loaded || load(library, table, error);
    pthread_mutex_unlock(&lock);
    return loaded;
}
