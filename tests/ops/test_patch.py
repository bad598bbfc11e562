import json
import shutil
from pathlib import Path

import pytest

import tfredit
from tests.support import FIXTURES, entry, example, integers, payloads, pets, read, snapshot, spawn, texts, write
from tfredit import ops
from tfredit.kernel.wire import delimited

FIX = "set label=9 --where filename=2.jpg"
IMAGE = bytes(range(256)) * 20


@pytest.fixture
def fix(cli):
    """a.tfrecord, and the patch that makes b.tfrecord of it."""
    write("a.tfrecord", pets())
    cli(f"{FIX} a.tfrecord -o b.tfrecord --save-patch fix.patch")
    return Path("fix.patch")


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def refused(cli, line):
    before = snapshot()
    err = cli(line, code=2).err
    assert snapshot() == before
    return err


def test_a_line_has_only_what_changed(fix):
    opening, line, closing = lines_of(fix)
    assert opening == {"format": "tfredit patch", "version": 1, "shards": ["a.tfrecord"]}
    assert line["change"] == [{"feature": "label", "old": {"int64": [2]}, "new": {"int64": [9]}}]
    assert (line["shard"], line["record"], closing) == (0, 2, {"end": {"changed": 1, "added": 0, "removed": 0}})


@pytest.mark.parametrize("edit", ["rename image=picture", "rename image=other other=image", "rename a=b", "drop a"])
@pytest.mark.parametrize("repeated", [[], [entry("a", integers(1))]], ids=["usual", "noncanonical"])
def test_an_image_that_stays_is_not_in_the_patch(cli, edit, repeated):
    entries = [entry("a", integers(2)), entry("image", texts(IMAGE)), entry("other", texts(IMAGE[::-1]))]
    original = write("a.tfrecord", [example(*repeated, *entries)]).read_bytes()
    cli(f"{edit} a.tfrecord -i --save-patch fix.patch")
    assert Path("fix.patch").stat().st_size < 600
    cli("patch fix.patch --reverse a.tfrecord -i")
    assert Path("a.tfrecord").read_bytes() == original


def test_text_cannot_hide_in_a_review(cli):
    write("a.tfrecord", pets(1))
    tfredit.edit("a.tfrecord", ops.Set({"filename": "é\u202e\x9b\u2028x\n"}), in_place=True, save_patch="fix.patch")
    assert r'"é\u202e\u009b\u2028x\n"' in Path("fix.patch").read_text(encoding="utf-8")


def test_it_applies_by_meaning_to_another_order_and_wire_form(cli):
    name, label = entry("name", texts(b"x")), entry("label", integers(2))
    unpacked = entry("n", delimited(3, b"\x08\x01\x08\x02"))
    write("a.tfrecord", [example(name, label, entry("n", integers(1, 2)))] * 2)
    write("copy.tfrecord", [example(unpacked, label, name), example(label, entry("n", integers(1, 2)), name)])
    cli("set label=3 a.tfrecord -i --save-patch fix.patch")
    cli("patch fix.patch copy.tfrecord -i")
    assert read("copy.tfrecord") == read("a.tfrecord")
    assert payloads("copy.tfrecord")[0] == example(unpacked, entry("label", integers(3)), name)


@pytest.mark.parametrize("reverse", ["", "--reverse"])
@pytest.mark.parametrize("edit", [FIX, "delete --where filename=2.jpg", "drop score"])
def test_applying_twice_is_refused(cli, edit, reverse):
    write("a.tfrecord", pets())
    cli(f"{edit} a.tfrecord {'--dry-run' if reverse else '-i'} --save-patch fix.patch")
    err = refused(cli, f"patch fix.patch {reverse} a.tfrecord -i")
    assert "a.tfrecord, record " in err
    assert ("already undone" if reverse else "already applied") in err


