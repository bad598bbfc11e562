"""Edits that were surely not meant, their innocent neighbours, and the ways ahead that the hints name."""

import re
import shlex
import struct
import unicodedata
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import tfredit
from tests.strategies import SIGNALLING_NAN
from tests.support import entry, example, floats, integers, payloads, read, snapshot, spawn, steps, texts, write
from tfredit import ops
from tfredit.engine.checks.spellings import Spellings

JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF\0"
CAFE_NFD = unicodedata.normalize("NFD", "café")


@pytest.fixture
def refused(cli):
    def run(line):
        before = snapshot()
        err = cli(f"{line} in -i", code=2).err
        assert snapshot() == before
        return err

    return run


def column(name, path="in"):
    return [record.get(name) for record in read(path)]


class TestNewNames:
    @pytest.fixture(autouse=True)
    def records(self, here):
        write("in", [{"label": 1, "height": 2, "image/object/class/label": [1], "image/object/bbox/xmin": [0.5]}] * 2)

    @pytest.mark.parametrize("edit", ["set lable=3", "set Label=3", "set labl:=height", "boxes set lable=3"])
    def test_a_misspelling_is_refused_until_its_type_is_given(self, cli, refused, edit):
        err = refused(edit)
        assert re.search("Did you mean '(image/object/class/)?label'", err)
        cli(f"{edit} {re.search('--type [^.]*', err)[0]} in -i")
        assert len(read("in")[0]) == 5

    def test_other_names_are_added_quietly(self, cli):
        assert cli("set weight=1 label2=1 mask=1 masks=1 in -i -q").err == ""

    def test_a_recipe_can_replace_a_name_by_a_similar_one(self):
        tfredit.edit("in", [ops.Set({"Label": ops.Expr("label")}), ops.Drop("label")], in_place=True)
        assert column("Label") == [[1], [1]]

    def test_a_function_is_held_to_the_same_rule(self):
        def add(record):
            return {**record, "lable": 3}

        with pytest.raises(tfredit.Error, match="Did you mean 'label'"):
            tfredit.edit("in", ops.Map(add), in_place=True)
        assert tfredit.edit("in", ops.Map(add, types={"lable": "int64"}), in_place=True).changed == 2


