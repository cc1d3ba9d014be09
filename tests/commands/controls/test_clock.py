"""Setting the clock."""

from datetime import UTC, datetime, timedelta, timezone

import pytest


def now(client):
    pipeline = [{"$documents": [{"now": "$$NOW"}]}]
    return next(client.test.aggregate(pipeline))["now"].replace(minute=0, second=0, microsecond=0)


def test_it_goes_to_the_past_and_things_expire_from_there(server, client):
    server.set_clock(datetime(2001, 2, 3, 6, tzinfo=timezone(timedelta(hours=2))))
    assert now(client) == datetime(2001, 2, 3, 4)
    client.test.c.create_index("at", expireAfterSeconds=86400)
    client.test.c.update_one({}, {"$currentDate": {"at": True}}, upsert=True)
    server.set_clock(datetime(2001, 2, 3, 20))
    assert client.test.c.find_one()["at"].year == 2001
    client.admin.command("emuSetClock", datetime(2001, 2, 5))
    assert (now(client), client.test.c.find_one()) == (datetime(2001, 2, 5), None)
    server.reset()
    assert now(client).year >= datetime.now(UTC).year - 1


@pytest.mark.parametrize(
    ("when", "error"),
    [(datetime(1960, 1, 1), ValueError), (datetime(2200, 1, 1), ValueError), ("2001", TypeError)],
)
def test_a_time_that_it_cannot_show_is_refused(server, when, error):
    with pytest.raises(error):
        server.set_clock(when)
