import shutil
from pathlib import Path

import pytest

import tfredit
from tests.engine.test_paths import columns_from
from tests.support import FIXTURES, entry, example, floats, integers, payloads, read, snapshot, steps, write
from tfredit import ops
from tfredit.documents.label_map import LabelMap, read_label_map
from tfredit.records.items.boxes import OBJECT_PREFIX

IDS = {"cat": 1, "dog": 2, "bird": 3, "fish": 4}
MAPS = "--label-map m.pbtxt --save-label-map new.pbtxt"
IN_PLACE = "a.tfrecord -i"


def scene(*classes, **more):
    count = len(classes)
    lists = {
        "bbox/xmin": [number / 8 for number in range(count)],
        "bbox/ymin": [0.25] * count,
        "bbox/xmax": [0.75] * count,
        "bbox/ymax": [0.5] * count,
        "class/text": list(classes),
        "class/label": [IDS.get(name, 9) for name in classes],
    } | {name.replace("__", "/"): values for name, values in more.items()}
    return {"image/width": 8} | {OBJECT_PREFIX + name: values for name, values in lists.items() if values is not None}


@pytest.fixture(autouse=True)
def a(here):
    Path("m.pbtxt").write_text(LabelMap([]).renumbered(IDS).to_text())
    return write("a.tfrecord", [scene("cat", "dog", "bird"), scene("dog"), scene("fish", "cat"), {"image/width": 8}])


def lists(name):
    return [record.get(OBJECT_PREFIX + name) for record in read("a.tfrecord")][:3]


def classes():
    pairs = zip(lists("class/text"), lists("class/label"), strict=True)
    return " ".join(f"{text.decode()}{number}" for both in pairs for text, number in zip(*both, strict=True))


def saved():
    return read_label_map("new.pbtxt").ids


def test_delete_and_filter(cli):
    assert "no object is left in 1 record" in cli(f"boxes delete --where text=dog {IN_PLACE} --expect 2").err
    assert classes() == "cat1 bird3 fish4 cat1"
    assert lists("bbox/xmin") == [[0, 0.25], [], [0, 0.125]]
    cli(f"boxes filter --where '(xmax - xmin) * image/width < 6 and index() < 2' {IN_PLACE}")
    assert classes() == "bird3"


def test_lists_with_several_values_for_each_object(cli):
    more = {"keypoint__x": [1.0, 2, 3, 4], "mask": [b"p", b"q"], "densepose__num": [1, 2], "densepose__u": [1.0, 2, 3]}
    write("a.tfrecord", [scene("cat", "dog", area=[], **more)])
    cli(f"boxes delete --where 'keypoint/x = 2' {IN_PLACE}")
    found = [lists(name)[0] for name in ("keypoint/x", "mask", "densepose/num", "densepose/u", "area")]
    assert found == [[3, 4], [b"q"], [2], [2, 3], []]


@pytest.mark.parametrize(
    "more", [{"area": [1.0]}, {"odd": [1, 2, 3, 4]}, {"keypoint/x": [1.0] * 3}, {"keypoint/text": list("abca")}]
)
def test_a_list_that_cannot_be_aligned_is_named(cli, more):
    write("a.tfrecord", [scene("cat", "dog", **more)])
    assert f"{OBJECT_PREFIX}{next(iter(more))} has" in cli(f"boxes delete --where label=1 {IN_PLACE}", 2).err


def test_float_bits_survive():
    def record(*values):
        return example(entry(f"{OBJECT_PREFIX}bbox/xmin", floats(*values)))

    signalling, negative_zero = b"\x01\x00\xa0\x7f", b"\0\0\0\x80"
    write("a.tfrecord", [record(0.5, signalling, negative_zero, 1.5, 0.25)])
    plan = [ops.BoxesDelete("xmin = 0.5"), ops.BoxesClip(), ops.BoxesSet({"xmin": 0.75}, where="xmin = 0.25")]
    tfredit.edit("a.tfrecord", plan, in_place=True)
    assert payloads("a.tfrecord") == [record(signalling, negative_zero, 1.0, 0.75)]


