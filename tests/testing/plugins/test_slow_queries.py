import re

import pytest

SEED = """
    import pytest

    @pytest.fixture
    def db(mongoemu_db):
        mongoemu_db.orders.insert_many({"_id": n, "user": n % 3, "total": n} for n in range(20))
        mongoemu_db.users.insert_many({"_id": n, "name": str(n)} for n in range(3))
        mongoemu_db.orders.create_index("total")
        return mongoemu_db
"""


def test_the_marker_fails_a_test_with_the_commands_at_fault(project):
    project.write(
        conftest=SEED,
        test_a="""
        import pytest

        pytestmark = pytest.mark.mongoemu(no_scans=True)

        @pytest.mark.mongoemu(max_commands=2)
        def test_within_limits(db):
            db.orders.find_one({"total": 5})
            db.orders.count_documents({})

        @pytest.mark.mongoemu(max_commands=1)
        def test_too_many(db):
            db.users.find_one(1)
            db.users.find_one(2)

        @pytest.mark.mongoemu(max_commands=5)
        def test_scan(db):
            db.orders.delete_many({"user": 1})

        @pytest.mark.mongoemu(no_scans=False)
        def test_exempt(db):
            db.orders.delete_many({"user": 1})

        @pytest.mark.xfail(strict=True)
        def test_known_scan(db):
            db.orders.find_one({"user": 1})

        def test_own_failure_comes_first(db):
            assert db.orders.find_one({"user": 7}), "own failure"

        def test_without_server():
            pass

        @pytest.mark.mongoemu(max_queries=1)
        def test_misspelt(db):
            pass
        """,
    )
    output = project.run()
    assert "4 failed, 2 passed, 1 xfailed, 1 error" in output
    assert re.search(r"max_commands=1, but the test sent 2:\n.* find test.users ", output)
    assert re.search(r"these scanned a collection:\n.* delete test.orders COLLSCAN", output)
    assert "index { user: 1 } serves delete test.orders" in output
    assert "own failure" in output
    assert "need a mongoemu fixture" in output
    assert "takes only the keywords rollback, max_commands, no_scans" in output


@pytest.mark.parametrize("arguments", [(), ("-p", "xdist", "-n", "2")])
def test_the_report_names_shapes_tests_and_indexes(project, arguments):
    project.write(
        conftest=SEED,
        test_a="""
        import pytest

        @pytest.mark.parametrize("user", [1, 2])
        def test_scan(db, user):
            list(db.orders.find({"user": user}))

        def test_sort(db):
            list(db.orders.find({"total": {"$gt": 5}}).sort("user", -1))

        def test_loop(db):
            for order in db.orders.find():
                db.users.find_one(order["user"])

        def test_join(db):
            join = {"from": "orders", "localField": "_id", "foreignField": "user", "as": "orders"}
            list(db.users.aggregate([{"$lookup": join}]))
        """,
    )
    report = project.run("--mongoemu-report", *arguments).partition("mongoemu report")[2]
    assert report.splitlines()[1:-1] == [
        "collection scan: find test.orders {'user':number}",
        "    index: { user: 1 }",
        "    sent by test_a.py::test_scan[1] and 1 more",
        "collection scan: join test.orders {'user':'$localField'}",
        "    index: { user: 1 }",
        "    sent by test_a.py::test_join",
        "repeated 20 times in one test (N+1): find test.users {'_id':number}",
        "    sent by test_a.py::test_loop",
        "sort in memory: find test.orders {'total':{'$gt':number}} sort { user: -1 }",
        "    index: { user: -1, total: 1 }",
        "    sent by test_a.py::test_sort",
    ]
