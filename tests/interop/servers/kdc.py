"""Kerberos: MIT's KDC, as ./dev unpacks it from Debian's packages."""

import os
import subprocess

from harness import ROOT, free_port
from servers.process import Server, accepts

UNPACKED = ROOT / "build/unpacked/usr"


class Kdc(Server):
    """A client needs KRB5_CONFIG set to `config`. It asks no DNS server anything."""

    realm = "HEADRACE.TEST"

    def __init__(self, folder):
        super().__init__(folder)
        self.port = free_port()
        self.config = self.folder / "krb5.conf"
        [plugins] = UNPACKED.glob("lib/*/krb5/plugins/kdb")
        self.config.write_text(f"""
[libdefaults]
default_realm = {self.realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[realms]
{self.realm} = {{
    kdc = 127.0.0.1:{self.port}
    kdc_listen = 127.0.0.1:{self.port}
    kdc_tcp_listen = 127.0.0.1:{self.port}
    database_name = {self.folder}/principals
    key_stash_file = {self.folder}/stash
}}
[dbmodules]
db_module_dir = {plugins}
[logging]
kdc = STDERR
""")
        self.environment = {"KRB5_CONFIG": str(self.config), "KRB5_KDC_PROFILE": str(self.config)}
        self._run("sbin/kdb5_util", "create", "-s", "-P", "secret")

    def _run(self, program, *arguments):
        environment = os.environ | self.environment
        result = subprocess.run(
            [UNPACKED / program, *arguments], env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr

    def command(self):
        return [UNPACKED / "sbin/krb5kdc", "-n"]

    def ready(self):
        return accepts(self.port)

    def keytab(self, *principals):
        """Adds the principals, and returns a keytab that has them all."""
        path = self.folder / f"{principals[0].replace('/', '_')}.keytab"
        for principal in principals:
            self._run("sbin/kadmin.local", "addprinc", "-randkey", principal)
            self._run("sbin/kadmin.local", "ktadd", "-k", path, principal)
        return path

    def ticket(self, principal):
        """Adds the principal, and returns a ticket cache for KRB5CCNAME, as kinit leaves it."""
        cache = self.folder / f"{principal}.tickets"
        self._run("bin/kinit", "-k", "-t", self.keytab(principal), "-c", cache, principal)
        return cache
