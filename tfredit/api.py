"""Where each public name comes from. `tfredit` imports this on first use, so a command loads only what it needs."""

from tfredit import ops as ops
from tfredit.engine.edit import edit as edit
from tfredit.engine.report import Report as Report
from tfredit.engine.selection import read as read
from tfredit.kernel.types import DELETE as DELETE
from tfredit.records.record import Record as Record
from tfredit.records.writer import Writer as Writer
from tfredit.sidecars.indexing import IndexReport as IndexReport
from tfredit.sidecars.indexing import index as index
from tfredit.storage.recovery import recover as recover
from tfredit.survey.count import count as count
from tfredit.survey.count import count_per_file as count_per_file
from tfredit.survey.repair import repair as repair
from tfredit.survey.repair_report import Repair as Repair
from tfredit.survey.schema import Schema as Schema
from tfredit.survey.schema import schema as schema
from tfredit.survey.stats import Stats as Stats
from tfredit.survey.stats import stats as stats
from tfredit.survey.verify import verify as verify
from tfredit.survey.verify_report import Verification as Verification
from tfredit.survey.view import View as View
from tfredit.survey.view import view as view
