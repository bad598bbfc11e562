"""Which store serves a URL."""

from __future__ import annotations

import functools
import os

from tfredit.errors import Error
from tfredit.storage.store import Store

# A program that changes one of these expects the next call to follow.
_SETTINGS = (
    *("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "STORAGE_EMULATOR_HOST"),
)


def bucket_store(url: str) -> Store:
    scheme, _, rest = url.partition("://")
    # These errors leave out the URL, which may hold a signature or a password.
    if scheme not in ("s3", "gs"):
        raise Error(f"{scheme}:// URLs are not supported", hint="Use a path, s3://bucket/key or gs://bucket/key.")
    if "@" in rest.partition("/")[0]:
        raise Error("a URL cannot carry credentials", hint="Give them in the provider's usual variables or files.")
    return _connect(scheme, os.getpid(), tuple(map(os.environ.get, _SETTINGS)))


@functools.lru_cache(maxsize=8)
def _connect(scheme: str, process: int, settings: tuple[str | None, ...]) -> Store:
    if scheme == "s3":
        from tfredit.storage.remote.s3 import S3Store

        return S3Store()
    from tfredit.storage.remote.gcs import GcsStore

    return GcsStore()
