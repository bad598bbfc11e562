"""A plain download and upload with s3fs: `download_and_upload SOURCE_URL LOCAL_FILE TARGET_URL`."""

import sys

import s3fs

source, local, target = sys.argv[1:]
files = s3fs.S3FileSystem()
files.get_file(source, local)
files.put_file(local, target)