class TestSpellings:
    @pytest.fixture(autouse=True)
    def records(self, here):
        names = ["cat", "dog", "hot dog", CAFE_NFD]
        write("in", [{"name": name, "path": f"d/{name}", "image/object/class/text": [name]} for name in names])

    @pytest.mark.parametrize(
        ("edit", "meant"),
        [
            ("relabel name Cat=x dog=y", "cat"),
            ("relabel 'n*' 'cat =x' dog=y", "cat"),
            ("delete --where 'name in (dog, CAT)'", "cat"),
            ("delete --where 'name = dog or name = hotdog'", "hot dog"),
            ("delete --where 'name in (dog, café)'", CAFE_NFD),
            ("delete --where 'name not in (dog, Cat)'", "cat"),
            ("filter --where 'name != Cat'", "cat"),
            ("set x=1 --where 'basename(path) in (dog, Cat)'", "cat"),
            ("set x:='name in (dog, Cat)'", "cat"),
            ("boxes relabel Cat=x dog=y", "cat"),
            ("boxes delete --where 'text in (Cat, dog)'", "cat"),
        ],
    )
    def test_an_entry_that_only_nearly_matches_is_refused(self, cli, refused, edit, meant):
        assert f'some are "{meant}"' in refused(edit)
        cli(f"{edit} --allow-no-match in -i")

    @pytest.mark.parametrize(
        "edit",
        [
            "delete --where 'name in (dog, bird)' --dry-run",
            "delete --where 'name in (Cat, cat)' --dry-run",
            "delete --where 'lower(name) in (cat, dog)' --dry-run",
            "relabel name Cat=x cat=cat --dry-run",
            "relabel name Cat=cat dog=y --dry-run",
            "count --where 'name in (dog, Cat)'",
        ],
    )
    def test_neighbours(self, cli, edit):
        assert "some are" not in cli(f"{edit} in").err

    def test_an_entry_that_matches_leaves_other_spellings_alone(self, cli):
        write("in", [{"name": name} for name in ("cat", "Cat", "dog")])
        cli("delete --where 'name in (cat, dog)' in -i")
        assert column("name") == [[b"Cat"]]

    def test_a_step_is_judged_by_what_earlier_steps_leave(self):
        upper = ops.Set({"name": ops.Expr("upper(name)")})
        assert tfredit.edit("in", [upper, ops.Delete("name in (CAT, DOG)")], dry_run=True).deleted == 2
        with pytest.raises(tfredit.Error, match='some are "cat"'):
            tfredit.edit("in", [ops.Rename({"name": "kind"}), ops.Delete("kind in (CAT, dog)")], dry_run=True)

    def test_with_only_ids_the_label_map_has_the_spellings(self, refused):
        write("in", [{"image/object/class/label": [1, 2]}])
        Path("map.pbtxt").write_text('item { id: 1 name: "cat" } item { id: 2 name: "dog" }')
        assert 'some are "cat"' in refused("boxes delete --where 'text in (Cat, dog)' --label-map map.pbtxt")

    def test_records_that_the_kernel_skips_are_searched(self, refused):
        write("in", [{"name": f"{number}.jpg"} for number in range(3000)])
        edit = "delete --where 'name in (5.jpg, 2999.JPG)'"
        assert 'some are "2999.jpg"' in refused(edit)
        with open("in", "rb") as records, spawn(edit, stdin=records) as process:
            assert b'some are "2999.jpg"' in process.communicate()[1]

    @pytest.mark.parametrize(
        "operation", [ops.Delete("name in (5.jpg, 2999.jpg)"), ops.Relabel("name", {"5.jpg": "a", "absent": "b"})]
    )
    def test_a_sound_edit_reads_once(self, operation):
        write("in", [{"name": f"{number}.jpg"} for number in range(3000)])
        with mock.patch.object(Spellings, "search_all", autospec=True, side_effect=Spellings.search_all) as search:
            tfredit.edit("in", operation, in_place=True)
        assert search.call_count == 1  # the first records


class TestForgottenAt:
    @pytest.mark.parametrize(
        "edit", ["image=new.jpg", "image=new.jpg --where 'size(image) = 0'", "image=[a.png,b.png]"]
    )
    def test_a_file_name_does_not_replace_content(self, here, refused, edit):
        write("in", [{"image": JPEG}, {"image": b""}])
        assert "image=@" in refused(f"set {edit}")

    def test_also_past_the_first_records(self, here):
        write("in", [{"id": 1}] * 1000 + [{"mask": bytes(9)}])
        with pytest.raises(tfredit.Error, match="mask=@m"):
            tfredit.edit("in", ops.Set({"mask": "m.png"}), in_place=True)

    @pytest.mark.parametrize(
        "edit", ["'image=\"new.jpg\"'", "image=new.jpg --type image=bytes", "image=none", "name=b.jpg", "old=b.jpg"]
    )
    def test_neighbours(self, cli, edit):
        write("in", [{"image": JPEG, "name": "a.jpg", "old": "café.jpg".encode("latin-1")}])
        assert "1 changed" in cli(f"set {edit} in -i").err


class TestConstantLists:
    def test_an_array_is_not_copied_into_every_record(self, here):
        write("in", [{"label": 0}] * 3)
        with pytest.raises(tfredit.Error, match=r"(?s)whole list of 3.*ops.Update.*'label\[:\]'"):
            tfredit.edit("in", ops.Set({"label": np.arange(3)}), in_place=True)

    @pytest.mark.parametrize(
        "edit", ["label[:]=[1,2]", "label=[1,2] --where label=0", "label=[1]", "label=[]", "box=[1,2]", "new=[1,2]"]
    )
    def test_neighbours(self, cli, edit):
        write("in", [{"label": 0, "box": [0]}, {"label": 0, "box": [0, 0]}])
        assert "2 changed" in cli(f"set {edit} in -i").err