def test_each_step_of_a_sequence_has_its_own_objects(cli):
    def record(*frames):
        return example(lists=[entry(f"region/{name}", steps(*(integers(*each) for each in frames))) for name in "ab"])

    write("a.tfrecord", [record([1, 2], [2], [3, 2, 4])])
    cli(f"boxes delete --prefix region --where a=2 {IN_PLACE}")
    assert payloads("a.tfrecord") == [record([1], [], [3, 4])]


def test_the_packed_boxes_of_tfds(cli):
    write("a.tfrecord", [{"objects/bbox": [0.0, 0, 1, 1, -0.5, 0, 0.5, 1.5], "objects/label": [1, 2]}])
    cli(f"boxes delete --prefix objects/ --where label=1 {IN_PLACE}")
    cli(f"boxes clip --prefix objects/ {IN_PLACE}")
    assert read("a.tfrecord") == [{"objects/bbox": [0, 0, 0.5, 1], "objects/label": [2]}]


@pytest.mark.parametrize(
    ("command", "expected", "ids"),
    [
        ("relabel dog=cat", "cat1 cat1 bird3 cat1 fish4 cat1", {"cat": 1, "bird": 3, "fish": 4}),
        ("relabel 2=1 --compact", "cat1 cat1 bird2 cat1 fish3 cat1", {"cat": 1, "bird": 2, "fish": 3}),
        ("relabel cat=pet dog=pet", "pet1 pet1 bird3 pet1 fish4 pet1", {"pet": 1, "bird": 3, "fish": 4}),
        ("relabel cat=dog dog=cat", "dog2 cat1 bird3 cat1 fish4 dog2", IDS),
        ("relabel cat=lion --where 'xmin > 0'", "cat1 dog2 bird3 dog2 fish4 lion5", IDS | {"lion": 5}),
        ("delete --where label=1 --compact", "dog1 bird2 dog1 fish3", {"dog": 1, "bird": 2, "fish": 3}),
        ("delete --where 'text=cat and xmin = 0' --compact", "dog2 bird3 dog2 fish4 cat1", IDS),
        ("filter --where 'text in (dog, fish)' --compact", "dog1 dog1 fish2", {"dog": 1, "fish": 2}),
        ("set label=4 --where text=dog", "cat1 fish4 bird3 fish4 fish4 cat1", IDS),
        ("set text=eel --where text=fish", "cat1 dog2 bird3 dog2 eel5 cat1", IDS | {"eel": 5}),
        ("clip", "cat1 dog2 bird3 dog2 fish4 cat1", IDS),
    ],
)
def test_text_id_and_map_stay_in_step(cli, command, expected, ids):
    cli(f"boxes {command} {MAPS} {IN_PLACE}")
    assert (classes(), saved()) == (expected, ids)


def test_every_split_gets_the_same_ids(cli):
    write("b.tfrecord", [scene("dog", "fish", class__text=None)])
    for name in "ab":
        cli(f"boxes delete --where text=dog --compact {MAPS} {name}.tfrecord -i")
    assert read("b.tfrecord")[0][f"{OBJECT_PREFIX}class/label"] == [saved()["fish"]] == [3]


def test_the_saved_map_takes_the_place_of_the_copied_one(cli):
    Path("data").mkdir()
    for name in ("a.tfrecord", "m.pbtxt"):
        shutil.copy(name, "data")
    for _ in range(2):
        cli("boxes relabel cat=pet data -o out --force --label-map data/m.pbtxt --save-label-map out/m.pbtxt")
        assert "pet" in read_label_map("out/m.pbtxt").ids


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("relabel dog=cat", 2, 'the class "cat" would have the ids 1 and 2'),
        ("relabel 2=1", 2, "--label-map"),
        ("relabel 1=2 2=1", 2, '"cat" with the id 1 would become "cat" with the id 2'),
        ("relabel cat=dog dog=cat", 2, "would see different edits"),
        ("set label:='label + 1'", 2, "boxes relabel --label-map FILE"),
        ("set label=1 --where text=dog", 2, "out of step"),
        ("relabel cat=1 --label-map m.pbtxt cat=2", 2, "two new classes"),
        ("relabel dog=caat --label-map m.pbtxt", 2, "Did you mean 'cat'?"),
        ("relabel dog=9 --label-map m.pbtxt", 2, "the id 9 is not in the label map"),
        ("relabel", 2, "nothing to do"),
        (f"relabel cow=cat {MAPS}", 1, "no record has an object of the class cow"),
        (f"delete --where text=dog {MAPS} --expect 1", 1, "2 records matched"),
        ("delete --where text=dog --label-map m.pbtxt --compact", 2, "--save-label-map"),
        ("delete --where text=dog --compact --save-label-map new.pbtxt", 2, "--label-map"),
        ("delete --where text=dog --label-map m.pbtxt --save-label-map m.pbtxt", 2, "--force"),
        ("delete --where text=dog --label-map m.pbtxt --save-label-map a.tfrecord --force", 2, "also an input"),
        (f"delete --where text=dog {MAPS} --dry-run", 0, "nothing was written"),
        ("delete", 2, "needs a condition"),
        ("delete --where 'xmn > 0'", 2, "no record has a feature 'xmn'"),
        ("filter --where text=cow", 1, "no record matches"),
        ("clip --prefix objects", 2, "no record has a feature 'objects/*'"),
        ("set difficult=1 --where text=dog", 2, "boxes set difficult=VALUE"),
        ("set image/width=1", 2, "about the whole record"),
        ("set xmin=wide", 2, "does not fit float"),
    ],
)
def test_slips_change_nothing(cli, command, code, message):
    before = snapshot()
    assert message in cli(f"boxes {command} {IN_PLACE}", code).err
    assert snapshot() == before


