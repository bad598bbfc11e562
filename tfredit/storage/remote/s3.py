"""S3. Content is staged as an uncompleted multipart upload to its target: invisible, and published without a copy.

Each upload has a note in the workspace, by which the commit completes it and a clean-up aborts it.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import xxhash

from tfredit.errors import Error
from tfredit.kernel.types import Buffer
from tfredit.storage.fan_out import map_requests
from tfredit.storage.paths import join, new_id, parent
from tfredit.storage.remote import faults, transfer
from tfredit.storage.remote.bucket import BucketStore, ListingPage, Object, content_type, split_url
from tfredit.storage.remote.s3_client import S3Client
from tfredit.storage.remote.transfer import Batches, PartedUpload
from tfredit.storage.store import AccessDenied, Change

# Up to 5 GiB would fit in one request, but parts are copied side by side.
COPY_PART_BYTES = 1 << 30
_UPLOAD_CONNECTIONS = 4
_EQUAL_PARTS = 9000  # of the 10,000 that an upload may have
_LARGEST_PART = 4 << 30


class S3Store(BucketStore):
    def __init__(self) -> None:
        self._client = S3Client()
        self._completed: set[str] = set()  # Notes whose uploads need no abort.

    def write_note(self, path: str, data: bytes) -> None:
        self._client.call("put_object", path, Body=data)

    def _attributes(self, url: str) -> dict[str, Any]:
        return self._client.attributes(url)

    def _start_upload(self, change: Change, attributes: dict[str, Any], size: int) -> _Upload:
        attributes = {"ContentType": content_type(change.path), **attributes}
        return _Upload(_Multipart.start(self._client, change.path, change.inside(change.staged), attributes), size)

    def _stat(self, url: str) -> Object | None:
        try:
            head = self._client.call("head_object", url)
        except faults.Absent:
            return None
        return _object(url, head["ContentLength"], head["ETag"])

    def _pages(self, prefix: str, page_size: int) -> Iterator[ListingPage]:
        root, position = f"s3://{split_url(prefix)[0]}/", dict[str, str]()
        while True:
            page = self._client.call("list_objects_v2", prefix, Delimiter="/", MaxKeys=page_size, **position)
            yield ListingPage(
                [_object(root + entry["Key"], entry["Size"], entry["ETag"]) for entry in page.get("Contents", ())],
                [entry["Prefix"] for entry in page.get("CommonPrefixes", ())],
            )
            if not page.get("IsTruncated"):
                return
            position = {"ContinuationToken": page["NextContinuationToken"]}

    def _download(self, url: str, version: str, start: int, end: int | None) -> Batches:
        span = {"Range": f"bytes={start}-{end - 1 if end else ''}"} if start or end else {}
        reply = self._client.attempt("get_object", url, IfMatch=f'"{version}"', **span)
        if reply["ETag"].strip('"') != version:
            self._client.release(reply["Body"])
            raise faults.changed(url)
        if start and not reply.get("ContentRange", "").startswith(f"bytes {start}-"):
            self._client.release(reply["Body"])
            raise faults.TransientError("the server did not resume where it was asked to", path=url)
        yield from self._client.batches(url, reply["Body"])

    def _copy(self, source: Object, url: str, replacing: str | None, workspace: str) -> None:
        bucket, key = split_url(source.url)
        # No condition on the source: SeaweedFS fails it wrongly on an object uploaded in one part. The commit checks
        # the versions of the originals after all copies are made.
        origin = {"CopySource": {"Bucket": bucket, "Key": key}}
        attributes = self._client.attributes(source.url)
        if source.size <= COPY_PART_BYTES:
            attributes.pop("Tagging", None)  # A copy takes the tags along.
            arguments = {**origin, **attributes, **_condition(replacing)}
            self._client.call("copy_object", url, MetadataDirective="REPLACE", **arguments)
            return

        def copy_in_parts() -> None:
            upload = _Multipart.start(self._client, url, join(workspace, f"{new_id()}.new"), attributes)

            def copy_part(start: int) -> str:
                span = f"bytes={start}-{min(start + COPY_PART_BYTES, source.size) - 1}"
                reply = upload.call(
                    "upload_part_copy", PartNumber=start // COPY_PART_BYTES + 1, CopySourceRange=span, **origin
                )
                return str(reply["CopyPartResult"]["ETag"])

            upload.etags = map_requests(copy_part, range(0, source.size, COPY_PART_BYTES), remote=True)
            try:
                upload.complete(replacing)
            except faults.SpentUpload as error:
                raise faults.TransientError(error.message, path=url) from None

        faults.retried(copy_in_parts)

    def _delete(self, url: str, version: str | None) -> None:
        self._client.call("delete_object", url, **(_condition(version) if version else {}))

    def _publish(self, change: Change) -> None:
        upload = self._read_upload(change.inside(change.staged))
        try:
            if upload is None or upload.url != change.path:
                raise faults.Absent("no note")
            etag = upload.complete(change.old)
        except faults.Absent:
            message = "the upload of the new content has been aborted"
            raise Error(message, hint=faults.EDIT_AGAIN, path=change.path) from None
        self._completed.add(upload.note)
        if etag != change.new:  # The usual rule for ETags is not promised, so recovery is told of an exception.
            self.write_note(f"{upload.note}.etag", etag.encode())

    def _is_new(self, change: Change, found: Object) -> bool:
        if found.content == change.new or not change.staged:
            return found.content == change.new
        note = change.inside(change.staged)
        if etag := self.read_note(f"{note}.etag"):
            return etag == found.content.encode()
        # The reply that told the ETag may have been lost, and then only the bytes can say whose object this is.
        upload = self._read_upload(note)
        return bool(upload and upload.size == found.size and upload.digest == self._digest(found))

    def _is_copy(self, one: Object, other: Object) -> bool:
        """Under some kinds of encryption, each copy has an ETag of its own."""
        return one.content == other.content or (one.size == other.size and self._digest(one) == self._digest(other))

    def _digest(self, found: Object) -> str:
        digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(1 << 20))
        with closing(self.open(found.shard())) as download:
            while size := download.readinto(buffer):
                digest.update(buffer[:size])
        return digest.hexdigest()

    def _cancel(self, staged: str) -> None:
        if staged not in self._completed and (upload := self._read_upload(staged)):
            upload.abort()

    def _discard(self, url: str) -> None:
        if url.endswith(".new"):
            self._cancel(url)
        self.delete(url)
        self._completed.discard(url)

    def _read_upload(self, note: str) -> _Multipart | None:
        try:
            content = json.loads(self.read_note(note) or b"")
            upload = _Multipart(self._client, content["url"], note, content["id"], content["etags"])
            upload.size, upload.digest = content.get("size"), content.get("digest")
            # A note has a say only over its own folder.
            is_own = parent(upload.url) in (parent(note), parent(parent(parent(note))))
        except (ValueError, LookupError, TypeError):
            return None
        return upload if is_own else None


class _Multipart:
    def __init__(self, client: S3Client, url: str, note: str, upload_id: str | None, etags: list[str]) -> None:
        self._client = client
        self.url = url
        self.note = note
        self.id = upload_id
        self.etags = etags
        self.size: int | None = None
        self.digest: str | None = None

    @classmethod
    def start(cls, client: S3Client, url: str, note: str, attributes: dict[str, Any]) -> _Multipart:
        upload = cls(client, url, note, None, [])
        upload.save()  # First, so that a crash never leaves an upload that nothing mentions.
        try:
            reply = client.attempt("create_multipart_upload", url, **attributes)
        except faults.TransientError:
            reply = client.call("create_multipart_upload", url, **attributes)
            upload._abort_unused(keeping=reply["UploadId"])
        upload.id = reply["UploadId"]
        upload.save()
        return upload

    def save(self) -> None:
        content = {"url": self.url, "id": self.id, "etags": self.etags, "size": self.size, "digest": self.digest}
        self._client.call("put_object", self.note, Body=json.dumps(content).encode())

    def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        return self._client.call(method, self.url, UploadId=self.id, **arguments)

    def complete(self, replacing: str | None) -> str:
        parts = [{"PartNumber": number, "ETag": etag} for number, etag in enumerate(self.etags, 1)]
        arguments = {"UploadId": self.id, "MultipartUpload": {"Parts": parts}, **_condition(replacing)}

        def attempt() -> dict[str, Any]:
            try:
                return self._client.attempt("complete_multipart_upload", self.url, **arguments)
            except faults.Collision:  # Other requests can be repeated, but this upload must be made again.
                raise faults.SpentUpload(
                    "another program wrote to this object at the same moment, so the server refused the upload",
                    hint=faults.EDIT_AGAIN,
                    path=self.url,
                ) from None

        return str(faults.retried(attempt)["ETag"]).strip('"')

    def abort(self) -> None:
        if self.id is None:
            self._abort_unused()
        else:
            with suppress(faults.Absent):
                self.call("abort_multipart_upload")

    def _abort_unused(self, keeping: str | None = None) -> None:
        """Abort uploads whose id never reached the note. These have no parts, unlike another writer's at work."""
        with suppress(AccessDenied):
            for entry in self._client.call("list_multipart_uploads", self.url).get("Uploads", ()):
                if entry["Key"] == split_url(self.url)[1] and entry["UploadId"] != keeping:
                    other = _Multipart(self._client, self.url, self.note, entry["UploadId"], [])
                    with suppress(faults.Absent):
                        if not other.call("list_parts", MaxParts=1).get("Parts"):
                            other.abort()