class TestMissingFeatures:
    @pytest.fixture(autouse=True)
    def records(self, here):
        write("in", [{"id": 0, "x": 1, "s": "a"}, {"id": 1, "x": 2, "s": "b"}, {"id": 2}])

    @pytest.mark.parametrize(
        ("verb", "test"),
        [
            ("filter", "x != 1"),
            ("filter", "x not in (1, 5)"),
            ("filter", "s !~ ^a"),
            ("filter", "all(x[0] != 1)"),
            ("delete", "not x = 2"),
            ("delete", "not (x = 2 and s = b)"),
        ],
    )
    def test_both_spellings_are_shown_and_work(self, cli, refused, verb, test):
        err = refused(f"{verb} --where 'id >= 0 and {test}'")
        keeping, removing = re.search("write `(.*)` to keep that data, or `(.*)` to remove", err).groups()
        for spelling, ids in ((keeping, [[1], [2]]), (removing, [[1]])):
            cli(f"{verb} --where {shlex.quote(f'id >= 0 and {spelling}')} in -o out --force")
            assert column("id", "out") == ids

    @pytest.mark.parametrize(
        ("edit", "ids"),
        [
            ("delete --where 'x != 1'", [0, 2]),
            ("delete --where 'not has(x)'", [0, 1]),
            ("delete --where 'id = 2 or not x = 1'", [0]),
            ("filter --where 'not x = 1'", [1, 2]),
            ("filter --where 'x = 1'", [0]),
            ("filter --where 'id < 2 and x != 1'", [1]),
            ("filter --where 's = b' --where 'x != 1'", [1]),
            ("set y=1 --where 'not x = 1'", [0, 1, 2]),
        ],
    )
    def test_neighbours(self, cli, edit, ids):
        cli(f"{edit} in -i")
        assert column("id") == [[each] for each in ids]

    def test_reading_is_never_refused(self):
        assert tfredit.count("in", where="not x = 1") == 2

    def test_a_mistyped_name_is_still_called_that(self, refused):
        assert "Did you mean 'id'" in refused("filter --where 'idd != 1'")

    def test_the_condition_of_a_whole_recipe(self):
        with pytest.raises(tfredit.Error, match="only because x is missing"):
            tfredit.edit("in", [ops.Set({"x": 1}), ops.Delete("id > 0")], where="not x = 1", in_place=True)

    @pytest.mark.parametrize("edit", ["filter --where 'crowd != 1'", "delete --where 'not crowd = 0'"])
    def test_objects(self, refused, edit):
        write("in", [{"image/object/area": [1, 2], "image/object/crowd": [0, 1]}, {"image/object/area": [3]}])
        assert "has(crowd)" in refused(f"boxes {edit}")

    @pytest.mark.parametrize("test", ["len(t) < 2", "len(t) != 2", "len(t) * 2 <= id", "2 > len(t * 2)"])
    def test_an_empty_list_has_length_0_and_an_absent_one_has_none(self, cli, test):
        empty = [example(entry("id", integers(0)), entry("t", each)) for each in (integers(), b"")]
        empty.append(example(entry("id", integers(0)), lists=[entry("t", steps())]))
        write("in", [*empty, {"id": 1, "t": [1, 2]}, {"id": 2}])
        cli(f"delete --where '{test}' in -i")
        assert column("id") == [[1], [2]]


