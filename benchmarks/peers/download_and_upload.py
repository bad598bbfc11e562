"""A plain download of a folder with s3fs, and an upload over it: `download_and_upload URL LOCAL_FOLDER`."""

import sys

import s3fs

url, local = sys.argv[1:]
files = s3fs.S3FileSystem()
files.get(f"{url}/", f"{local}/", recursive=True)
files.put(f"{local}/", f"{url}/", recursive=True)
