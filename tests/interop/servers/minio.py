"""S3: MinIO, which checks signatures, read back through Amazon's own client."""

import boto3
import botocore.config
import botocore.exceptions

from harness import ROOT, free_port
from servers.certificate import Certificate
from servers.process import Server, accepts

KEY_ID, SECRET = "headrace-test", "a/secret+for=tests"


class Minio(Server):
    """`variables` are what a client needs in its environment."""

    def __init__(self, folder, region="us-east-1", tls=False):
        super().__init__(folder)
        self.port, self.region = free_port(), region
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.certificate = Certificate(self.folder / "certs") if tls else None
        self.environment = {
            "MINIO_ROOT_USER": KEY_ID,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_SITE_REGION": region,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        self.client = self.client_of("s3")

    def client_of(self, service):
        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            region_name=self.region,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            verify=str(self.certificate.path) if self.certificate else None,
            config=botocore.config.Config(proxies={}, retries={"max_attempts": 0}),
        )

    def command(self):
        program = ROOT / "build/conda/minio-server/bin/minio"
        address = f"127.0.0.1:{self.port}"
        return [program, "server", "--address", address, "--certs-dir", "certs", "data"]

    def ready(self):
        try:
            return accepts(self.port) and self.client.list_buckets()
        except botocore.exceptions.ClientError:
            return False

    def files(self, bucket, prefix=""):
        """Each key after `prefix`, with its contents."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        keys = [each["Key"] for page in pages for each in page.get("Contents", [])]
        return {
            key.removeprefix(prefix): self.client.get_object(Bucket=bucket, Key=key)["Body"].read()
            for key in keys
        }