class TestFloats:
    @pytest.mark.parametrize(
        ("value", "edit"),
        [
            (1_700_000_001, "t=float"),
            ("1700000001.5", "t=float"),
            ("1700000001.0", "t=float"),
            (struct.pack("<d", 1_700_000_001.5), "t=float --from-raw float64"),
            (struct.pack("<d", 1_700_000_001.5), "t=bytes --from-raw float64 --to-raw float32"),
        ],
    )
    def test_retype_changes_a_whole_part_only_if_lossy(self, cli, refused, value, edit):
        write("in", [{"t": value}])
        assert "--lossy" in refused(f"retype {edit}")
        cli(f"retype {edit} --lossy in -i")
        assert column("t")[0][0] in (1.7e9, struct.pack("<f", 1.7e9))

    @pytest.mark.parametrize(
        "edit", ["set t=1700000001.5", "set t=1700000001", "set u=1700000001.5", "boxes set v=1700000001.5"]
    )
    def test_a_constant_changes_its_whole_part_only_with_a_type(self, cli, refused, edit):
        write("in", [{"t": 0.5, "image/object/v": [0.5]}])
        option = re.search(r"--type \w=float", refused(edit))[0]
        cli(f"{edit} {option} in -i")
        assert [1.7e9] in read("in")[0].values()

    def test_a_fraction_is_rounded_without_ado(self, cli):
        write("in", [{"t": "0.9999999999", "n": 0}])
        cli("retype t=float in -i")
        cli("set big=1e30 near=123456.789 n=1700000001 in -i")
        assert column("t") + column("n") == [[1.0], [1_700_000_001]]

    @pytest.mark.parametrize("kind", ["float", "int64"])
    def test_blank_text_becomes_a_missing_number(self, cli, kind):
        write("in", [{"x": value} for value in ["", " ", *map(str, range(40))]])
        cli(f"retype x={kind} in -i")
        assert column("x") == [None, None, *([number] for number in range(40))]

    def test_a_blank_keeps_the_places_of_other_values(self, cli, refused):
        write("in", [example(lists=[entry("x", steps(texts(b""), texts(b"2")))])])
        cli("retype x=float in -i")
        assert column("x") == [[[], [2.0]]]
        write("in", [{"x": ["", "2"]}])
        assert "others would move" in refused("retype x=float")
        cli("relabel x '\"\"=0' in -i")
        cli("retype x=float in -i")
        assert column("x") == [[0.0, 2.0]]

    @pytest.mark.parametrize("bits", [SIGNALLING_NAN, b"\x01\x02\xc3\xff"])
    @pytest.mark.parametrize("old", [1.0, float("nan")])
    @pytest.mark.parametrize("values", [{"b": "a"}, {"b[-1]": "a[0]"}, {"b[*]": "a"}])
    def test_a_copy_keeps_its_bits(self, here, bits, old, values):
        def records(b):
            return [example(entry("a", floats(bits)), entry("b", floats(b)))]

        write("in", records(old))
        tfredit.edit("in", ops.Set({name: ops.Expr(text) for name, text in values.items()}), in_place=True)
        assert payloads("in") == records(bits)

    def test_a_copy_keeps_its_bits_in_steps_and_in_python(self, here):
        def records(b):
            return [
                example(
                    lists=[entry(name, steps(floats(value, 2))) for name, value in (("a", SIGNALLING_NAN), ("b", b))]
                )
            ]

        for copy in (ops.Set({"b": ops.Expr("a")}), ops.Map(lambda record: {**record, "b": record["a"]})):
            for old in (1, float("nan")):
                tfredit.edit(write("in", records(old)), copy, in_place=True)
                assert payloads("in") == records(SIGNALLING_NAN)


class TestMixedTypes:
    @pytest.mark.parametrize(
        "edit",
        ["retype x=float", "set x=a --type x=bytes", "relabel x 1=a --type x=bytes", "rename s=x --overwrite"],
    )
    def test_an_edit_does_not_mix_types(self, here, refused, edit):
        write("in", [{"x": 1, "s": "a"}, {"x": 2, "s": "b"}])
        assert "tfredit retype x=TYPE" in refused(f"{edit} --where x=1")

    def test_types_that_were_mixed_can_be_edited_and_restored(self, cli):
        before = write("in", [tfredit.Record({"x": value}) for value in (1, "2")]).read_bytes()
        assert "still" in cli("rename x=y in -o out").err
        cli("retype x=int64 in -i --save-patch p")
        cli("patch p --reverse in -i")
        assert Path("in").read_bytes() == before