def test_without_a_map_a_renaming_warns(cli):
    err = cli(f"boxes relabel cat=kitten cow=calf {IN_PLACE}").err
    assert "the class text changed but the id did not" in err and 'no object has the class "cow"' in err
    assert classes().startswith("kitten1 dog2")


def test_without_a_map_ids_change_where_no_text_overrides_them_or_to_agree_with_it(cli):
    write("a.tfrecord", [scene("cat", "dog", class__text=None) | {"image/class/label": [2]}])
    cli(f"boxes relabel 1=2 2=1 {IN_PLACE}")
    assert (lists("class/label"), read("a.tfrecord")[0]["image/class/label"]) == ([[2, 1]], [1])
    write("a.tfrecord", [scene("cat", "cat", "dog", class__label=[1, 2, 2])])
    cli(f"boxes set label=1 --where text=cat {IN_PLACE}")
    assert classes() == "cat1 cat1 dog2"


def test_classes_that_disagree_with_the_map(cli):
    write("a.tfrecord", [scene("cat", "cow", "dog", class__label=[2, 9, 2])])
    assert '"cow" is not in the label map' in cli(f"boxes delete --where text=dog --compact {MAPS} {IN_PLACE}", 2).err
    err = cli(f"boxes relabel --label-map m.pbtxt {IN_PLACE}").err
    assert "now follows the class text" in err and '"cow" is not in the label map' in err
    assert classes() == "cat1 cow9 dog2"


def test_set_computes_all_at_once_and_adds_lists(cli):
    cli(f"boxes set xmin:=xmax xmax:=xmin --where text=dog {IN_PLACE}")
    assert (lists("bbox/xmin")[0], lists("bbox/xmax")[0]) == ([0, 0.75, 0.25], [0.75, 0.125, 0.75])
    cli(f"boxes set difficult:='xmin > xmax' weight=1 --type weight=float {IN_PLACE}")
    assert repr((lists("difficult")[0], lists("weight")[1])) == "([0, 1, 0], [1.0])"


def test_an_ending_must_be_unique(cli):
    write("a.tfrecord", [scene("cat", keypoint__text=["nose"])])
    assert "such as class/text" in cli(f"boxes delete --where text=cat {IN_PLACE}", 2).err


def test_clip_reports_flat_boxes_and_refuses_pixels(cli):
    write("a.tfrecord", [scene("cat", "dog", bbox__xmin=[-0.1, 1.1], bbox__xmax=[1.01, 1.2])])
    assert "a box has no area" in cli(f"boxes clip {IN_PLACE}").err
    assert (lists("bbox/xmin"), lists("bbox/xmax")) == ([[0, 1]], [[1, 1]])
    write("a.tfrecord", [scene("cat", bbox__xmax=[200.0], bbox__ymax=[100.0])])
    assert "not fractions" in cli(f"boxes clip {IN_PLACE}", 2).err


def test_a_function_sees_one_object_at_a_time():
    operation = ops.BoxesFilter(lambda record: record.text(f"{OBJECT_PREFIX}class/text") == "cat")
    tfredit.edit("a.tfrecord", operation, in_place=True)
    assert classes() == "cat1 cat1"


