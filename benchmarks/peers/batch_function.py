"""Doubling `x` with a function of batches: `batch_function INPUT OUTPUT`."""

import sys

import tfredit

double = tfredit.ops.MapBatches(lambda batch: {"x": batch["x"] * 2}, columns=["x"])
tfredit.edit(sys.argv[1], double, output=sys.argv[2])
