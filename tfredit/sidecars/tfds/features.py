"""The files that describe the features of a TFDS dataset: features.json, and the class names beside it."""

from __future__ import annotations

from tfredit.errors import Error
from tfredit.records.descriptions import Description
from tfredit.sidecars.tfds.info import MALFORMED, DatasetInfo, Document, unexpected_content
from tfredit.sidecars.tfds.survey.findings import Survey
from tfredit.sidecars.tfds.survey.fit import mismatches
from tfredit.sidecars.tfds.tree import Tree
from tfredit.storage.files import read_bytes
from tfredit.storage.paths import basename

FEATURES = "features.json"
NOTES = ("metadata.json", "LICENSE")  # the files of a dataset that say nothing of its records


class Features:
    def __init__(self, info: DatasetInfo, document: Document | None) -> None:
        self.document = document
        inline = info.document.content.get("features")  # TFDS prefers this copy, where there is one.
        self.path = document.file.path if document and not inline else info.path
        self.content = inline or (document.content if document else {})
        try:
            self.tree = Tree(self.content)
            leaves = [leaf for leaf in self.tree.leaves() if leaf.descriptions() and leaf.node.has_classes]
        except MALFORMED as error:
            raise unexpected_content(self.path, error) from None
        files = info.neighbours.find_all(info.folder, [leaf.labels_file for leaf in leaves])
        self.labels = {basename(file.path): read_bytes(file) for file in files}

    @classmethod
    def of(cls, info: DatasetInfo) -> Features | None:
        """None for an old dataset, whose features are only in its builder's code."""
        file = info.neighbours.find(info.folder, FEATURES)
        if not file and not info.document.content.get("features"):
            return None
        return cls(info, Document(file) if file else None)

    def descriptions(self) -> dict[str, Description]:
        return {
            key: each._replace(class_names=class_names(self.labels.get(leaf.labels_file, b"")))
            if each.form in ("class", "mask")
            else each
            for leaf in self.tree.leaves()
            for key, each in leaf.descriptions().items()
        }

    def check(self, survey: Survey) -> None:
        """Refuse records from elsewhere that TFDS could not read as these features."""
        for mismatch in mismatches(self.tree, survey):
            raise Error(mismatch.sentence("would hold"), hint="Write to another folder.", path=self.path)


def class_names(labels_file: bytes) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, labels_file.decode(errors="replace").split("\n"))))
