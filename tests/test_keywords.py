"""In Python an error names keywords, and in the terminal flags."""

import pickle

import pytest

import tfredit
from tests.support import pets, write
from tfredit import ops
from tfredit.damage.verify.report import Fault
from tfredit.keywords import names_keywords, with_keywords


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Add --force to replace it.", "Add force=True to replace it."),
        ("Keep -o OUT, or -i.", "Keep output=OUT, or in_place=True."),
        ("Give -o a folder, or add --no-sidecars.", "Give output= a folder, or add sidecars=False."),
        ("Add --format png or --format raw.", "Add format='png' or format='raw'."),
        ("Leave out --names; --columns renames.", "Leave out names=; columns= renames."),
        ("Add --type x=float to round it.", "Add types={'x': 'float'} to round it."),
        ("As in --as e=float32[4,6].", "As in as_={'e': 'float32[4,6]'}."),
        ("As in --columns a=x,b=y.", "As in columns={'a': 'x', 'b': 'y'}."),
        ("Name them with --names a,b.", "Name them with names=['a', 'b']."),
        ("Add --save-label-map FILE.", "Add save_label_map=FILE."),
        ("Use --where 'x = \"--force\"', with --lossy.", "Use where='x = \"--force\"', with lossy=True."),
        (
            "The feature's type needs --lossy, as a list's does.",
            "The feature's type needs lossy=True, as a list's does.",
        ),
        ("It applies only to --format coco.", "It applies only to format='coco'."),
        ("It is not as --as describes it.", "It is not as as_= describes it."),
        ("Read it with --proto FILE --message NAME.", "Read it with tfredit.messages(inputs, NAME, proto=FILE)."),
        ("Run `tfredit repair A -o B`, or add --force.", "Run `tfredit repair A -o B`, or add force=True."),
    ],
)
def test_flags_become_keywords(flags, keywords):
    assert with_keywords(flags) == with_keywords(keywords) == keywords


@pytest.mark.parametrize(
    "text",
    [
        "For example: tfredit split train=0.8 val=0.2 data.tfrecord -o splits/",
        "Did you mean ' --force' or b'a -o b'?",
        "Remove a--force, x/--force, -o.txt and --forced.",
    ],
)
def test_commands_and_other_text_stay(text):
    assert with_keywords(text) == text


def write_over():
    with tfredit.Writer("b"):
        pass


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: tfredit.edit("a", ops.Set({"label": 1}), output="b"), "Add force=True to replace it."),
        (lambda: tfredit.edit("a", ops.Rename({"label": "score"}), dry_run=True), "Add overwrite=True"),
        (lambda: tfredit.reshard("a", "c/", shards=2, size=9), "shards= and size= cannot go together"),
        (lambda: ops.Resize("image"), "or max_side=N."),
        (lambda: list(tfredit.read("a", as_={"lable": "int64"})), "as_= names 'lable'"),
        (lambda: list(tfredit.Dataset("a", columns="lable")), "columns= names 'lable'"),
        (lambda: list(tfredit.Dataset("a", columns="lable").batches()), "columns= names 'lable'"),
        (lambda: tfredit.Dataset("a", columns="lable").schema, "columns= names 'lable'"),
        (write_over, "Add force=True to replace it."),
    ],
)
def test_every_way_out_of_the_api(here, call, said):
    write("a", pets()), write("b", pets())
    with pytest.raises(tfredit.Error) as raised:
        call()
    assert said in str(raised.value) and said in str(pickle.loads(pickle.dumps(raised.value)))
    assert "--" not in str(raised.value) + repr(raised.value)


def test_warnings_name_keywords(cli):
    write("a", [{"label": 1}])
    assert tfredit.verify("a", images=True).warnings == ["no feature holds images, so images=True checked nothing"]
    assert "so blobs= wrote no file" in tfredit.export("a", "a.jsonl", blobs="blobs").warnings[0]
    assert "so --images checked nothing" in cli("verify --images a").err


def test_what_an_error_carries_names_keywords():
    report = tfredit.Verification(
        ok=False,
        files=1,
        records=0,
        counts={},
        faults=[Fault(kind="array", message="no --force", hint="Add --as x=bytes.", path="a")],
        warnings=["See --prefix."],
        mended=[],
    )

    @names_keywords
    def fail():
        error = tfredit.NotCommitted("step 2: --to and --max-side cannot go together")
        error.report = report
        raise error from tfredit.Error("it exists", hint="Add --force.")

    with pytest.raises(tfredit.Error, match="step 2: to= and max_side= cannot") as raised:
        fail()
    assert raised.value.__cause__.hint == "Add force=True." and report.warnings == ["See prefix=."]
    assert (report.faults[0].message, report.faults[0].hint) == ("no --force", "Add as_={'x': 'bytes'}.")


def test_the_terminal_keeps_its_flags(cli):
    write("a", pets())
    assert "or --max-side N." in cli("resize image a -o b", code=2).err
    with pytest.raises(tfredit.Error, match="max_side=N"):
        ops.Resize("image")


def test_the_users_text_stays(here):
    write("a", [{"--force": 1, "note": "add --force"}])
    with pytest.raises(tfredit.Error, match="cannot set --force:"):
        tfredit.edit("a", ops.Set({"--force": 0.5}), dry_run=True)
    with pytest.raises(tfredit.Error, match="note = 'use --force -i now'"):
        tfredit.edit("a", ops.Delete("note = 'use --force -i now'"), dry_run=True)
    assert (
        with_keywords("Remove my -o dir/a, or add --force.", ["my -o dir"]) == "Remove my -o dir/a, or add force=True."
    )


def test_functions_can_still_go_to_other_processes():
    assert pickle.loads(pickle.dumps(tfredit.count)) is tfredit.count