def test_the_map_passes_through_a_recipe(cli):
    Path("r.yaml").write_text(
        "steps:\n- boxes relabel: {cat: pet, dog: pet}\n  label_map: m.pbtxt\n- boxes clip:\n- boxes set: {ymin: 0}\n"
        "- boxes delete: text=bird\n  compact: true\n  save_label_map: new.pbtxt\n"
    )
    assert "must see every record" in cli(f"apply r.yaml --where 'index() = 0' {IN_PLACE}", 2).err
    cli(f"apply r.yaml {IN_PLACE} -j 2")
    assert (classes(), saved()) == ("pet1 pet1 pet1 fish2 pet1", {"pet": 1, "fish": 2})


def test_in_the_chess_set_two_classes_are_merged_and_one_removed(corpus, cli, tf):
    source, old_map = (corpus / "roboflow-chess" / name for name in ("pieces.tfrecord", "pieces_label_map.pbtxt"))
    merge = "black-bishop=bishop white-bishop=bishop"
    cli(f"boxes relabel {merge} --label-map {old_map} --save-label-map merged.pbtxt {source} -o b.tfrecord")
    cli("boxes delete -w text=black-pawn --label-map merged.pbtxt --compact --save-label-map new.pbtxt b.tfrecord -i")
    ids = saved()
    assert list(ids.values()) == list(range(1, 11)) and not {"black-pawn", "white-bishop"} & set(ids)

    def objects(path):
        kinds = {"class/text": tf.string, "class/label": tf.int64}
        kinds |= {f"bbox/{edge}": tf.float32 for edge in ("xmin", "ymin", "xmax", "ymax")}
        spec = {OBJECT_PREFIX + name: tf.io.VarLenFeature(kind) for name, kind in kinds.items()}
        for raw in tf.data.TFRecordDataset(str(path)):
            parsed = tf.io.parse_single_example(raw, spec)
            yield list(zip(*(parsed[name].values.numpy().tolist() for name in spec), strict=True))

    def expected(image):
        named = [(b"bishop" if b"bishop" in text else text, box) for text, _, *box in image if text != b"black-pawn"]
        return [(text, ids[text.decode()], *box) for text, box in named]

    before, after = list(objects(source)), list(objects("b.tfrecord"))
    assert after == list(map(expected, before)) != before


def test_a_class_in_another_case_is_suggested(cli):
    line = ["boxes", "delete", "--where", "text=Circle", FIXTURES / "scenes.tfrecord", "--dry-run"]
    assert 'Did you mean image/object/class/text="circle"?' in cli(line, code=1).err


COCO = "".join(
    f'item {{ name: "/m/{name[0]}" id: {number} display_name: "{name}" }}\n'
    for name, number in {"person": 1, "cat": 17, "dog": 18}.items()
)


def coco_scene(*names):
    whole = {"class/label": [1, 17], "class/text": ["person", "cat"], "class/confidence": [0.5, 1.0]}
    whole |= {"neg_category_ids": [18], "not_exhaustive_category_ids": [1, 17, 18]}
    return scene(*names, class__label=[1, 17, 18]) | {f"image/{name}": values for name, values in whole.items()}


@pytest.mark.parametrize("names", [("person", "cat", "dog"), ("/m/p", "/m/c", "/m/d")])
@pytest.mark.parametrize(
    "command", ["delete -w text=person", "delete -w text=/m/p", "delete -w label=1", "filter -w 'text in (cat, /m/d)'"]
)
def test_a_class_goes_by_its_name_and_its_display_name(cli, names, command):
    Path("m.pbtxt").write_text(COCO)
    write("a.tfrecord", [coco_scene(*names)])
    cli("verify --boxes --label-map m.pbtxt a.tfrecord")
    assert "warning" not in cli(f"boxes {command} --compact {MAPS} {IN_PLACE}").err
    assert (classes(), saved()) == (f"{names[1]}1 {names[2]}2", {"/m/c": 1, "cat": 1, "/m/d": 2, "dog": 2})


