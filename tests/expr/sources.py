from tfredit.records.values import common_kind, fit


class Row:
    """A Source made of plain Python values."""

    def __init__(self, features, index=7, position=2, file="data/train-1.tfrecord"):
        self.index, self.position, self.file = index, position, file
        self.features = {}
        for name, given in features.items():
            values = given if isinstance(given, list) else [given]
            kind = common_kind(values)
            self.features[name] = (kind, [fit(value, kind) for value in values])

    def __contains__(self, name):
        return name in self.features

    def read(self, name):
        return self.features.get(name, (None, []))


ROW = Row(
    {
        "label": 3,
        "prediction": 4,
        "zero": 0,
        "big": 2**53 + 1,
        "score": 0.1,
        "odd": float("nan"),
        "filename": "cat_12.jpg",
        "path": "gs://b/x/Café.png",
        "id": "007",
        "empty": "",
        "binary": b"\xff\x00a",
        "box": [0.5, 0.25, 0.125, 1.0],
        "xmin": [0.1, 0.6],
        "xmax": [0.5, 0.5],
        "tokens": [1, 2, 3],
        "names": ["cat", "dog"],
        "none": [],
        "image/class-id.v2": 1,
        "my name}": 1,
        "3d/points": 1,
        "order": 1,
    }
)
