"""Where each public name comes from. `tfredit` imports this on first use, so a command loads only what it needs."""

from tfredit import ops as ops
from tfredit.engine.edit import edit as edit
from tfredit.engine.report import Report as Report
from tfredit.engine.selection import read as read
from tfredit.kernel.types import DELETE as DELETE
from tfredit.records.record import Record as Record
from tfredit.records.writer import Writer as Writer
from tfredit.storage.recovery import recover as recover
from tfredit.survey.count import count as count
from tfredit.survey.count import count_per_file as count_per_file
