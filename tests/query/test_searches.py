"""Text and geospatial indexes find what a full scan would, and read little to do so."""

import random

import pytest

SCORE = {"$meta": "textScore"}
CENTRES = [[0, 0], [180, 10], [45, 35.26], [-100, 89.5]]  # also at the grid's seams, and a pole


def scattered(centre, count, spread):
    chance = random.Random(1)
    for _ in range(count):
        x, y = (each + chance.uniform(-spread, spread) for each in centre)
        yield [(x + 180) % 360 - 180, min(y, 90)]


def examined(collection, query, limit=0):
    return collection.find(query, limit=limit).explain()["executionStats"]["totalDocsExamined"]


@pytest.mark.parametrize("kind", ["2d", "2dsphere"])
@pytest.mark.parametrize("centre", CENTRES)
def test_an_index_finds_the_points_that_a_scan_does(client, kind, centre):
    places = client.db.places
    places.insert_many({"g": pair} for pair in scattered(centre, 400, 2))
    within = {"g": {"$geoWithin": {"$centerSphere": [centre, 0.02]}}}
    scanned = places.distinct("_id", within)
    places.create_index([("g", kind)])
    near = {"near": centre, "spherical": True, "maxDistance": 0.02, "distanceField": "d"}
    nearest = list(places.aggregate([{"$geoNear": near}]))

    assert 0 < len(scanned) < 400
    assert places.distinct("_id", within) == scanned
    assert sorted(place["_id"] for place in nearest) == scanned
    assert nearest == sorted(nearest, key=lambda place: place["d"])


@pytest.mark.parametrize("kind", ["2d", "2dsphere"])
def test_a_small_search_reads_few_points(client, kind):
    places = client.db.places
    places.insert_many({"g": pair} for pair in scattered([10, 50], 5000, 5))
    places.create_index([("g", kind)])

    assert examined(places, {"g": {"$geoWithin": {"$centerSphere": [[10, 50], 0.003]}}}) < 100
    for start in ([10, 50], [-60, -20]):
        assert examined(places, {"g": {"$nearSphere": start}}, limit=5) < 400


def test_a_large_shape_is_found_from_a_point_inside_it(client):
    areas = client.db.areas
    areas.create_index([("g", "2dsphere")])
    ring = [[0, 0], [60, 0], [60, 50], [0, 50], [0, 0]]
    areas.insert_one({"_id": "large", "g": {"type": "Polygon", "coordinates": [ring]}})
    areas.insert_many({"g": pair} for pair in scattered([30, 20], 200, 1))
    point = {"$geometry": {"type": "Point", "coordinates": [30, 20]}}

    assert areas.distinct("_id", {"g": {"$geoIntersects": point}}) == ["large"]
    assert areas.find_one({"g": {"$near": point}})["_id"] == "large"


def test_an_update_that_moves_points_outward_changes_each_once(client):
    places = client.db.places
    places.insert_many({"g": pair, "moves": 0} for pair in scattered([0, 0], 300, 1))
    places.create_index([("g", "2d")])
    places.update_many({"g": {"$near": [0, 0]}}, {"$inc": {"g.0": 20, "moves": 1}})

    assert places.distinct("moves") == [1]


def test_a_text_search_reads_only_the_documents_with_its_terms(client):
    notes = client.db.notes
    notes.insert_many({"t": f"note number{n % 100}"} for n in range(1000))
    notes.create_index([("t", "text")])

    assert examined(notes, {"$text": {"$search": "number7 number8"}}) == 20


def test_scores_survive_writes_between_batches(client):
    notes = client.db.notes
    notes.create_index([("t", "text")])
    notes.insert_many({"t": "green tea"} for _ in range(10))
    scores = []
    for note in notes.find({"$text": {"$search": "tea"}}, {"s": SCORE}, batch_size=2):
        notes.update_many({}, {"$inc": {"reads": 1}})
        scores.append(note["s"])

    assert scores == [0.75] * 10


def test_portuguese_has_the_stems_of_mongods_older_stemmer(client):
    client.db.c.create_index([("t", "text")], default_language="portuguese")
    plan = client.db.c.find({"$text": {"$search": "evolução evoluções evoluir"}}).explain()
    terms = plan["queryPlanner"]["winningPlan"]["parsedTextQuery"]["terms"]
    assert terms == ["evolu", "evoluca", "evoluco"]