def test_a_file_that_no_record_can_hold_is_not_read(here, cli):
    write("in", [{"image": b""}])
    with open("large", "wb") as file:
        file.truncate(3 << 30)
    with mock.patch("tfredit.ops.syntax.blocks_of", side_effect=AssertionError):
        assert "under 2 GiB" in cli("set image=@large in -i", code=2).err


@pytest.mark.parametrize(
    "command",
    ["count", "head", "schema", "stats", "view -o page.html", "set x:='name in @list' --dry-run", "delete --dry-run"],
)
def test_every_command_reads_a_list_in_the_encoding_given(cli, command):
    write("in", [{"name": "kočka"}, {"name": "pes"}])
    Path("list").write_bytes("kočka\n".encode("cp1250"))
    assert "--encoding" in cli(f"{command} --where 'name in @list' in", code=2).err
    cli(f"{command} --where 'name in @list' --encoding cp1250 in")


class TestFormulasAsText:
    @pytest.fixture(autouse=True)
    def records(self, here):
        write("in", [{"n": [1], "name": "x", "image/object/bbox/xmin": [0.5]}])

    @pytest.mark.parametrize(
        "edit",
        ["set 'y=pad(n, 2, 0)'", "set 'name=upper(name)'", "set 'n=n + 1'", "set 'y=n[0]'", "boxes set 'y=xmin*2'",
         "set y=n/2", "set y=n-n", "set y=1-n", "set y=n//2+1", "set y=n/image/object/bbox/xmin",
         "boxes set y=xmin/2"],
    )  # fmt: skip
    def test_both_ways_ahead_work(self, cli, refused, edit):
        computed, typed = re.search(r"write (.*)\. For the text, add (.*)\.", refused(edit)).groups()
        cli(f"{edit.split('set')[0]} set {computed} in -o computed")
        cli(f"{edit} {typed} in -o text")
        assert shlex.split(edit)[-1].partition("=")[2].encode() in Path("text").read_bytes()
        assert read("computed") not in (read("text"), read("in"))

    @pytest.mark.parametrize(
        "text", ["n", "1 + 1", "max(a, b)", "n = 1", "name (old)", "name-1", "n/a", "2024-01-02", '"n + 1"']
    )
    def test_other_text_is_stored(self, cli, text):
        cli(["set", f"y={text}", "in", "-i"])
        assert column("y") == [[text.strip('"').encode()]]

    def test_a_hyphen_is_no_minus_in_a_feature_that_holds_text(self, cli):
        cli("set name=n-1 in -i")
        assert column("name") == [[b"n-1"]]

    @pytest.mark.parametrize("name, text", [("y", "pad(n, 4, 0)"), ("n", "n + 1"), ("y", "concat(name, 'a')")])
    def test_python_is_told_about_expr(self, name, text):
        with pytest.raises(tfredit.Error) as caught:
            tfredit.edit("in", ops.Set({name: text}), in_place=True)
        assert f"{{{name!r}: ops.Expr({text!r})}}" in caught.value.hint and "types=" in caught.value.hint
        tfredit.edit("in", ops.Set({name: text}, types={name: "bytes"}), in_place=True)
        assert column(name) == [[text.encode()]]


def test_a_function_that_mixes_the_types_of_a_new_feature_gets_a_hint_that_works(here):
    write("in", [{"id": 0}, {"id": 1}])

    def add(record):
        record["n"] = record["id"][0] or 0.5
        return record

    with pytest.raises(tfredit.Error, match=r"types=\{'n': 'float'\}"):
        tfredit.edit("in", ops.Map(add), in_place=True)
    tfredit.edit("in", ops.Map(add, types={"n": "float"}), in_place=True)
    assert column("n") == [[0.5], [1.0]]
