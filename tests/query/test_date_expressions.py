import freezegun
import pytest

from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import DATE_TYPES, date_from_millis


def evaluate(spec, document):
    return compile_expression(spec, Context(None, None)).evaluate(document)


@pytest.mark.parametrize(
    "spec",
    [
        {"$dateTrunc": {"date": "$date", "unit": "month"}},
        {"$dateAdd": {"startDate": "$date", "unit": "day", "amount": 1, "timezone": "Asia/Tokyo"}},
        {"$toDate": {"$toString": "$date"}},
    ],
)
def test_frozen_time_does_not_change_the_type_of_dates(spec):
    document = {"date": date_from_millis(1_600_000_000_000)}
    expected = evaluate(spec, document)
    with freezegun.freeze_time("2001-02-03"):
        result = evaluate(spec, document)
    assert type(result) in DATE_TYPES
    assert result == expected


def test_a_very_long_string_is_refused_even_with_on_error():
    ending = ". " * 2000
    with pytest.raises(MongoError) as refusal:
        evaluate(
            {"$convert": {"input": "$a", "to": "date", "onError": 0}}, {"a": f"2020-01-15 {ending}"}
        )
    assert refusal.value.code == codes.NotImplemented
