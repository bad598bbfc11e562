"""What TFDS's features.json says about the features of some shards."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from tfredit.errors import Error
from tfredit.records.descriptions import Description, Descriptions
from tfredit.sidecars.beside import Neighbours
from tfredit.sidecars.tfds.catalogue import Catalogue
from tfredit.storage.store import Shard

if TYPE_CHECKING:
    from tfredit.sidecars.tfds.features import Features
    from tfredit.sidecars.tfds.info import DatasetInfo


def tfds_descriptions(shards: Iterable[Shard]) -> Descriptions:
    """By the keys of records. Empty for shards that no TFDS dataset lists."""
    found: dict[str, Description] = {}
    for features in dict.fromkeys(tfds_features(shards).values()):
        for key, description in features.descriptions().items():
            found[key] = _common(found.get(key, description), description)
    return found


def tfds_features(shards: Iterable[Shard]) -> dict[str, Features]:
    """By the paths of the shards that have any."""
    paths = [shard.path for shard in shards if shard.version]
    catalogue, read = Catalogue(Neighbours(paths)), cache(readable_features)
    found: dict[str, Features] = {}
    for path in paths:
        with suppress(Error):
            if (member := catalogue.member_through_link(path)) and (features := read(member.info)):
                found[path] = features
    return found


def readable_features(info: DatasetInfo) -> Features | None:
    """Metadata that cannot be read describes nothing here: `verify` reports it, and an edit refuses to follow it."""
    from tfredit.sidecars.tfds.features import Features

    with suppress(Error):
        return Features.of(info)
    return None


def _common(one: Description, other: Description) -> Description:
    """What holds in both of two datasets."""
    if one.class_names != other.class_names:
        one, other = one._replace(class_names=()), other._replace(class_names=())
    if one.shape != other.shape and one.form in ("image", "mask"):
        one, other = one._replace(shape=None), other._replace(shape=None)
    return one if one == other else Description("unknown", "tfds")
