"""What can go wrong with a request, what is worth another try, and how the rest is worded.

No message quotes a server or a library: their texts can hold keys, signatures and upload URLs.
"""

from __future__ import annotations

import random
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from tfredit.errors import Error
from tfredit.storage.store import AccessDenied

T = TypeVar("T")

ATTEMPTS = 8
THROTTLED_ATTEMPTS = 20  # A provider can take minutes to make room for more requests.
LOGIN_ATTEMPTS = 3
FIRST_PAUSE = 0.1
_MOST_DOUBLINGS = 7

EDIT_AGAIN = "Run the edit again, after `tfredit recover --roll-back` if a commit is unfinished."

_THROTTLING_STATUSES = {429, 503}
_THROTTLING_CODES = {"SlowDown", "Throttling", "ThrottlingException", "KMS.ThrottlingException"}
_TRANSIENT_STATUSES = {408, 499, 500, 502, 504}
_TRANSIENT_CODES = {"RequestTimeout", "InternalError", "BadDigest", "IncompleteBody", "OperationAborted"}
_TRANSIENT_CODES |= {"XAmzContentSHA256Mismatch"}


class TransientError(Error):
    """Throttling, a server's error or a lost connection."""


class Throttled(TransientError):
    """The server asks for patience."""


class ServerError(TransientError):
    """Status 500."""


class Collision(TransientError):
    """Another request changed the object while a conditional one was under way."""


class Unauthorized(TransientError):
    """A token that was refused or could not be renewed. The next one may do."""


class SpentUpload(Error):
    """An upload that can no longer be completed."""


class Absent(Error):
    """No such object or upload."""


class VersionConflict(Error):
    """The object is not the version that the request was meant for."""


class Unsupported(Error):
    """A request that this server does not implement."""


def refusal(url: str, status: int, code: str, credentials_hint: str) -> Error:
    answer = f"{status} {code}" if re.fullmatch(r"[A-Za-z.]{1,40}", code) else str(status)
    if status in _THROTTLING_STATUSES or code in _THROTTLING_CODES:
        return Throttled(f"the server answered {answer}", path=url)
    if status in _TRANSIENT_STATUSES or code in _TRANSIENT_CODES:
        return (ServerError if status == 500 else TransientError)(f"the server answered {answer}", path=url)
    if code == "ConditionalRequestConflict":
        return Collision(f"the server answered {answer}", path=url)
    if code == "InvalidPart":
        hint = "If the server limits the size of an object or its parts, write smaller shards with `tfredit reshard`."
        return Error(f"the server refused the parts of an upload ({answer})", hint=hint, path=url)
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


def changed(url: str) -> VersionConflict:
    return VersionConflict(
        "another program changed this object while tfredit was working",
        hint="Run the command again once the object is at rest.",
        path=url,
    )


def lost_connection(url: str, cause: BaseException) -> TransientError:
    return TransientError(f"the connection failed ({type(cause).__name__})", path=url)


class Retries:
    """The failures of one request. A token may expire at any attempt, so its refusals are counted apart."""

    def __init__(self) -> None:
        self._failures: Counter[bool] = Counter()

    def pause_or_give_up(self, fault: TransientError) -> None:
        is_login = isinstance(fault, Unauthorized)
        self._failures[is_login] += 1
        failures = self._failures[is_login]
        if failures >= {Throttled: THROTTLED_ATTEMPTS, Unauthorized: LOGIN_ATTEMPTS}.get(type(fault), ATTEMPTS):
            raise Error(
                f"{fault.message}; gave up after {failures} attempts",
                hint=fault.hint or "Check the network and the endpoint, or try again later.",
                path=fault.path,
            ) from None
        time.sleep(FIRST_PAUSE * 2 ** min(failures - 1, _MOST_DOUBLINGS) * random.uniform(0.75, 1.5))


def retried(attempt: Callable[[], T]) -> T:
    retries = Retries()
    while True:
        try:
            return attempt()
        except TransientError as fault:
            retries.pause_or_give_up(fault)
