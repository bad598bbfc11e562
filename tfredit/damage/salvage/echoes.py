"""Records that a damaged compressed stream makes up, by copying earlier bytes that happen to be whole frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tfredit.damage.salvage.findings import Loss, Run

_REACH = 32 * 1024  # how far back deflate copies from
_LONGEST_ECHO = 1024  # One copy has 258 bytes at most, and wrong ones seldom follow on from each other.
_ECHO = "these frames repeat earlier ones amid damage to the compressed stream, which can make such copies"


def without_echoes(findings: Iterable[Run | Loss], gaps: Iterable[Loss]) -> Iterator[Run | Loss]:
    """Turn a short run after a loss into a loss too if it repeats recent frames, unless a new stream starts with it."""
    recent, is_suspect = b"", False
    for found in findings:
        if isinstance(found, Loss):
            is_suspect = next((gap.offset for gap in gaps if gap.offset >= found.end), None) != found.end
        elif is_suspect and found.size <= _LONGEST_ECHO and bytes(found.frames) in recent:
            found = Loss("compression", _ECHO, found.start, found.start + found.size, found.record, found.start)
        else:
            recent, is_suspect = (recent + found.frames[-_REACH:])[-_REACH:], False
        yield found
