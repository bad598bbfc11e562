"""An edit in a bucket, and on a Ray cluster. The servers are those of the tests, on this machine's cores."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from benchmarks.harness import Bench, Table, peer, prepare, require_same, tfredit
from benchmarks.workloads import repeated
from tests.servers import moto, seaweedfs
from tests.servers.ray_cluster import ray_cluster

RELABEL = ("relabel", "label", "--offset", "1")


def run(bench: Bench) -> Iterator[Table]:
    name, start = ("SeaweedFS", seaweedfs) if shutil.which("weed") else ("moto", moto)
    with start() as server, server.in_environment():
        rows = [_in_bucket(bench, server.new_bucket().url, workload) for workload in ("images", "tabular")]
    yield Table(
        "In a bucket",
        f"`{' '.join(RELABEL)} -i` through {name}'s S3 server, against a download and an upload with s3fs.",
        ["Workload", "tfredit", "Download and upload", "Ratio", "Memory"],
        rows,
    )
    with ray_cluster() as address:
        rows = [_on_ray(bench, address, compression, times) for compression, times in (("none", 1), ("gzip", 3))]
    yield Table(
        "On Ray",
        f"`{' '.join(RELABEL)}` on 64 tabular shards, on a running cluster of two nodes with a core each, "
        "against the local pool. The time includes connecting.",
        ["Shards", "Ray", "Local pool", "Ratio", "Ray, for each core"],
        rows,
    )


def _in_bucket(bench: Bench, url: str, workload: str) -> list[str]:
    import s3fs

    source, local = bench.workload(workload), bench.scratch / "local"
    files = s3fs.S3FileSystem(skip_instance_cache=True)
    files.put_file(str(source), f"{url}/a")
    plain = bench.time(peer("download_and_upload", f"{url}/a", local, f"{url}/a"), local, runs=3)
    own = bench.time(tfredit(*RELABEL, f"{url}/a", "-i"), runs=3)
    prepare("relabel", "label", "--offset", "3", source, "-o", local, "--force")
    files.get_file(f"{url}/a", str(bench.scratch / "result"))
    require_same(local, bench.scratch / "result")
    files.rm(f"{url}/a")
    seconds = [f"{each.seconds:.1f} s" for each in (own, plain)]
    return [workload, *seconds, f"**{own.seconds / plain.seconds:.2f}**", f"{own.megabytes:.0f} MB"]


def _on_ray(bench: Bench, address: str, compression: str, times: int) -> list[str]:
    bench.clear()
    shards, here, there = (bench.scratch / name for name in ("shards", "here", "there"))
    source = repeated(bench.workload("tabular"), times, bench.scratch / "source")
    prepare("reshard", source, "--shards", 64, "--compression", compression, "-o", shards / "part.tfrecord")
    pool = bench.time(tfredit(*RELABEL, shards, "-o", here, "--jobs", 2), here, runs=bench.peer_runs).seconds
    ray = bench.time(tfredit(*RELABEL, shards, "-o", there, "--cluster", address), there, runs=bench.peer_runs).seconds
    require_same(here, there)
    size = source.stat().st_size
    label = f"{size / 1e9:.2g} GB, {'plain' if compression == 'none' else 'gzip in and out'}"
    return [label, f"{ray:.1f} s", f"{pool:.1f} s", f"**{ray / pool:.2f}**", f"{size / ray / 2e6:.0f} MB/s"]
