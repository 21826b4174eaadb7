/* Connecting through unixODBC. */
#include "clients/sql/odbc.h"

#include "base/cancel.h"

#include <pthread.h>

struct hr_odbc hr_odbc;

static hr_library library = {"libodbc.so.2", "libodbc2", HR_ODBC_FUNCTIONS(HR_LIBRARY_NAME)};

bool hr_odbc_ok(const hr_odbc_link *link, SQLSMALLINT handle_type, SQLRETURN status,
                hr_error *error)
{
    if (SQL_SUCCEEDED(status) || status == SQL_NO_DATA)
        return true;
    char state[6] = "", message[sizeof error->message] = "the driver gives no cause";
    SQLHANDLE handle = handle_type == SQL_HANDLE_STMT ? link->statement : link->connection;
    hr_odbc.SQLGetDiagRec(handle_type, handle, 1, (SQLCHAR *)state, &(SQLINTEGER){0},
                          (SQLCHAR *)message, sizeof message, &(SQLSMALLINT){0});
    g_autoptr(GString) text = g_string_new(g_strdelimit(message, "\n", ' '));
    if (link->password && *link->password)
        g_string_replace(text, link->password, "***", 0);
    /* SQLite's driver gives every error the same state. */
    if (strstr(message, "[SQLite]") && strstr(message, "constraint failed"))
        return hr_db_fail(error, "23", text->str);
    return hr_db_fail(error, strstr(message, "[SQLite]no such") ? "42" : state, text->str);
}

void hr_odbc_cancellably(const hr_odbc_link *link, void *(*work)(void *), void *data)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, data) != 0) {
        work(data);
        return;
    }
    for (;;) {
        int64_t until_us = g_get_real_time() + G_USEC_PER_SEC / 10;
        struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
        if (pthread_timedjoin_np(thread, NULL, &until) == 0)
            return;
        if (hr_cancelled())
            hr_odbc.SQLCancel(link->statement);
    }
}

static void put_pair(GString *text, const char *name, const char *value)
{
    if (!value)
        return;
    g_autoptr(GString) escaped = g_string_new(value);
    bool braced = strpbrk(value, ";{}= ");
    g_string_replace(escaped, "}", "}}", 0);
    g_string_append_printf(text, "%s=%s%s%s;", name, braced ? "{" : "", escaped->str,
                           braced ? "}" : "");
}

static char *password_in(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "(?:pwd|password) *= *(?|\\{((?:[^}]|\\}\\})*)|([^;]*))", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

bool hr_odbc_open(hr_odbc_link *link, const hr_db_address *address, hr_error *error)
{
    if (!hr_library_load(&library, &hr_odbc, error))
        return false;
    const char *given = address->database;
    g_autoptr(GString) text = g_string_new(strchr(given, '=') ? "" : "DSN=");
    g_string_append_printf(text, "%s%s", given, g_str_has_suffix(given, ";") ? "" : ";");
    put_pair(text, "UID", address->user);
    put_pair(text, "PWD", address->password);
    link->password = password_in(given);

    hr_odbc.SQLAllocHandle(SQL_HANDLE_ENV, NULL, &link->environment);
    hr_odbc.SQLSetEnvAttr(link->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0);
    hr_odbc.SQLAllocHandle(SQL_HANDLE_DBC, link->environment, &link->connection);
    hr_odbc.SQLSetConnectAttr(link->connection, SQL_ATTR_LOGIN_TIMEOUT,
                              (SQLPOINTER)(uintptr_t)(HR_DB_CONNECT_MS / 1000), 0);
    SQLRETURN status = hr_odbc.SQLDriverConnect(link->connection, NULL, (SQLCHAR *)text->str,
                                                SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT);
    if (SQL_SUCCEEDED(status))
        status = hr_odbc.SQLAllocHandle(SQL_HANDLE_STMT, link->connection, &link->statement);
    return hr_odbc_ok(link, SQL_HANDLE_DBC, status, error) &&
           (link->statement || hr_fail(error, "the driver made no connection"));
}

void hr_odbc_close(hr_odbc_link *link)
{
    if (link->statement) {
        hr_odbc.SQLFreeHandle(SQL_HANDLE_STMT, link->statement);
        hr_odbc.SQLEndTran(SQL_HANDLE_DBC, link->connection, SQL_ROLLBACK);
        hr_odbc.SQLDisconnect(link->connection);
    }
    if (link->connection)
        hr_odbc.SQLFreeHandle(SQL_HANDLE_DBC, link->connection);
    if (link->environment)
        hr_odbc.SQLFreeHandle(SQL_HANDLE_ENV, link->environment);
    g_free(link->password);
}