class _Upload(PartedUpload):
    def __init__(self, multipart: _Multipart, size: int) -> None:
        super().__init__(_UPLOAD_CONNECTIONS)
        self._expected_size = size
        self._multipart = multipart
        self._etags: dict[int, str] = {}
        self._digest = xxhash.xxh3_128()

    def write(self, data: Buffer, /) -> None:
        self._digest.update(data)
        super().write(data)

    def _part_bytes(self, number: int) -> int:
        return part_bytes(number, self._expected_size)

    def _send(self, number: int, offset: int, data: bytes, is_last: bool) -> None:
        self._etags[number] = self._multipart.call("upload_part", PartNumber=number, Body=data)["ETag"]

    def _conclude(self) -> str:
        """The ETag that the completed object will have."""
        etags = self._multipart.etags = [self._etags[number] for number in sorted(self._etags)]
        self._multipart.size, self._multipart.digest = self._offset, self._digest.hexdigest()
        self._multipart.save()
        digits = "".join(etag.strip('"') for etag in etags)
        try:
            digests = bytes.fromhex(digits)
        except ValueError:
            digests = digits.encode()
        return f"{hashlib.md5(digests, usedforsecurity=False).hexdigest()}-{len(etags)}"

    def _cancel(self) -> None:
        self._multipart.abort()


def part_bytes(number: int, expected_size: int) -> int:
    """Cloudflare R2 takes only parts of one size, which is chosen so that twice the expected size fits.

    Content that outgrows even that gets larger parts at the end, since equal ones would fail on every server.
    """
    equal = transfer.PART_BYTES * (1 + 2 * expected_size // (_EQUAL_PARTS * transfer.PART_BYTES))
    return min(equal << max(0, (number - _EQUAL_PARTS + 99) // 100), _LARGEST_PART)


def _object(url: str, size: int, etag: str) -> Object:
    return Object(url, size, etag.strip('"'), etag.strip('"'))


def _condition(version: str | None) -> dict[str, str]:
    return {"IfMatch": f'"{version}"'} if version else {"IfNoneMatch": "*"}
