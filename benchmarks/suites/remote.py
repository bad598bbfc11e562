"""An edit in a bucket, and on a Ray cluster. The servers are those of the tests, on this machine's cores."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from benchmarks.harness import Bench, Table, peer, prepare, require_same, tfredit
from benchmarks.workloads import repeated
from tests.servers import moto, seaweedfs
from tests.servers.ray_cluster import ray_cluster

RELABEL = ("relabel", "label", "--offset", "1")
_RUNS = 3


def run(bench: Bench) -> Iterator[Table]:
    name, start = ("SeaweedFS", seaweedfs) if shutil.which("weed") else ("moto", moto)
    rows = []
    for workload, shards in (("images", 1), ("tabular", 1), ("images", 8), ("tabular", 8)):
        with start() as server, server.in_environment():
            rows.append(_in_bucket(bench, server.new_bucket().url, workload, shards))
    yield Table(
        "In a bucket",
        f"`{' '.join(RELABEL)} -i` through {name}'s S3 server, against a download and an upload with s3fs.",
        ["Workload", "Shards", "tfredit", "Download and upload", "Ratio", "Memory"],
        rows,
    )
    with ray_cluster() as address:
        rows = [_on_ray(bench, address, *case) for case in (("none", 1), ("none", 6), ("gzip", 3))]
        idle = bench.time(peer("empty_ray_job", address)).seconds
    yield Table(
        "On Ray",
        f"`{' '.join(RELABEL)}` on 64 tabular shards, on a running cluster of two nodes with a core each, against "
        f"the local pool. The time includes connecting: a Ray job that does nothing takes {idle:.1f} s.",
        ["Shards", "Ray", "Local pool", "Ratio", "Ray, for each core"],
        rows,
    )


def _in_bucket(bench: Bench, url: str, workload: str, shards: int) -> list[str]:
    import s3fs

    bench.clear()
    source, local = bench.scratch / "source", bench.scratch / "local"
    prepare("reshard", bench.workload(workload), "--shards", shards, "-o", source / "part.tfrecord")
    files = s3fs.S3FileSystem(skip_instance_cache=True)
    files.put(f"{source}/", f"{url}/", recursive=True)
    own, plain = bench.time_in_turn(
        (tfredit(*RELABEL, url, "-i"), None), (peer("download_and_upload", url, local), local), runs=_RUNS
    )
    prepare("relabel", "label", "--offset", _RUNS, source, "-i")
    require_same(source, local)
    seconds = [f"{each.seconds:.1f} s" for each in (own, plain)]
    return [workload, str(shards), *seconds, f"**{own.seconds / plain.seconds:.2f}**", f"{own.megabytes:.0f} MB"]


def _on_ray(bench: Bench, address: str, compression: str, times: int) -> list[str]:
    bench.clear()
    shards, output, expected = (bench.scratch / name for name in ("shards", "output", "expected"))
    source = repeated(bench.workload("tabular"), times, bench.scratch / "source")
    size = source.stat().st_size
    prepare("reshard", source, "--shards", 64, "--compression", compression, "-o", shards / "part.tfrecord")
    source.unlink()  # to leave the page cache to the shards
    # Both write to one place, so that they meet the same disk.
    pool, ray = bench.time_in_turn(
        (tfredit(*RELABEL, shards, "-o", output, "--jobs", 2), output),
        (tfredit(*RELABEL, shards, "-o", output, "--cluster", address), output),
    )
    prepare(*RELABEL, shards, "-o", expected)
    require_same(expected, output)
    label = f"{size / 1e9:.2g} GB, {'plain' if compression == 'none' else 'gzip in and out'}"
    seconds = [f"{each.seconds:.1f} s" for each in (ray, pool)]
    return [label, *seconds, f"**{ray.seconds / pool.seconds:.2f}**", f"{size / ray.seconds / 2e6:.0f} MB/s"]
