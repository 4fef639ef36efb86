"""MinIO with a private bucket. Every request is presigned, so it checks a signature each time."""

import hashlib
import hmac
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from load.machine import free_ports, program
from stores.store import Store, once_started, running

USER, PASSWORD, BUCKET = "bench", "the-password-of-the-benchmark", "/bench"


class Minio(Store):
    # Lower, since each path costs a signature.
    most_uploads_per_second = 10_000

    def __init__(
        self, address: str, pid: int, user: str = USER, password: str = PASSWORD, bucket: str = BUCKET
    ) -> None:
        super().__init__(address, pid)
        self.user, self.bucket = user, bucket
        self.signed_at = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self.scope = f"{self.signed_at[:8]}/us-east-1/s3/aws4_request"
        self.signing_key = f"AWS4{password}".encode()
        for part in self.scope.split("/"):
            self.signing_key = hmac.digest(self.signing_key, part.encode(), "sha256")
        self.plain_query = self.query({})

    def query(self, parameters: Mapping[str, str]) -> str:
        signing = {
            "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
            "X-Amz-Credential": f"{self.user}/{self.scope}",
            "X-Amz-Date": self.signed_at,
            "X-Amz-Expires": "86400",
            "X-Amz-SignedHeaders": "host",
        }
        return urlencode(sorted({**signing, **parameters}.items()), quote_via=quote)

    def presign(self, method: str, path: str, query: str) -> str:
        request = f"{method}\n{path}\n{query}\nhost:{self.address}\n\nhost\nUNSIGNED-PAYLOAD"
        digest = hashlib.sha256(request.encode()).hexdigest()
        statement = f"AWS4-HMAC-SHA256\n{self.signed_at}\n{self.scope}\n{digest}"
        signature = hmac.digest(self.signing_key, statement.encode(), "sha256").hex()
        return f"{path}?{query}&X-Amz-Signature={signature}"

    def upload_path(self, key: str) -> str:
        return self.presign("PUT", f"{self.bucket}/{key}", self.plain_query)

    def download_path(self, key: str) -> str:
        return self.presign("GET", f"{self.bucket}/{key}", self.plain_query)

    def count(self, folder: str) -> int:
        total, parameters = 0, {"list-type": "2", "prefix": f"{folder}/"}
        while True:
            listing = self.fetch("GET", self.presign("GET", self.bucket, self.query(parameters)))
            page = ElementTree.fromstring(listing)
            total += len(page.findall("{*}Contents"))
            if not (token := page.findtext("{*}NextContinuationToken")):
                return total
            parameters["continuation-token"] = token


@contextmanager
def start(directory: Path) -> Iterator[Minio]:
    address = f"127.0.0.1:{free_ports(1)[0]}"
    environment = {
        **os.environ,
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": PASSWORD,
        **dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off"),
    }
    command = [program("minio"), "server", "--quiet", "--address", address, str(directory / "data")]
    with running(command, directory, environment) as pid:
        store = Minio(address, pid)
        once_started(lambda: store.fetch("PUT", store.presign("PUT", BUCKET, store.plain_query)))
        yield store
