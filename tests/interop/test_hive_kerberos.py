"""A metastore and a HiveServer2 that want Kerberos, against MIT's KDC."""

import pytest
from hive_tables import ACID, numbers, offer, refusal, select, streaming
from servers.certificate import Certificate
from servers.hive import Hive4
from servers.kdc import Kdc

PRINCIPAL = f"hive/localhost@{Kdc.realm}"


@pytest.fixture(scope="module")
def kdc(tmp_path_factory):
    with Kdc(tmp_path_factory.mktemp("kdc")) as server:
        server.keytab("other/localhost")
        server.anns_tickets = server.ticket("ann")
        yield server


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def hive(tmp_path_factory, kdc, certificate):
    with Hive4(tmp_path_factory.mktemp("hive")).secured(kdc, PRINCIPAL, certificate) as server:
        yield server


@pytest.fixture(autouse=True)
def as_ann(kdc, monkeypatch):
    monkeypatch.setenv("KRB5_CONFIG", str(kdc.config))
    monkeypatch.setenv("KRB5CCNAME", str(kdc.anns_tickets))


def url(port, principal=f"hive/_HOST@{Kdc.realm}"):
    return f"jdbc:hive2://localhost:{port}/default;principal={principal}"


def test_streaming_with_kerberos_over_tls(headrace, tmp_path, hive, certificate):
    hive.sql(f"CREATE TABLE guarded (n bigint) {ACID}")
    offer(tmp_path, "rows", [{"n": 1}, {"n": 2}])
    tls = {"ca_file": str(certificate.path)}
    for settings, cause in [
        ({"tls": True}, "certificate is not trusted"),
        (tls, "kerberos_principal"),
    ]:
        instance = headrace.start(streaming(hive.uri, "guarded", **settings))
        instance.wait_for_log(cause)
        instance.kill()
    headrace.run_once(streaming(hive.uri, "guarded", kerberos_principal=PRINCIPAL, **tls))
    assert numbers(hive, "guarded") == [1, 2]


@pytest.mark.parametrize("protection", ["auth", "auth-int", "auth-conf"])
def test_queries_under_each_protection(headrace, hive, protection):
    port = hive.listen(thrift_sasl_qop=protection)
    sql = "SELECT logged_in_user() AS who, repeat('x', 300000) AS long"
    assert select(headrace, url(port), sql) == [{"who": "ann", "long": "x" * 300000}]
    if protection != "auth-conf":
        assert "less protection" in refusal(headrace, f"{url(port)};saslQop=auth-conf")


def test_wrong_credentials_name_the_cause(headrace, tmp_path, hive, monkeypatch):
    assert "not found in Kerberos database" in refusal(headrace, url(hive.sql_port, "no/such"))
    assert "refused the login" in refusal(headrace, url(hive.sql_port, "other/localhost"))
    assert "refused the login" in refusal(headrace, hive.url)
    monkeypatch.setenv("KRB5CCNAME", str(tmp_path / "none"))
    assert "run kinit" in refusal(headrace, url(hive.sql_port))
