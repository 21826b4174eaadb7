/* What the files of the ODBC driver share. */
#pragma once

#include "base/library.h"
#include "clients/sql/driver.h"

#include <sql.h>
#include <sqlext.h>

/* clang-format off */
#define HR_ODBC_FUNCTIONS(X)                                                                       \
    X(SQLAllocHandle) X(SQLFreeHandle) X(SQLSetEnvAttr) X(SQLSetConnectAttr) X(SQLDriverConnect)   \
    X(SQLDisconnect) X(SQLEndTran) X(SQLGetDiagRec) X(SQLGetInfo) X(SQLCancel) X(SQLFreeStmt)      \
    X(SQLPrepare) X(SQLBindParameter) X(SQLExecute) X(SQLRowCount) X(SQLNumResultCols)             \
    X(SQLDescribeCol) X(SQLFetch) X(SQLGetData) X(SQLPrimaryKeys)
/* clang-format on */

extern struct hr_odbc {
    HR_ODBC_FUNCTIONS(HR_LIBRARY_MEMBER)
} hr_odbc;

typedef struct hr_odbc_link {
    SQLHENV environment;
    SQLHDBC connection;
    SQLHSTMT statement;
    char *password; /* to hide, if the connection string has one */
} hr_odbc_link;

bool hr_odbc_open(hr_odbc_link *link, const hr_db_address *address, hr_error *error);
void hr_odbc_close(hr_odbc_link *link);
/* Whether `status` is a success; if not, fails with the diagnostic of the statement's handle, or of
 * the connection's. */
bool hr_odbc_ok(const hr_odbc_link *link, SQLSMALLINT handle_type, SQLRETURN status,
                hr_error *error);
/* Runs `work` on a thread of its own, and cancels the statement upon hr_cancelled. */
void hr_odbc_cancellably(const hr_odbc_link *link, void *(*work)(void *), void *data);
