"""A certificate for this machine that nobody trusts until told to."""

import subprocess


class Certificate:
    """Self-signed, so `path` is also the authority to trust."""

    def __init__(self, folder, names="DNS:localhost,IP:127.0.0.1"):
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.key = folder / "public.crt", folder / "private.key"
        subject = ["-subj", "/CN=test", "-addext", f"subjectAltName={names}"]
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", self.key]
        command = ["openssl", "req", "-x509", "-days", "2", *subject, *key, "-out", self.path]
        subprocess.run(command, check=True, capture_output=True)
