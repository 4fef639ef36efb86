"""nginx with WebDAV's PUT: no access check, no sync and no request log."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from load.machine import free_ports, program
from stores.store import Store, once_started, running

CONFIGURATION = """
daemon off;
pid nginx.pid;
error_log stderr;
worker_processes auto;
events {}
http {
    access_log off;
    sendfile on;
    tcp_nopush on;
    keepalive_requests 1000000000;
    client_max_body_size 0;
    client_body_temp_path bodies;
    fastcgi_temp_path unused;
    proxy_temp_path unused;
    scgi_temp_path unused;
    uwsgi_temp_path unused;
    server {
        listen ADDRESS;
        root data;
        dav_methods PUT;
        create_full_put_path on;
    }
}
"""


class Nginx(Store):
    def __init__(self, address: str, pid: int, root: Path) -> None:
        super().__init__(address, pid)
        self.root = root

    def count(self, folder: str) -> int:
        return len(os.listdir(self.root / folder)) if (self.root / folder).exists() else 0


@contextmanager
def start(directory: Path) -> Iterator[Nginx]:
    address, root = f"127.0.0.1:{free_ports(1)[0]}", directory / "data"
    (directory / "nginx.conf").write_text(CONFIGURATION.replace("ADDRESS", address))
    root.mkdir()
    if os.geteuid() == 0:
        # The workers then run as nobody.
        directory.chmod(0o755)
        shutil.chown(root, "nobody")
    command = [program("nginx"), "-p", str(directory), "-c", "nginx.conf", "-e", "stderr"]
    with running(command, directory) as pid:
        store = Nginx(address, pid, root)
        once_started(lambda: store.put("first/write", bytes(4096)))
        yield store