@pytest.mark.parametrize(
    ("command", "labels", "texts", "absent", "not_exhaustive"),
    [
        (f"delete -w text=person --compact {MAPS}", [1], "cat", [2], [1, 2]),
        ("delete -w text=person --label-map m.pbtxt", [1, 17], "person cat", [18], [1, 17, 18]),
        (f"relabel cat=dog dog=cat {MAPS}", [1, 18], "person dog", [17], [1, 18, 17]),
        (f"relabel cat=pet dog=pet --compact {MAPS}", [1, 2], "person pet", [], [1, 2]),
        (f"relabel cat=dog -w 'xmin > 0' {MAPS}", [1, 17], "person cat", [18], [1, 17, 18]),
        ("relabel cat=lion", [1, 17], "person lion", [18], [1, 17, 18]),
    ],
)
def test_the_classes_of_the_whole_image_follow(cli, command, labels, texts, absent, not_exhaustive):
    Path("m.pbtxt").write_text(COCO)
    write("a.tfrecord", [coco_scene("person", "cat", "dog")])
    cli(f"boxes {command} {IN_PLACE}")
    found = {name.removeprefix("image/"): values for name, values in read("a.tfrecord")[0].items()}
    assert (found["class/label"], b" ".join(found["class/text"]).decode()) == (labels, texts)
    assert found["class/confidence"] == [0.5, 1.0][-len(labels) :]
    assert (found["neg_category_ids"], found["not_exhaustive_category_ids"]) == (absent, not_exhaustive)


@pytest.mark.parametrize(("first", "ids"), [("cat", {"cat": 1, "dog": 2}), ("background", {"background": 0, "dog": 1})])
def test_compact_numbers_real_classes_from_1(cli, first, ids):
    Path("m.pbtxt").write_text(f"item {{ id: 0 name: '{first}' }} item {{ id: 1 name: 'dog' }}")
    write("a.tfrecord", [scene(first, "dog", class__label=[0, 1])])
    cli(f"boxes relabel --compact {MAPS} {IN_PLACE}")
    assert (saved(), lists("class/label")[0]) == (ids, list(ids.values()))


@pytest.mark.parametrize("maps", ["", "--label-map m.pbtxt"])
def test_set_replaces_lists_that_are_not_aligned(cli, maps):
    write("a.tfrecord", [scene("cat", "cat", "cat", class__label=[1], class__text=["cat"])])
    for partly in ("label=2", "label=2 text=dog --where 'xmin > 0'", "label:=label text=dog"):
        assert "has 1 value for 3 objects" in cli(f"boxes set {partly} {maps} {IN_PLACE}", 2).err
    cli(f"boxes set label=2 text=dog {maps} {IN_PLACE}")
    assert classes() == "dog2 dog2 dog2"


@pytest.mark.parametrize(
    ("command", "ids"),
    [
        ("boxes delete -w text=dog --compact --label-map data/m.pbtxt --save-label-map new.pbtxt", "cat1 bird2 fish3"),
        ("boxes relabel cat=pet --label-map m.pbtxt --save-label-map new.pbtxt", "pet1 dog2 bird3 fish4"),
        ("boxes relabel cat=pet", "pet1 dog2 bird3 fish4"),
        ("boxes set text=pet --where text=cat", "pet1 dog2 bird3 fish4"),
        ("boxes set text=pet label=7 --where text=cat", "cat1 dog2 bird3 fish4 pet7"),
        (f"relabel {OBJECT_PREFIX}class/text cat=pet", "pet1 dog2 bird3 fish4"),
        (f"relabel {OBJECT_PREFIX}class/text cat=pet --where 'index() < 3'", "pet1 dog2 bird3 fish4"),
        (f"relabel {OBJECT_PREFIX}class/text cat=dog --where 'index() = 0'", "cat1 dog2 bird3 fish4"),
        (f"relabel {OBJECT_PREFIX}class/text cat=pet --where 'index() = 0'", None),
        (f"set {OBJECT_PREFIX}class/text[1]=pet {OBJECT_PREFIX}class/label[1]=7 --where 'index() = 2'", None),
        (f"relabel {OBJECT_PREFIX}class/label 3=1", "cat1 dog2 bird3 fish4"),
        (f"relabel {OBJECT_PREFIX}class/label --offset 1 --class-names follow", "cat2 dog3 bird4 fish5"),
        (f"relabel {OBJECT_PREFIX}class/label 1=2 2=1 --class-names keep", "cat1 dog2 bird3 fish4"),
        (f"relabel {OBJECT_PREFIX}class/label --offset 1", None),
        ("boxes delete -w text=dog", "cat1 dog2 bird3 fish4"),
        ("boxes set text=cat label=1", "cat1 dog2 bird3 fish4"),
        (f"set {OBJECT_PREFIX}class/label=1 --where 'index() = 1'", "cat1 dog2 bird3 fish4"),
    ],
)
def test_a_folder_has_no_map_that_is_untrue(cli, command, ids):
    Path("data").mkdir()
    for name in ("a.tfrecord", "m.pbtxt"):
        shutil.copy(name, "data")
    Path("data/graph.pbtxt").write_text("node { }")
    before = snapshot()
    if not ids:
        assert "--class-names" in cli(f"{command} data -o out", 2).err + cli(f"{command} data -i", 2).err
        assert snapshot() == before
        return
    cli(f"{command} data -o out")
    assert Path("out/graph.pbtxt").exists()
    assert " ".join(f"{name}{at}" for name, at in read_label_map("out/m.pbtxt").ids.items()) == ids
    cli(f"{command} data -i")
    assert read_label_map("data/m.pbtxt").ids == (IDS if "--save" in command else read_label_map("out/m.pbtxt").ids)


