"""Stand-ins for S3 and GCS on 127.0.0.1, for tests and benchmarks.

    with moto() as server, server.in_environment():
        bucket = server.new_bucket()
        bucket.put("a.tfrecord", data)
        tfredit.edit(f"{bucket.url}/a.tfrecord", ...)

`tests.servers.fixtures` offers them to pytest, and `FaultProxy` goes in front of any of them.
"""

from tests.servers.buckets import GcsServer, S3Server
from tests.servers.launch import gcs_emulator, moto, seaweedfs
from tests.servers.proxy import FaultProxy

__all__ = ["FaultProxy", "GcsServer", "S3Server", "gcs_emulator", "moto", "seaweedfs"]