def test_one_of_several_equal_records_is_not_removed_twice(cli):
    write("a.tfrecord", [{"label": 1}] * 5)
    cli("delete --where index()=1 a.tfrecord -i --save-patch fix.patch")
    assert "already applied" in refused(cli, "patch fix.patch a.tfrecord -i")


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (pets(9)[3:], "its other features differ"),
        ([each | {"label": 7} for each in pets()], "'label' is 7, where the patch expects 2"),
        ([{"filename": "2.jpg"}] * 3, "the record has no 'label'"),
        ([b"text"] * 3, "it is not an Example"),
        (pets(2), "the file ends after 2 records"),
    ],
)
def test_a_conflict_names_the_record_and_the_line(cli, fix, records, cause):
    write("other.tfrecord", records)
    err = refused(cli, "patch fix.patch other.tfrecord -i")
    assert "other.tfrecord, record 2" in err
    assert "line 2 of fix.patch" in err
    assert cause in err


@pytest.mark.parametrize("shuffle", [lambda each: each[::-1], lambda each: each[1:], lambda each: each[1:] + each[:1]])
def test_an_addition_needs_its_place(cli, shuffle):
    write("a.tfrecord", pets(20))
    cli("delete --where index()=7 a.tfrecord -i --save-patch fix.patch")
    write("a.tfrecord", shuffle(payloads("a.tfrecord")))
    assert "conflict with line 2" in refused(cli, "patch fix.patch --reverse a.tfrecord -i")


@pytest.mark.parametrize("other", ["set label=5 --where filename=3.jpg", "delete --where filename=19.jpg"])
@pytest.mark.parametrize("edit", [FIX, "delete --where filename=2.jpg"])
def test_a_fix_to_other_records_is_no_conflict(cli, edit, other):
    write("a.tfrecord", pets(20))
    cli(f"{edit} a.tfrecord --dry-run --save-patch fix.patch")
    cli(f"{other} a.tfrecord -o other.tfrecord")
    cli(f"{edit} other.tfrecord -o expected.tfrecord")
    cli("patch fix.patch other.tfrecord -o both.tfrecord")
    assert payloads("both.tfrecord") == payloads("expected.tfrecord")
    cli("patch fix.patch --reverse both.tfrecord -i")
    assert payloads("both.tfrecord") == payloads("other.tfrecord")


def test_shards_are_matched_by_order(cli):
    for name, records in {"a": pets()[:3], "b": pets()[3:], "y": pets()[3:], "z": pets()[:3]}.items():
        write(name, records)
    cli("set label=9 --where label=1 a b --dry-run --save-patch fix.patch")
    assert "is for 2 shards ('a' to 'b'), but the input has 1" in refused(cli, "patch fix.patch a -i")
    assert "y, record 1" in refused(cli, "patch fix.patch y z -i")
    write("bad", pets()[:3])
    assert "bad, record 1" in refused(cli, "patch fix.patch z bad -i")
    cli("patch fix.patch z y -i")
    assert [each["label"] for each in read(["z", "y"])] == [[0], [9], [2]] * 2


def test_a_cut_at_any_byte_is_seen(fix):
    whole = fix.read_bytes()
    for size in range(len(whole) - 1):
        fix.write_bytes(whole[:size])
        with pytest.raises(tfredit.Error, match=r"fix.patch: line \d: the patch is cut short"):
            ops.Patch(fix)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "line 1: this patch is of version 3"),
        ("tfredit patch", "other", "line 1: this is not a tfredit patch"),
        ('"changed": 1', '"changed": 2', "line 3: the closing line counts 2 changed"),
        ('"shard": 0', '"shard": 1', "line 2: there is no shard 1"),
        ('"record": 2', '"record": -2', "line 2: expected a position"),
        ('"record": 2', '"record": 2, "also": 1', "line 2: the key 'also' does not belong"),
        ('"change"', '"alter"', "line 2: a line needs one of the keys"),
        ('[{"feature"', '[{"feature": "label", "new": {}}, {"feature"', "line 2: a feature is changed twice"),
        ("[9]", "[9.5]", "line 2: 9.5 does not fit int64"),
        ("[9]", "[NaN]", "line 2: this is not JSON"),
        ('{"int64": [9]}', "[]", "line 2: expected a feature"),
        ("0}}\n", "0}}\n{}\n", "line 4: there is more after the closing line"),
    ],
)
def test_a_damaged_patch_is_refused_with_its_line(cli, fix, old, new, message):
    fix.write_text(fix.read_text().replace(old, new))
    assert f"fix.patch: {message}" in refused(cli, "patch fix.patch a.tfrecord -i")