@pytest.mark.parametrize(
    "edit", [f"relabel {OBJECT_PREFIX}class/text cat=pet", f"set {OBJECT_PREFIX}class/text=pet", "boxes set text=pet"]
)
def test_a_new_text_in_some_records_joins_the_map(cli, edit):
    write("data/a.tfrecord", [scene("cat", class__label=None, area=[area]) for area in (1.0, 2.0)])
    shutil.copy("m.pbtxt", "data")
    cli(f"{edit} --where '{OBJECT_PREFIX}area = 1' data -i")
    assert read_label_map("data/m.pbtxt").ids == IDS | {"pet": 5}


def test_a_map_follows_ids_alone_but_not_a_function(cli):
    write("data/a.tfrecord", [scene("cat", "dog", class__text=None)])
    shutil.copy("m.pbtxt", "data")
    cli("boxes relabel 1=2 2=1 data -i", 2)
    cli("boxes relabel 1=2 2=1 data -i --class-names follow")
    assert read_label_map("data/m.pbtxt").ids == IDS | {"cat": 2, "dog": 1}

    def shift(record):
        record[f"{OBJECT_PREFIX}class/label"] = [8, 9]
        return record

    with pytest.raises(tfredit.Error, match="cannot follow"):
        tfredit.edit("data", ops.Map(shift), output="out")
    tfredit.edit("data", ops.Map(shift), output="out", sidecars=False)
    assert [path.name for path in Path("out").iterdir()] == ["a.tfrecord"]


def test_a_function_of_batches_that_changes_ids_is_refused_beside_a_map():
    Path("data").mkdir()
    shutil.copy("m.pbtxt", "data")
    write("data/a.tfrecord", [{"label": 1}, {"label": 2}])
    with pytest.raises(tfredit.Error, match="cannot follow"):
        tfredit.edit("data", ops.MapBatches(lambda batch: {"label": batch["label"] + 1}), output="out")


def test_a_formula_does_not_renumber_objects_and_leave_the_classes_of_the_image(cli):
    write("a.tfrecord", [scene("cat", "dog", class__text=None) | {"image/class/label": [1, 2]}])
    assert "image/class/label would keep" in cli(f"boxes set 'class/label:=class/label + 1' {IN_PLACE}", 2).err
    cli(f"boxes set class/label=1 {IN_PLACE}")


def test_a_patch_undoes_what_became_of_a_folders_map(cli):
    write("data/a.tfrecord", [scene("cat", "dog")])
    shutil.copy("m.pbtxt", "data/label_map.pbtxt")
    cli("boxes relabel cat=pet data -i --save-patch p.patch")
    assert "pet" in read_label_map("data/label_map.pbtxt").ids
    cli("patch p.patch --reverse data -i")
    assert Path("data/label_map.pbtxt").read_text() == Path("m.pbtxt").read_text()


OBJECTS, IMAGE = "image/object/class/label", "image/class/label"
IMAGE_LISTS = ("object/class/label", "class/label", "neg_category_ids", "not_exhaustive_category_ids")


