"""Small datasets for the storage tests. Their content is arbitrary: storage never looks past a file's first bytes."""

from tfredit.storage.commit.transaction import Transaction
from tfredit.storage.discovery.datasets import find_dataset

FRAME = bytes.fromhex("0500000000000000eab2043e68656c6c6fbb1f1c19")


def make(root, files):
    """Write `files`: a mapping of names to bytes, or names that each get one record."""
    for name, data in (files if isinstance(files, dict) else dict.fromkeys(files, FRAME)).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def tree(root):
    """Every file under `root` with its bytes, and every empty folder with None."""
    paths = [path for path in root.rglob("*") if not path.is_dir() or not any(path.iterdir())]
    return {str(path.relative_to(root)): None if path.is_dir() else path.read_bytes() for path in paths}


def replace_all(inputs, data, before_commit=lambda: None):
    shards = find_dataset(inputs).shards
    with Transaction(shards) as transaction:
        for shard in shards:
            transaction.write(transaction.replace(shard), data)
        before_commit()
        transaction.commit()
