"""The fuzzer's target. `tests/kernel/fuzz.sh` builds the kernel with AddressSanitizer and runs this."""

import sys
from pathlib import Path

from tests import forms
from tests.kernel.agreement import check_records, check_scan
from tests.support import entry, example, floats, integers, steps, texts

SEPARATOR = b"\xfe\xed"


def check(data):
    check_scan(data)
    check_records(data[4:].split(SEPARATOR), data[:4] or b"\0")


def seeds():
    usual = [
        entry("a", integers(1, -1, 300, *range(0, 2**40, 2**35))),
        entry("é", floats(0.5, 2)),
        entry("c", texts(b"1", b"x" * 130)),
    ]
    noncanonical = [form for form, _ in [*forms.AGREED.values(), *forms.DISPUTED.values()]] + [
        *forms.ELSEWHERE.values()
    ]
    records = [example(*usual), example(usual[0], lists=[entry("s", steps(floats(1), b"", integers(2)))])]
    records += [*(example(form, *usual[1:]) for form in noncanonical), *forms.NOT_EXAMPLES.values()]
    return [b"\x02\x01\x07\x03" + SEPARATOR.join([record, records[0], record]) for record in records]


if __name__ == "__main__":
    import atheris

    from tfredit.kernel import twin

    for number, seed in enumerate([*seeds(), twin.frame([b"hello", b""])]):
        Path(sys.argv[-1], f"seed{number}").write_bytes(seed)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