@pytest.mark.parametrize("groups", [0, 256], ids=["columns", "drafts"])
@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ("--offset 1", [[2, 18], [2, 18], [19], [18]]),
        ("--offset 1 --where image/width=8", [[2, 18], [2, 18], [19], [18]]),
        ("17=18 18=17", [[1, 18], [1, 18], [17], [18]]),
        ("17=2 18=3", [[1, 2], [1, 2], [3], [2]]),
        ("17=18", [[1, 18], [1, 18], [], [18]]),
        ("18=17 17=17", [[1, 17], [1, 17], [], [17]]),
        ("17=18 --where image/width=8", [[1, 18], [1, 17], [18], [17]]),
    ],
)
def test_the_classes_of_the_image_follow_a_plain_relabel(cli, arguments, ids, groups):
    write("a.tfrecord", [numbered_scene()])
    with columns_from(groups):
        cli(f"relabel image/object/class/label {arguments} {IN_PLACE}")
    assert [read("a.tfrecord")[0][f"image/{name}"] for name in IMAGE_LISTS] == ids


def numbered_scene():
    return {f"image/{name}": ids for name, ids in zip(IMAGE_LISTS, [[1, 17], [1, 17], [18], [17]], strict=True)} | {
        "image/width": 8
    }


@pytest.mark.parametrize("names", [["image/*class/label"], ["image/object/class/label", "image/class/label"]])
def test_classes_of_the_image_that_are_named_move_once(names):
    write("a.tfrecord", [numbered_scene()])
    tfredit.edit("a.tfrecord", [ops.Relabel(name, offset=1) for name in names], in_place=True)
    assert [read("a.tfrecord")[0][f"image/{name}"] for name in IMAGE_LISTS] == [[2, 18], [2, 18], [19], [18]]


def test_the_texts_of_the_image_follow_a_plain_relabel(cli):
    write("a.tfrecord", [coco_scene("person", "cat", "dog")])
    assert "image/class/text followed" in cli(f"relabel image/object/class/text cat=lion {IN_PLACE}").err
    assert read("a.tfrecord")[0]["image/class/text"] == [b"person", b"lion"]


@pytest.mark.parametrize("command", ["relabel image/object/class/label", "boxes relabel"])
def test_a_merged_class_is_not_called_absent_for_one_of_its_parts(cli, command):
    write("a.tfrecord", [numbered_scene(), numbered_scene() | {"image/object/class/label": [18]}])
    assert "Add the pair 17=17" in cli(f"{command} 18=17 {IN_PLACE}", 2).err
    cli(f"{command} 18=17 17=17 {IN_PLACE}")
    assert read("a.tfrecord")[0]["image/neg_category_ids"] == []


def test_a_plain_formula_renumbers_all_lists_of_ids_or_none(cli):
    write("a.tfrecord", [numbered_scene()])
    edits = [f"'image/{name}:=image/{name} + 1'" for name in IMAGE_LISTS]
    assert "image/class/label would keep" in cli(f"set {edits[0]} {IN_PLACE}", 2).err
    assert "image/class/label would keep" in cli(f"set {edits[0]} --where image/width=8 {IN_PLACE}", 2).err
    with pytest.raises(tfredit.Error, match="would keep"):
        tfredit.edit("a.tfrecord", ops.Set({OBJECTS: ops.Expr(f"{OBJECTS} + 1")}, where="image/width=8"), dry_run=True)
    cli(f"set {' '.join(edits)} {IN_PLACE}")


@pytest.mark.parametrize("shift", [ops.Set({IMAGE: ops.Expr(f"{IMAGE} + 1")}), ops.Relabel(IMAGE, offset=1)])
def test_a_list_that_the_edit_shifts_itself_does_not_follow_too(here, shift):
    write("a.tfrecord", [{OBJECTS: [1, 2], IMAGE: [2]}])
    tfredit.edit("a.tfrecord", [ops.Relabel(OBJECTS, offset=1), shift], in_place=True)
    assert read("a.tfrecord") == [{OBJECTS: [2, 3], IMAGE: [3]}]


