"""What can go wrong with a request, what is worth another try, and how the rest is worded.

No message quotes a server or a library: their texts can hold keys, signatures and upload URLs.
"""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable
from typing import TypeVar

from tfredit.errors import Error
from tfredit.storage.store import AccessDenied

T = TypeVar("T")

ATTEMPTS = 8
THROTTLED_ATTEMPTS = 20  # A provider can take minutes to make room for more requests.
FIRST_PAUSE = 0.1
_MOST_DOUBLINGS = 7

_THROTTLING_STATUSES = {429, 503}
_THROTTLING_CODES = {"SlowDown", "Throttling", "ThrottlingException", "KMS.ThrottlingException"}
_PASSING_STATUSES = {408, 499, 500, 502, 504}
_PASSING_CODES = {"RequestTimeout", "InternalError", "BadDigest", "IncompleteBody", "OperationAborted"}
_PASSING_CODES |= {"ConditionalRequestConflict", "XAmzContentSHA256Mismatch"}


class Passing(Error):
    """Throttling, a server's error or a lost connection."""


class Throttled(Passing):
    """The server asks for patience."""


class ServerError(Passing):
    """Status 500."""


class Absent(Error):
    """No such object or upload."""


class Conflict(Error):
    """The object is not the version that the request was meant for."""


class Unsupported(Error):
    """A request that this server does not implement."""


def refusal(url: str, status: int, code: str, credentials_hint: str) -> Error:
    answer = f"{status} {code}" if re.fullmatch(r"[A-Za-z.]{1,40}", code) else str(status)
    if status in _THROTTLING_STATUSES or code in _THROTTLING_CODES:
        return Throttled(f"the server answered {answer}", path=url)
    if status in _PASSING_STATUSES or code in _PASSING_CODES:
        return (ServerError if status == 500 else Passing)(f"the server answered {answer}", path=url)
    if code == "NoSuchBucket":
        return Error("the bucket does not exist", hint="Check its name, and the endpoint if you set one.", path=url)
    if code == "InvalidObjectState":
        return Error("the object is archived", hint="Restore it from the archive first.", path=url)
    if status in (401, 403) or code in ("ExpiredToken", "InvalidToken"):
        return AccessDenied(f"access was denied ({answer})", hint=credentials_hint, path=url)
    if status in (404, 410):
        return Absent("the object or its upload no longer exists", hint="Run the command again.", path=url)
    if status == 412:
        return changed(url)
    kind = Unsupported if status in (405, 501) else Error
    return kind(f"the server refused a request ({answer})", hint="Check the URL, endpoint and region.", path=url)


def changed(url: str) -> Conflict:
    return Conflict(
        "another program changed this object while tfredit was working",
        hint="Run the command again once the object is at rest.",
        path=url,
    )


def lost_connection(url: str, cause: BaseException) -> Passing:
    return Passing(f"the connection failed ({type(cause).__name__})", path=url)


def pause_or_give_up(fault: Passing, failures: int) -> None:
    if failures >= (THROTTLED_ATTEMPTS if isinstance(fault, Throttled) else ATTEMPTS):
        raise Error(
            f"{fault.message}; gave up after {failures} attempts",
            hint="Check the network and the endpoint, or try again later.",
            path=fault.path,
        ) from None
    time.sleep(FIRST_PAUSE * 2 ** min(failures - 1, _MOST_DOUBLINGS) * random.uniform(0.75, 1.5))


def retried(attempt: Callable[[], T]) -> T:
    failures = 0
    while True:
        try:
            return attempt()
        except Passing as fault:
            failures += 1
            pause_or_give_up(fault, failures)
