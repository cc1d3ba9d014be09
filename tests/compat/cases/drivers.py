"""Requests in the shapes that drivers and object mappers send, and replies that they rely on."""

from tests.compat.tables import CURSOR, script

MORE = {"getMore": CURSOR, "collection": "c"}

CASES = [
    *(
        script(
            {"find": "c", "batchSize": 1},
            {**MORE, "readConcern": {"level": level}},
            documents=[{}, {}],
        )
        for level in ("local", "available", "majority", "linearizable", "snapshot")
    ),
    script({"listCollections": 1, "cursor": {}, "filter": {"name": "none"}, "nameOnly": True}),
    script({"update": "c", "updates": [{"q": {}, "u": [{"$none": True}]}]}, documents=[{}]),
]
