from tests.storage.helpers import tree
from tests.support import pets, write


def test_a_large_patch_is_saved_to_a_bucket_and_read_from_it_shard_by_shard(cli, here, bucket, monkeypatch):
    monkeypatch.setattr("tfredit.patches.text.MAX_HELD_BYTES", 0)
    monkeypatch.setattr("tfredit.engine.outputs.recording._BUFFER_SIZE", 500)
    for name in "ab":
        write(f"d/{name}.tfrecord", pets(12))
    old = tree(here / "d")
    bucket.fill(old, "d/")
    cli("delete --where label=1 d --dry-run --save-patch fix.patch")
    cli(f"delete --where label=1 {bucket.url}/d -i --jobs 1 --save-patch {bucket.url}/p/fix.patch")
    assert bucket.contents("p/") == {"fix.patch": (here / "fix.patch").read_bytes()}
    cli(f"patch {bucket.url}/p/fix.patch --reverse {bucket.url}/d -i --jobs 1")
    assert (bucket.contents("d/"), bucket.unfinished_uploads()) == (old, [])