def test_wire_bytes_cannot_carry_other_values_than_the_line_shows(cli):
    write("a.tfrecord", [example(entry("a", integers(1)), entry("a", integers(2)))])
    cli("set a=3 a.tfrecord -i --save-patch fix.patch")
    lines = lines_of("fix.patch")
    lines[1]["wire"]["old"]["pieces"] = [[0, len(payloads("a.tfrecord")[0])]]
    Path("fix.patch").write_text("\n".join(map(json.dumps, lines)))
    assert "do not hold the values" in refused(cli, "patch fix.patch --reverse a.tfrecord -i")


def test_a_new_value_can_be_corrected_in_an_editor(cli, fix):
    fix.write_bytes(b"\xef\xbb\xbf" + fix.read_bytes().replace(b"[9]", b"[8]").replace(b"\n", b"\r\n"))
    cli("patch fix.patch a.tfrecord -i")
    assert read("a.tfrecord")[2]["label"] == [8]


def test_an_empty_patch_changes_nothing(cli, fix):
    cli(f"{FIX} b.tfrecord -i --save-patch empty.patch")
    before = Path("a.tfrecord").stat()
    assert "No file changed" in cli("patch empty.patch a.tfrecord -i").err
    assert Path("a.tfrecord").stat().st_ino == before.st_ino


def test_a_dry_run_writes_only_the_patch(cli, fix):
    before = snapshot()
    assert "only the patch was written" in cli(f"{FIX} a.tfrecord --dry-run -o c --save-patch dry.patch").err
    assert snapshot() == before | {"dry.patch": fix.read_bytes()}
    assert cli(f"{FIX} a.tfrecord --dry-run --json --save-patch -").out == fix.read_text()


def test_a_failed_edit_leaves_no_patch_and_a_refused_patch_no_edit(cli, fix):
    before = snapshot()
    cli(f"{FIX} a.tfrecord -i --expect 2 --save-patch new.patch", code=1)
    assert snapshot() == before
    assert "already exists" in refused(cli, f"{FIX} a.tfrecord -i --save-patch fix.patch")
    assert "two outputs" in refused(cli, f"{FIX} a.tfrecord -o c --save-patch c")
    assert "also an input" in refused(cli, f"{FIX} a.tfrecord -o c --save-patch a.tfrecord --force")
    assert "also an input" in refused(cli, "patch fix.patch a.tfrecord -o fix.patch --force")
    assert "standard output" in refused(cli, f"{FIX} a.tfrecord -o - --save-patch -")
    assert "no such patch" in refused(cli, "patch missing a.tfrecord -i")
    assert "not a tfredit patch" in refused(cli, "patch a.tfrecord fix.patch -i")


def test_records_that_are_not_examples(cli):
    original = write("a.tfrecord", [b"one", b"\xff\xfe", b"three"]).read_bytes()
    cli("delete --where index()>0 a.tfrecord -i --save-patch fix.patch")
    assert "record 1: added before it" in cli("patch fix.patch -R a.tfrecord --dry-run").err
    report = json.loads(cli("patch fix.patch -R a.tfrecord -i --json").out)
    assert [report[name] for name in ("read", "matched", "added", "written", "files_changed")] == [1, 2, 2, 3, 1]
    assert Path("a.tfrecord").read_bytes() == original


def test_the_options_of_an_edit(cli):
    write("a.tfrecord", pets(), compression="gzip")
    cli("delete --where label=1 a.tfrecord --dry-run --save-patch fix.patch")
    cli("patch fix.patch a.tfrecord -i --expect 1", code=1)
    cli("patch fix.patch a.tfrecord -o b.tfrecord --where 'index() > 2' --expect 1 --rejects gone")
    assert [each["filename"] for each in read("gone")] == [[b"4.jpg"]]
    assert len(read("b.tfrecord")) == 5
    assert Path("b.tfrecord").read_bytes()[:2] == b"\x1f\x8b"


