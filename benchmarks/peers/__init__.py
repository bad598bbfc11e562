"""What people write today instead of using tfredit. Each script syncs its output, as tfredit does."""

import os


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