def test_a_list_that_the_edit_only_shortens_follows(here):
    write("a.tfrecord", [{OBJECTS: [1, 2], IMAGE: [1, 2]}])
    plan = [ops.Relabel(OBJECTS, offset=10), ops.Set({IMAGE: ops.Expr(f"{IMAGE}[:1]")})]
    tfredit.edit("a.tfrecord", plan, in_place=True)
    assert read("a.tfrecord") == [{OBJECTS: [11, 12], IMAGE: [11]}]


@pytest.mark.parametrize(
    ("step", "cause"),
    [(ops.Relabel(IMAGE, {2: 1}, where="index() = 0"), "two edits"), (ops.Relabel(IMAGE, offset=5), "not alike")],
)
def test_the_image_cannot_go_another_way_than_its_objects(here, step, cause):
    folder_with_map({OBJECTS: [1, 2], IMAGE: [2]})
    with pytest.raises(tfredit.Error, match=cause):
        tfredit.edit("data", [ops.Relabel(OBJECTS, offset=1), step], in_place=True, class_names="follow")


def test_a_folders_map_moves_once_for_the_objects_and_the_image(cli):
    write("data/a.tfrecord", [{"image/object/class/label": [1, 2], "image/class/label": [2]}])
    shutil.copy("m.pbtxt", "data")
    cli("relabel image/object/class/label --offset 1 --class-names follow data -i")
    assert read_label_map("data/m.pbtxt").ids == {name: number + 1 for name, number in IDS.items()}


def test_a_folders_map_moves_once_for_features_that_share_it(cli):
    write("data/a.tfrecord", [{"label": [1], "next/label": [2]}])
    shutil.copy("m.pbtxt", "data")
    Path("r.yaml").write_text("- relabel: {feature: label, offset: 1}\n- relabel: {feature: next/label, offset: 2}\n")
    assert "different ways" in cli("apply r.yaml --class-names follow data -i", 2).err
    Path("r.yaml").write_text(Path("r.yaml").read_text().replace("2", "1"))
    cli("apply r.yaml --class-names follow data -i")
    assert read_label_map("data/m.pbtxt").ids == {name: number + 1 for name, number in IDS.items()}


def folder_with_map(*records):
    write("data/a.tfrecord", records)
    shutil.copy("m.pbtxt", "data")


@pytest.mark.parametrize(
    ("record", "edit"),
    [
        (scene("cat") | {"scene/label": "cat"}, "set scene/label=indoor"),
        (scene("cat") | {"label": 1}, "relabel label --offset 1"),
        ({"label": "spam"}, "set label=ham"),
        ({"label": 1}, "set label=-1"),
        ({"label": 1}, "relabel label 1=-1"),
    ],
)
def test_a_map_stays_for_other_labels_and_for_hidden_ones(cli, record, edit):
    folder_with_map(record)
    cli(f"{edit} data -i")
    assert read_label_map("data/m.pbtxt").ids == IDS


@pytest.mark.parametrize(
    "edit",
    [
        "set image/class/text=indoor",
        "relabel image/class/label --offset 1 --class-names follow",
        "boxes set 'text:=upper(text)'",
        "boxes relabel cat=lion --where 'image/width > 0'",
    ],
)
def test_a_map_leaves_neither_the_objects_nor_the_image_behind(cli, edit):
    folder_with_map(scene("cat", "dog") | {"image/class/text": "cat", "image/class/label": 1})
    assert "both use this map" in cli(f"{edit} data -i", 2).err
    cli("relabel image/object/class/text cat=lion data -i")
    assert read_label_map("data/m.pbtxt").names[1] == "lion"


def test_a_map_follows_formulas_in_one_set(cli):
    folder_with_map({"image/object/class/label": [1, 2], "image/class/label": [2]})
    edits = " ".join(f"'{name}:={name} + 1'" for name in ("image/object/class/label", "image/class/label"))
    cli(f"set {edits} --class-names follow data -i")
    assert read_label_map("data/m.pbtxt").ids == {name: number + 1 for name, number in IDS.items()}


@pytest.mark.parametrize("old", [{"image/object/class/text": ["cat"]}, {}])
def test_a_map_gets_the_new_texts_of_a_list_that_grows(cli, old):
    folder_with_map({"n": 0} | old, {"n": 1, "image/object/class/text": ["dog"]})
    cli("set 'image/object/class/text=[cat,fox]' --where n=0 data -i")
    assert read_label_map("data/m.pbtxt").ids == IDS | {"fox": 5}
