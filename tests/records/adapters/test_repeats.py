from tests.support import payloads, write


def test_repeats_are_found_by_their_fields(run, trips):
    write("b", [*payloads("a"), payloads("a")[1]])
    assert "b, record 3: removed" in run("dedupe b --dry-run").err
    assert "3 of 3 records in a, 4 of 4" in run("overlap a b --key time --html page.html", code=1).out
    run("dedupe b --key id -i")
    assert payloads("b") == payloads("a")
