"""A Ray cluster of a head and two workers, on 127.0.0.1 alone."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from tests.servers.launch import free_ports

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # makes every part use the loopback address
    "RAY_AUTH_MODE": "disabled",
}


@contextmanager
def ray_cluster(environment=None):
    """Yields the address. `environment` is that of the workers; this process gets what a driver needs."""
    [port] = free_ports(1)
    address, processes = f"127.0.0.1:{port}", []
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as home, mock.patch.dict(os.environ, SETTINGS):
        # Without this file Ray asks the metadata address which cloud it is in, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")

        def start(*options):
            log = Path(home, f"log{len(processes)}")
            command = [
                sys.executable,
                "-m",
                "ray.scripts.scripts",
                "start",
                "--block",
                "--disable-usage-stats",
                *options,
            ]
            command += ["--node-ip-address=127.0.0.1", "--num-gpus=0", "--object-store-memory=100000000"]
            with log.open("w") as output:
                variables = {**(environment or os.environ), **SETTINGS, "HOME": home, "PYTHONUNBUFFERED": "1"}
                processes.append(
                    subprocess.Popen(command, stdout=output, stderr=output, env=variables, process_group=0)
                )
            deadline = time.monotonic() + 120
            while "Ray runtime started" not in log.read_text():
                if processes[-1].poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Ray did not start:\n{log.read_text()[-3000:]}")
                time.sleep(0.1)

        try:
            start("--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={home}")
            for _ in range(2):
                start(f"--address={address}", "--num-cpus=1")
            yield address
        finally:
            for process in reversed(processes):
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
