"""Pointing clients at a local server, and looking into its buckets without tfredit's code."""

import json
import os
import uuid
from contextlib import contextmanager
from functools import cached_property
from http.client import HTTPConnection
from unittest import mock
from urllib.parse import quote

KEY_ID, SECRET = "dummy-key-id", "dummy-secret-key"
_FOREIGN = ("AWS_", "GOOGLE_", "GCE_", "FSSPEC_", "STORAGE_EMULATOR", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


class Server:
    def __init__(self, port):
        self.port = port

    def environment(self, port=None):
        """This process's variables, changed so that a client of either kind can reach only `port` (a proxy's, say)."""
        endpoint = f"http://127.0.0.1:{port or self.port}"
        return {
            **{name: value for name, value in os.environ.items() if not name.upper().startswith(_FOREIGN)},
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "STORAGE_EMULATOR_HOST": endpoint,
            "FSSPEC_CONFIG_DIR": os.devnull,
            "FSSPEC_GS_TOKEN": "anon",
            "NO_GCE_CHECK": "true",  # Also stops gcsfs's telemetry from probing the metadata address.
        }

    @contextmanager
    def in_environment(self, port=None):
        from fsspec.config import conf  # Read from the environment only once, at import.

        with (
            mock.patch.dict(os.environ, self.environment(port), clear=True),
            mock.patch.dict(conf, {"gs": {"token": "anon"}}, clear=True),
        ):
            yield self


class Bucket:
    def __init__(self, server, scheme):
        self.server = server
        self.name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.url = f"{scheme}://{self.name}"

    def fill(self, files, prefix=""):
        for key, data in files.items():
            self.put(prefix + key, data)

    def contents(self, prefix=""):
        return {key.removeprefix(prefix): self.get(key) for key in self.names(prefix)}


class S3Server(Server):
    @cached_property
    def client(self):
        import boto3

        with self.in_environment():
            return boto3.Session().client("s3", endpoint_url=f"http://127.0.0.1:{self.port}")

    def new_bucket(self):
        bucket = S3Bucket(self, "s3")
        self.client.create_bucket(Bucket=bucket.name)
        return bucket


class S3Bucket(Bucket):
    def call(self, method, **arguments):
        return getattr(self.server.client, method)(Bucket=self.name, **arguments)

    def put(self, key, data, content_type="application/octet-stream", metadata=None):
        self.call("put_object", Key=key, Body=data, ContentType=content_type, Metadata=metadata or {})

    def get(self, key):
        return self.call("get_object", Key=key)["Body"].read()

    def describe(self, key):
        head = self.call("head_object", Key=key)
        return head["ContentType"], {name.lower(): value for name, value in head["Metadata"].items()}

    def names(self, prefix=""):
        pages = self.server.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", ()) if entry["Key"][-1] != "/"]

    def unfinished_uploads(self):
        return [upload["Key"] for upload in self.call("list_multipart_uploads").get("Uploads", ())]


class GcsServer(Server):
    def request(self, method, path, body=None, content_type="application/json"):
        connection = HTTPConnection("127.0.0.1", self.port)
        try:
            connection.request(method, path, body, {"Content-Type": content_type})
            response = connection.getresponse()
            assert response.status == 200, (method, path, response.status)
            return response.read()
        finally:
            connection.close()

    def new_bucket(self):
        bucket = GcsBucket(self, "gs")
        self.request("POST", "/storage/v1/b?project=test", json.dumps({"name": bucket.name}))
        return bucket


class GcsBucket(Bucket):
    def put(self, key, data, content_type="application/octet-stream", metadata=None):
        path = f"/upload/storage/v1/b/{self.name}/o?uploadType=media&name={quote(key, safe='')}"
        self.server.request("POST", path, data, content_type)
        if metadata:
            self.server.request("PATCH", self._path(key), json.dumps({"metadata": metadata}))

    def get(self, key):
        return self.server.request("GET", f"{self._path(key)}?alt=media")

    def describe(self, key):
        resource = json.loads(self.server.request("GET", self._path(key)))
        return resource["contentType"], resource.get("metadata", {})

    def names(self, prefix=""):
        listing = json.loads(self.server.request("GET", f"/storage/v1/b/{self.name}/o?prefix={quote(prefix)}"))
        return [item["name"] for item in listing["items"]]

    def unfinished_uploads(self):
        """GCS cannot list them. They are invisible, and expire."""
        return []

    def _path(self, key):
        return f"/storage/v1/b/{self.name}/o/{quote(key, safe='')}"
