"""A Ray cluster of a head and two worker nodes, on 127.0.0.1 alone."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # makes every part use the loopback address
    "RAY_AUTH_MODE": "disabled",
}
os.environ.update(SETTINGS)  # A driver reads them when it imports ray.

_LAUNCHER = """
import sys
from ray.cluster_utils import Cluster
node = {"node_ip_address": "127.0.0.1", "num_gpus": 0, "object_store_memory": 100_000_000}
cluster = Cluster(enable_token_auth=False)
cluster.add_node(num_cpus=0, include_dashboard=False, **node)
for _ in range(2):
    cluster.add_node(num_cpus=1, **node)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@contextmanager
def ray_cluster(environment=None):
    """Yields the address. `environment` is that of the workers."""
    # Under /tmp, because the paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the metadata address which cloud it is in, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        variables = {**(environment or os.environ), **SETTINGS, "HOME": home, "RAY_TMPDIR": home}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        launcher = subprocess.Popen([sys.executable, "-c", _LAUNCHER], env=variables, process_group=0, **pipes)
        try:
            address = launcher.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), "Ray did not start"
            yield address
        finally:
            with suppress(subprocess.TimeoutExpired):
                launcher.communicate(timeout=30)
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)
            launcher.wait()
