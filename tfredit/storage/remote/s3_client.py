"""Requests to S3, through s3fs's client and with its settings."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

from tfredit.errors import Error, import_extra
from tfredit.storage.fan_out import CONNECTIONS
from tfredit.storage.remote import faults
from tfredit.storage.remote.bucket import split_url
from tfredit.storage.remote.transfer import Batches, read_batch
from tfredit.storage.store import AccessDenied

_KEPT = (
    *("CacheControl", "ContentDisposition", "ContentEncoding", "ContentLanguage", "ContentType", "Expires", "Metadata"),
    *("WebsiteRedirectLocation", "StorageClass", "ServerSideEncryption", "SSEKMSKeyId", "BucketKeyEnabled"),
)
_GRANTS = {"FULL_CONTROL": "GrantFullControl", "READ": "GrantRead"}
_GRANTS |= {"READ_ACP": "GrantReadACP", "WRITE_ACP": "GrantWriteACP"}


class S3Client:
    def __init__(self) -> None:
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
            if not os.environ.get(name, "").isprintable():  # It would look like a failure of the network.
                raise Error(f"{name} holds a line end or another control character", hint="Set it again without that.")
        s3fs = import_extra("s3fs", "s3")
        self._fs = s3fs.S3FileSystem(skip_instance_cache=True)
        # Three layers would each retry, and multiply the attempts. Only tfredit's knows which replies may be lost.
        self._fs.retries = 1
        self._fs.config_kwargs = {
            "max_pool_connections": 2 * CONNECTIONS,
            "response_checksum_validation": "when_required",
            "read_timeout": 120,
            **self._fs.config_kwargs,
            "retries": {"total_max_attempts": 1},
        }

    def call(self, method: str, url: str, **arguments: Any) -> dict[str, Any]:
        """A request about the object at `url`, retried."""
        return faults.retried(lambda: self.attempt(method, url, **arguments))

    def attempt(self, method: str, url: str, **arguments: Any) -> dict[str, Any]:
        bucket, key = split_url(url)
        place = {"Prefix": key} if method in ("list_objects_v2", "list_multipart_uploads") else {"Key": key}
        with _translated(url):
            reply: dict[str, Any] = self._fs.call_s3(method, Bucket=bucket, **place, **arguments)
        return reply

    def batches(self, url: str, body: Any) -> Batches:
        from fsspec.asyn import sync

        try:
            with _translated(url):
                while batch := sync(self._fs.loop, read_batch, body.read):
                    yield batch
        finally:
            self.release(body)

    def release(self, body: Any) -> None:
        self._fs.loop.call_soon_threadsafe(body.close)

    def attributes(self, url: str) -> dict[str, Any]:
        """The arguments that give a new object the metadata, tags and grants of this one."""
        head = self.call("head_object", url)
        attributes = {name: head[name] for name in _KEPT if head.get(name)}
        with suppress(AccessDenied, faults.Unsupported):
            if tags := self.call("get_object_tagging", url).get("TagSet"):
                attributes["Tagging"] = urlencode({tag["Key"]: tag["Value"] for tag in tags}, quote_via=quote)
        with suppress(AccessDenied, faults.Unsupported):
            is_amazon = head["ResponseMetadata"]["HTTPHeaders"].get("server") == "AmazonS3"
            acl = self.call("get_object_acl", url) if is_amazon else faults.retried(lambda: self._acl_if_any(url))
            for grant in () if _is_default(acl) else acl["Grants"]:
                if name := _GRANTS.get(grant["Permission"]):
                    grantee = grant["Grantee"]
                    who = f'uri="{grantee["URI"]}"' if "URI" in grantee else f'id="{grantee["ID"]}"'
                    attributes[name] = f"{attributes[name]}, {who}" if name in attributes else who
        return attributes

    def _acl_if_any(self, url: str) -> dict[str, Any]:
        # Some servers always fail on an object that has no grants. Without them an object is private, so that is safe.
        for _ in range(3):
            with suppress(faults.ServerError):
                return self.attempt("get_object_acl", url)
        return {}


def _is_default(acl: dict[str, Any]) -> bool:
    """Whether only the owner has rights. A bucket whose ACLs are turned off refuses to be told so."""
    owner = acl.get("Owner", {}).get("ID") or None
    return all(
        "URI" not in grant.get("Grantee", ()) and grant.get("Grantee", {}).get("ID") in (owner, None, "")
        for grant in acl.get("Grants", ())
    )


@contextmanager
def _translated(url: str) -> Iterator[None]:
    import aiohttp
    from botocore import exceptions, parsers

    try:
        yield
    except Exception as error:
        # s3fs turns a refusal into an OSError, and keeps the original as its cause.
        reply = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
        if isinstance(reply, dict) and "Error" in reply:
            status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            hint = "Check the AWS credentials, and the permissions that they have on this bucket."
            raise faults.refusal(url, status, str(reply["Error"].get("Code")), hint) from None
        network = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
        if isinstance(error, (*network, parsers.ResponseParserError, aiohttp.ClientError, OSError)):
            raise faults.lost_connection(url, error) from None
        if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
            raise Error(
                "no AWS credentials were found",
                hint="Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. "
                "For a public bucket, set FSSPEC_S3_ANON=true.",
                path=url,
            ) from None
        if isinstance(error, exceptions.ProfileNotFound):
            raise Error(f"there is no AWS profile {error.kwargs['profile']!r}", hint="Check AWS_PROFILE.") from None
        if isinstance(error, exceptions.BotoCoreError | ValueError):
            raise Error(
                f"the URL or the AWS settings cannot be used ({type(error).__name__})",
                hint="Check the bucket's name, and the profile, login and endpoint with `aws s3 ls`.",
                path=url,
            ) from None
        raise
