"""Google Cloud Storage. Content is staged as an object in the workspace, and published by a conditional rewrite."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from typing import Any

import google_crc32c

from tfredit.errors import Error
from tfredit.storage.remote import faults
from tfredit.storage.remote.bucket import BucketStore, ListingPage, Object, content_type, split_url
from tfredit.storage.remote.gcs_client import GcsClient, Response, object_path
from tfredit.storage.remote.transfer import Batches, PartedUpload
from tfredit.storage.store import Change

_KEPT = (
    *("cacheControl", "contentDisposition", "contentEncoding", "contentLanguage", "contentType", "customTime"),
    *("metadata", "storageClass", "acl"),
)
_KEY = "kmsKeyName"  # Requests take it as a parameter, and not among the metadata.
_BINARY = "application/octet-stream"
_GO_ON, _CANCELLED = 308, 499  # what a resumable upload answers


class GcsStore(BucketStore):
    def __init__(self) -> None:
        self._client = GcsClient()

    def write_note(self, path: str, data: bytes) -> None:
        params = {"uploadType": "media", "name": split_url(path)[1]}
        headers = {"Content-Type": _BINARY}
        self._client.call("POST", path, self._uploads(path), params=params, headers=headers, data=data)

    def _start_upload(self, change: Change, attributes: dict[str, Any], size: int) -> _Upload:
        attributes = {"contentType": content_type(change.path), **attributes}
        key = attributes.pop(_KEY, None)
        staged = change.inside(change.staged)
        name = split_url(staged)[1]
        reply = self._client.call(
            "POST",
            change.path,
            self._uploads(change.path),
            params={"uploadType": "resumable", "name": name, **({"kmsKeyName": key} if key else {})},
            json={**attributes, "name": name},
        )
        return _Upload(self._client, change.path, self._address(staged), reply.headers["Location"])

    def _stat(self, url: str) -> Object | None:
        try:
            return _object(url, self._client.call("GET", url, self._address(url)).content)
        except faults.Absent:
            return None

    def _pages(self, prefix: str, page_size: int) -> Iterator[ListingPage]:
        bucket, key = split_url(prefix)
        root, params = f"gs://{bucket}/", {"prefix": key, "delimiter": "/", "maxResults": page_size}
        while True:
            try:
                page = self._client.call("GET", prefix, self._address(root), params=params).content
            except faults.Absent:
                raise faults.refusal(prefix, 404, "NoSuchBucket", "") from None
            yield ListingPage(
                [_object(root + item["name"], item) for item in page.get("items", ())], page.get("prefixes", [])
            )
            if not page.get("nextPageToken"):
                return
            params["pageToken"] = page["nextPageToken"]

    def _download(self, url: str, version: str, start: int, end: int | None) -> Batches:
        # An emulator may neither check nor report the generation, and two versions must never be joined.
        if start and ((found := self._stat(url)) is None or found.version != version):
            raise faults.changed(url)
        # Accepting gzip asks for the stored bytes: the server would otherwise unpack some objects, and ignore ranges.
        headers = {"Accept-Encoding": "gzip"}
        if start or end:
            headers["Range"] = f"bytes={start}-{end - 1 if end else ''}"
        params = {"alt": "media", "ifGenerationMatch": version}
        response = self._client.open(
            "GET", url, self._address(url), params=params, headers=headers, auto_decompress=False
        )
        try:
            if response.headers.get("x-goog-generation", version) != version:
                raise faults.changed(url)
            if start and not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                raise faults.TransientError("the server did not resume where it was asked to", path=url)
        except Error:
            self._client.release(response)
            raise
        yield from self._client.batches(url, response)

    def _copy(self, source: Object, url: str, replacing: str | None, workspace: str) -> None:
        attributes = self._attributes(source.url)
        params = {"ifSourceGenerationMatch": source.version, "ifGenerationMatch": replacing or "0"}
        if key := attributes.pop(_KEY, None):
            params["destinationKmsKeyName"] = key
        address = f"{self._address(source.url)}/rewriteTo/{object_path(url)}"
        while not (reply := self._client.call("POST", url, address, params=params, json=attributes).content)["done"]:
            params["rewriteToken"] = reply["rewriteToken"]

    def _delete(self, url: str, version: str | None) -> None:
        self._client.call("DELETE", url, self._address(url), params={"ifGenerationMatch": version} if version else {})

    def _publish(self, change: Change) -> None:
        staged = self._stat(change.inside(change.staged))
        if staged is None or staged.content != change.new:
            raise Error(
                "the new content that was staged for this object has been changed or removed",
                hint=faults.EDIT_AGAIN,
                path=change.path,
            )
        self._copy(staged, change.path, change.old, change.workspace)

    def _attributes(self, url: str) -> dict[str, Any]:
        resource = self._client.call("GET", url, self._address(url), params={"projection": "full"}).content
        resource[_KEY] = resource.get(_KEY, "").partition("/cryptoKeyVersions/")[0]
        return {name: resource[name] for name in (*_KEPT, _KEY) if resource.get(name)}

    def _address(self, url: str) -> str:
        return self._client.api + object_path(url)

    def _uploads(self, url: str) -> str:
        return self._client.upload_api + object_path(f"gs://{split_url(url)[0]}")


class _Upload(PartedUpload):
    """A resumable upload, whose parts must arrive in order."""

    def __init__(self, client: GcsClient, url: str, address: str, session: str) -> None:
        super().__init__(connections=1)
        self._client = client
        self._url = url
        self._address = address
        self._session = session
        self._crc = 0
        self._resource: dict[str, Any] = {}

    def _send(self, number: int, offset: int, data: bytes, is_last: bool) -> None:
        self._crc = google_crc32c.extend(self._crc, data)
        end = offset + len(data)
        total = end if is_last else "*"
        stored: int | None = offset

        def attempt() -> None:
            nonlocal stored
            start, stored = stored, None
            if start is None:  # After a failure, only the server knows how much it has.
                start = self._stored(self._put(f"*/{total}", b""))
            if not self._resource and start >= offset and (start < end or is_last):
                span = f"{start}-{end - 1}" if start < end else "*"
                start = self._stored(self._put(f"{span}/{total}", data[start - offset :]))
            if not (self._resource if is_last else start == end):
                raise faults.TransientError("the server kept only a part of what was sent", path=self._url)

        faults.retried(attempt)

    def _put(self, span: str, data: bytes) -> Response:
        headers = {"Content-Range": f"bytes {span}", "Content-Type": _BINARY}
        try:
            body = io.BytesIO(data)
            return self._client.attempt("PUT", self._url, self._session, expecting=_GO_ON, headers=headers, data=body)
        except faults.Absent:  # Emulators forget an upload once it is complete.
            return self._client.attempt("GET", self._url, self._address)
        except Error as error:
            # aiohttp repeats a request whose reply was lost, and emulators refuse the bytes that they already have.
            if data and type(error) is Error:
                raise faults.TransientError(error.message, path=self._url) from None
            raise

    def _stored(self, reply: Response) -> int:
        self._resource = reply.content
        last = int(reply.headers.get("Range", "").partition("-")[2] or 0)
        return last + 1 if last else 0  # Emulators say 0-0 for nothing, and a byte may be sent twice.

    def _conclude(self) -> str:
        if self._resource.get("crc32c") != base64.b64encode(self._crc.to_bytes(4, "big")).decode():
            raise Error("the upload arrived damaged", hint="Run the command again.", path=self._url)
        return _object(self._url, self._resource).content

    def _cancel(self) -> None:
        self._client.attempt("DELETE", self._url, self._session, expecting=_CANCELLED)


def _object(url: str, resource: dict[str, Any]) -> Object:
    size = int(resource["size"])
    return Object(url, size, str(resource["generation"]), f"{size}:{resource.get('crc32c')}")
