"""Starting and stopping the servers, each as a process of its own on 127.0.0.1."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.servers.buckets import KEY_ID, SECRET, GcsServer, S3Server

_GCS_EMULATOR = """
import socketserver, sys
from gcp_storage_emulator.server import create_server
socketserver.TCPServer.request_queue_size = 128
create_server("127.0.0.1", int(sys.argv[1]), in_memory=True).run()
"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def _running(server, command, folder):
    log = Path(folder, "log")
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, env=server.environment())
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                socket.create_connection(("127.0.0.1", server.port)).close()
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{log.read_text()[-3000:]}") from None
                time.sleep(0.1)
        for key in ("first", "second"):  # SeaweedFS takes one write, and then waits 15 seconds for other servers.
            server.new_bucket().put(key, b"ready")
        yield server
    finally:
        process.kill()
        process.wait()


@contextmanager
def moto():
    server = S3Server(*free_ports(1))
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(server.port)]
    with tempfile.TemporaryDirectory() as folder, _running(server, command, folder):
        yield server


@contextmanager
def gcs_emulator():
    server = GcsServer(*free_ports(1))
    command = [sys.executable, "-c", _GCS_EMULATOR, str(server.port)]
    with tempfile.TemporaryDirectory() as folder, _running(server, command, folder):
        yield server


@contextmanager
def seaweedfs():
    """Needs `weed` on the PATH. Unlike moto, it checks signatures and the conditions on writes."""
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    server = S3Server(ports["s3.port"])
    credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 1000,
            "volume.minFreeSpace": 0,
            "filer.localSocket": f"{folder}/filer.sock",
            "s3": "true",
            "s3.config": f"{folder}/s3.json",
            "s3.ip.bind": "127.0.0.1",
            "s3.localSocket": f"{folder}/s3.sock",
            "s3.port.iceberg": 0,
        }
        with _running(server, ["weed", "server", *(f"-{name}={value}" for name, value in options.items())], folder):
            try:
                yield server
            finally:
                for part in ("s3", "master", "volume", "filer"):  # No option moves these.
                    Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)
