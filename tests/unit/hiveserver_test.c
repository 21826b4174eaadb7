#include "support/test.h"

#include "clients/sql/hiveserver_values.h"

static void values_become_one_literal_each(void **state)
{
    (void)state;
    const struct {
        hr_field_type type;
        const char *text, *literal; /* NULL if it is refused */
    } cases[] = {
        {HR_FIELD_STRING, NULL, "NULL"},
        {HR_FIELD_STRING, "é'\\${a};\n", "'é\\u0027\\u005c\\u0024{a}\\u003b\\u000a'"},
        {HR_FIELD_STRING, "\xff", NULL},
        {HR_FIELD_BOOLEAN, "true", "TRUE"},
        {HR_FIELD_INT64, "-5", "(-5)"},
        {HR_FIELD_INT64, "1 OR 1=1", NULL},
        {HR_FIELD_DECIMAL, "1.50", "1.50BD"},
        {HR_FIELD_DOUBLE, "NaN", "CAST('NaN' AS DOUBLE)"},
        {HR_FIELD_DATE, "2024-02-29", "DATE '2024-02-29'"},
        {HR_FIELD_TIMESTAMP, "2024-02-29T01:02:03.5Z", "TIMESTAMP '2024-02-29 01:02:03.5'"},
        {HR_FIELD_BINARY, "\xff'", "unhex('ff27')"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) sql = g_string_new(NULL);
        hr_db_value value = {cases[i].type, hr_bytes_of(cases[i].text)};
        hr_error error;
        if (!cases[i].literal) {
            assert_false(hr_hiveserver_bind(sql, "?", &value, 1, &error));
            assert_int_equal(error.code, HR_DB_BAD_ROW);
            continue;
        }
        assert_true(hr_hiveserver_bind(sql, "'?' -?-", &value, 1, &error));
        g_autofree char *expected = g_strdup_printf("'?' - %s -", cases[i].literal);
        assert_string_equal(sql->str, expected);
    }
}

static void a_url_that_cannot_be_honoured_says_why(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"jdbc:hive2://h/db;user=a;password=b", "unencrypted"},
        {"jdbc:hive2://h/db;transportMode=http", "it can be binary"},
        {"jdbc:hive2://h/db;serviceDiscoveryMode=zooKeeper", "serviceDiscoveryMode is not"},
        {"jdbc:hive2://h/db;saslQop=auth-conf", "needs Kerberos"},
        {"jdbc:hive2://h/db;sslTrustStore=a.pem", "needs ssl=true"},
        {"jdbc:hive2://a:2181,b:2181/;serviceDiscoveryMode=zooKeeper", "through ZooKeeper"},
        {"jdbc:hive2://h/db?hive.server2.transport.mode=http", "it can be binary"},
        {"jdbc:hive2://h/db#a=b", "variables after #"},
        {"jdbc:hive2://h/db?tez.queue.name=etl#a=b", "variables after #"},
        {"jdbc:hive2://h/db;auth=kerberos", "add ;principal="},
        {"jdbc:hive2://h/db;auth=delegationToken", "delegationToken is not"},
        {"jdbc:hive2://h/db;ssl=true;password=a;hunter2", "write ; as %3B"},
        {"jdbc:hive2://h/db;ssl=true;password=a?hunter2=", "write ; as %3B"},
        {"jdbc:hive2://h/db;ssl=true;password=a;x.hunter2", "write ; as %3B"},
    };
    hr_error error;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(hr_db_check(&(hr_db_login){cases[i][0]}, &error));
        assert_contains(error.message, cases[i][1]);
        assert_null(strstr(error.message, "hunter2"));
    }
    assert_true(hr_db_check(&(hr_db_login){"jdbc:hive2://h;auth=LDAP;applicationName=a"}, &error));
    assert_true(hr_db_check(&(hr_db_login){"jdbc:hive2://h;auth=KERBEROS;principal=a"}, &error));
    const char *sound = "jdbc:hive2://h:1/db;principal=hive/_HOST@EXAMPLE.ORG?tez.queue.name=a";
    assert_true(hr_db_check(&(hr_db_login){sound}, &error));
    assert_true(hr_db_check(&(hr_db_login){"jdbc:hive2://h/;ssl=false", "a", "b"}, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_become_one_literal_each),
        cmocka_unit_test(a_url_that_cannot_be_honoured_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
