"""Adding 1 to every label with a function of single records: `python_function INPUT OUTPUT`."""

import sys

import tfredit


def relabel(record: tfredit.Record) -> tfredit.Record:
    record["label"] = record["label"][0] + 1
    return record


tfredit.edit(sys.argv[1], tfredit.ops.Map(relabel), output=sys.argv[2])
