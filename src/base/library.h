/* Libraries that are loaded at their first use. Each of the network and database clients takes
 * milliseconds and megabytes to link, which a command that does not use it should not pay.
 *
 *     #define ODBC_FUNCTIONS(X) X(SQLConnect) X(SQLDisconnect)
 *     extern struct odbc { ODBC_FUNCTIONS(HR_LIBRARY_MEMBER) } odbc;
 *
 *     static hr_library library = {"libodbc.so.2", "libodbc2", ODBC_FUNCTIONS(HR_LIBRARY_NAME)};
 *     if (hr_library_load(&library, &odbc, error))
 *         odbc.SQLConnect(...);
 */
#pragma once

#include <headrace/types.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name */
#define HR_LIBRARY_MEMBER(function) __typeof__(function) *function;
#define HR_LIBRARY_NAME(function) #function " "

typedef struct hr_library {
    const char *file;
    const char *package;   /* Debian's, for the error */
    const char *functions; /* each followed by a blank */
    /* Optional. Runs once, after `table` is filled and before anyone else can use it. */
    void (*prepare)(void);
    bool loaded;
} hr_library;

/* Fills `table` with a pointer for each function, unless that has been done. Any thread. */
bool hr_library_load(hr_library *library, void *table, hr_error *error);
