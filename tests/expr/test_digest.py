import pytest

import tfredit
from tests.support import FIXTURES, entry, example, integers, read, steps, texts, write

PARTS = entry("a", integers(1)), entry("b", texts(b"x"))


def digests(cli, path):
    cli(["set", "d:=digest()", path, "-o", "with.tfrecord", "--force"])
    return [record["d"][0].decode() for record in read("with.tfrecord")]


@pytest.mark.parametrize("copies", [1, 3000])
def test_only_the_features_count(cli, copies):
    repeated = example(entry("a", integers(7)), *PARTS)
    others = [example(PARTS[0]), *(example(*PARTS, entry("n", integers(n))) for n in range(copies))]
    write("a.tfrecord", [example(*PARTS), example(*reversed(PARTS)), *others])
    found = digests(cli, "a.tfrecord")
    assert found[0] == found[1] == "33de4aa60800a2b0887baa471effa0af" and len(set(found)) == copies + 2
    assert tfredit.count("a.tfrecord", where=f"digest()={found[0]}") == 2
    assert tfredit.stats("a.tfrecord", of="digest()").features[0].top[0].count == 2
    cli(["delete", "--where", f'digest() in ("{found[2]}", "{found[-1]}")', "--expect", "2", "a.tfrecord", "-i"])
    assert digests(cli, "a.tfrecord") == found[:2] + found[3:-1]
    write("b.tfrecord", [repeated, example(*PARTS, lists=[entry("x", steps(integers(1)))])])
    assert tfredit.count("b.tfrecord", where=f"digest()={found[0]}") == 1  # The last of two entries counts.


def test_it_is_that_of_the_whole_record_for_an_object_too(cli):
    path = FIXTURES / "scenes.tfrecord"
    cli(["boxes", "delete", "--where", f'digest()="{digests(cli, path)[1]}"', path, "-o", "b.tfrecord"])
    assert [each.old.record for each in tfredit.diff(path, "b.tfrecord").differences] == [1]


@pytest.mark.parametrize("hashed", [1 << 20, 1])
def test_the_version_of_a_file(cli, monkeypatch, hashed):
    monkeypatch.setattr("tfredit.expr.file_version._MAX_BYTES_HASHED", hashed)
    write("a.tfrecord", [{"n": n} for n in range(3000)])
    [version] = tfredit.stats("a.tfrecord", of="file_version()").features[0].top
    where = f'record() > 0 and file_version()="{version.value}"'
    assert [tfredit.count("./a.tfrecord", where=each) for each in (where, f"record()=1 and {where}")] == [2999, 1]
    cli("set n=1 --where n=0 a.tfrecord -i")
    assert tfredit.count("a.tfrecord", where=where) == 0
