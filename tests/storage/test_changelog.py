import pytest

from mongoemu_storage.log import changelog
from mongoemu_storage.log.changelog import Change, ChangeLog, Source
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.namespaces import Namespace

MB = 1024 * 1024
SOURCE = Source(Namespace("a", "c"), None, {})


def write(log, megabytes):
    document = bytes(MB)
    for _ in range(megabytes):
        log.append([Change("replace", SOURCE, 1, document, document)])


@pytest.mark.parametrize("data", [0, 20 * MB])
def test_an_unread_log_keeps_little_more_than_the_data(data):
    log = ChangeLog(Clock())
    log.economize(lambda: data)
    write(log, 100)
    assert log.bytes == pytest.approx(changelog.UNREAD_LIMIT_BYTES + data, abs=3 * MB)


def test_a_log_that_has_been_read_keeps_its_whole_limit():
    log = ChangeLog(Clock())
    log.economize(lambda: 0)
    log.keep_in_full()
    write(log, 50)
    assert log.start == 0


def test_an_update_counts_its_diff():
    diff = {"u": {"text": "x" * MB}}
    change = Change("update", SOURCE, 1, b"", b"", diff)
    assert change.detail == diff
    assert change.size() > MB
