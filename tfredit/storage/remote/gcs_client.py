"""Requests to the JSON API of Google Cloud Storage, with gcsfs's session, credentials and settings."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

from tfredit.errors import Error, import_extra
from tfredit.storage.remote import faults
from tfredit.storage.remote.bucket import split_url
from tfredit.storage.remote.transfer import Batches, read_batch
from tfredit.storage.store import AccessDenied

_LOGIN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: dict[str, Any]


def object_path(url: str) -> str:
    bucket, key = split_url(url)
    return f"b/{quote(bucket, safe='')}/o" + (f"/{quote(key, safe='')}" if key else "")


class GcsClient:
    def __init__(self) -> None:
        core = import_extra("gcsfs.core", "gcs")
        try:
            self._fs = core.GCSFileSystem(skip_instance_cache=True)
        except Exception as error:
            raise _bad_credentials(None, error) from None
        self.api: str = self._fs.base
        self.upload_api: str = self.api.removesuffix("storage/v1/") + "upload/storage/v1/"

    def call(self, method: str, url: str, address: str, **options: Any) -> Response:
        """A request to `address` that concerns `url`, retried."""
        return faults.retried(lambda: self.attempt(method, url, address, **options))

    def attempt(self, method: str, url: str, address: str, **options: Any) -> Response:
        response = self.open(method, url, address, **options)
        with _translated(url):
            body = self._run(response.read)
        try:
            content = json.loads(body) if body and response.status in (200, 201) else {}
        except ValueError:
            raise faults.TransientError("the server's reply cannot be read", path=url) from None
        return Response(response.status, response.headers, content)

    def open(self, method: str, url: str, address: str, expecting: int | None = None, **options: Any) -> Any:
        """A response whose body is still to be read. The status `expecting` counts as a success too."""
        from yarl import URL

        headers, params = dict(options.pop("headers", {})), dict(options.pop("params", {}))
        if payer := self._fs.requester_pays:
            params["userProject"] = payer if isinstance(payer, str) else self._fs.project
        options |= {"headers": headers, "params": params, "timeout": self._fs.requests_timeout}

        async def send() -> Any:
            session = await self._fs._set_session()
            return await session.request(method, URL(address, encoded=True), allow_redirects=False, **options)

        with _translated(url):
            self._fs.credentials.apply(headers)
            response = self._run(send)
        if response.status < 300 or response.status == expecting:
            return response
        self.release(response)
        if response.status == 401:
            if self._fs.credentials.credentials is None:
                raise AccessDenied("no Google credentials were found", hint=_LOGIN, path=url)
            with _translated(url):
                self._renew_token(headers)
            raise faults.Unauthorized("the server refused the Google credentials (401)", hint=_LOGIN, path=url)
        hint = "Check the Google credentials, and the permissions that they have on this bucket."
        raise faults.refusal(url, response.status, "", hint)

    def batches(self, url: str, response: Any) -> Batches:
        try:
            with _translated(url):
                while batch := self._run(read_batch, response.content.read):
                    yield batch
        finally:
            self.release(response)

    def release(self, response: Any) -> None:
        self._fs.loop.call_soon_threadsafe(response.release)

    def _renew_token(self, refused: dict[str, str]) -> None:
        """A token can be revoked, or expire earlier than this machine's clock says. One renewal serves all threads."""
        from google.auth.transport.requests import Request

        credentials, current = self._fs.credentials.credentials, dict[str, str]()
        with self._fs.credentials.lock:
            credentials.apply(current)
            if current.items() <= refused.items():
                credentials.refresh(Request())

    def _run(self, function: Any, *arguments: Any) -> Any:
        from fsspec.asyn import sync

        return sync(self._fs.loop, function, *arguments)


@contextmanager
def _translated(url: str) -> Iterator[None]:
    import aiohttp
    from fsspec.exceptions import FSTimeoutError
    from gcsfs.retry import HttpError, NonRetryableError
    from google.auth.exceptions import GoogleAuthError, TransportError

    try:
        yield
    except (aiohttp.ClientError, FSTimeoutError, TransportError, OSError) as error:
        raise faults.lost_connection(url, error) from None
    except NonRetryableError as error:
        raise _bad_credentials(url, error) from None
    except (GoogleAuthError, HttpError) as error:
        cause = error.__cause__ if isinstance(error, HttpError) else error  # gcsfs calls every failed renewal a 401.
        is_outage = getattr(cause, "retryable", False) or isinstance(cause and cause.__cause__, TransportError)
        kind = faults.TransientError if is_outage else faults.Unauthorized
        raise kind("the Google token could not be renewed", hint=None if is_outage else _LOGIN, path=url) from None


def _bad_credentials(url: str | None, cause: Exception) -> Error:
    return Error(f"the Google credentials cannot be used ({type(cause).__name__})", hint=_LOGIN, path=url)