def test_pipes(fix):
    with open("a.tfrecord", "rb") as records:
        assert spawn("patch fix.patch", stdin=records).communicate()[0] == Path("b.tfrecord").read_bytes()
    with open(fix, "rb") as patch:
        assert spawn("patch - -R b.tfrecord -o -", stdin=patch).communicate()[0] == Path("a.tfrecord").read_bytes()


def test_several_shards_into_one_stream(cli):
    for name, records in {"a": pets()[:3], "b": [], "c": pets()[3:]}.items():
        write(name, records)
    cli("delete --where label=1 a b c --dry-run --save-patch apart.patch")
    cli("patch apart.patch a b c -o /dev/null --save-patch together.patch")
    cli("delete --where label=1 a b c -o /dev/null --save-patch again.patch")
    assert lines_of("apart.patch") == lines_of("together.patch") == lines_of("again.patch")


def test_a_recipe_can_start_with_a_patch(cli, fix):
    Path("recipes").mkdir()
    Path("recipes/r.yaml").write_text("- patch: ../fix.patch\n  reverse: true\n- rename: {label: class}\n")
    report = json.loads(cli("apply recipes/r.yaml b.tfrecord -i --json").out)
    assert [step["changed"] for step in report["steps"]] == [1, 6]
    assert [each["class"] for each in read("b.tfrecord")] == [each["label"] for each in read("a.tfrecord")]
    Path("r.yaml").write_text("- drop: score\n- patch: fix.patch\n")
    assert "step 2 is a patch, which can only be the first" in refused(cli, "apply r.yaml a.tfrecord -i")


def test_a_patch_larger_than_its_buffers_is_the_same_with_any_jobs(cli, monkeypatch):
    monkeypatch.setattr("tfredit.patches.text.MAX_HELD_BYTES", 0)
    for name in "ab":
        write(f"data/{name}.tfrecord", [each | {"image": IMAGE * 4} for each in pets(120)])
    before = snapshot("data")
    cli("delete --where label!=0 data --dry-run --jobs 1 --save-patch one.patch")
    assert cli("delete --where label!=0 data --dry-run --save-patch -").out == Path("one.patch").read_text()
    cli("delete --where label!=0 data -i --jobs 2 --save-patch two.patch")
    assert Path("one.patch").read_bytes() == Path("two.patch").read_bytes()
    cli("patch two.patch --reverse data -i --jobs 2")
    assert snapshot("data") == before


def test_edits_of_public_files_are_undone(cli, corpus):
    files = [file for file in json.loads((corpus / "manifest.json").read_text()) if file["records"]]
    for file in files:
        plan = [ops.Delete("index() = 1")]
        plan += [] if file["kind"] == "other" else [ops.Drop("*e*", where="index() < 20"), ops.Rename({"*": "x/*"})]
        original = write("a", payloads(corpus / file["path"])[:40]).read_bytes()
        tfredit.edit("a", plan, in_place=True, allow_no_match=True, save_patch="fix.patch", force=True)
        tfredit.patch("fix.patch", "a", reverse=True, in_place=True)
        assert Path("a").read_bytes() == original, file["path"]
    assert len(files) > 25


def test_version_1_applies_for_ever(cli):
    shutil.copytree(FIXTURES / "patch-v1", ".", dirs_exist_ok=True)
    keys = {key for line in lines_of("all.patch") for key in line}
    assert keys >= {"change", "wire", "replace", "remove", "add", "landmarks", "end"}
    cli("patch all.patch old -o applied")
    assert snapshot("applied") == snapshot("new")
    cli("patch all.patch --reverse new -o undone")
    assert snapshot("undone") == snapshot("old")


def test_a_list_in_another_encoding_picks_the_lines(cli):
    write("a.tfrecord", [{"name": "café", "label": 0}, {"name": "tea", "label": 0}])
    Path("names.txt").write_bytes("café\n".encode("cp1252"))
    cli("set label=1 a.tfrecord --dry-run --save-patch fix.patch")
    assert "--encoding" in refused(cli, "patch fix.patch --where 'name in @names.txt' a.tfrecord -i")
    cli("patch fix.patch --where 'name in @names.txt' --encoding cp1252 a.tfrecord -i")
    assert [each["label"] for each in read("a.tfrecord")] == [[1], [0]]
