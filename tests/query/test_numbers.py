import decimal

from bson import Decimal128, Int64
from hypothesis import given, settings
from hypothesis import strategies as st

from mongoemu.query import numbers
from mongoemu.query.expressions.arithmetic import decimal_functions


@settings(deadline=None, database=None)
@given(st.sampled_from("+-"), st.integers(0, 10**34 - 1), st.integers(-6176, 6111))
def test_decimals_convert_as_bson_converts_them(sign, coefficient, exponent):
    value = Decimal128(f"{sign}{coefficient}E{exponent}")
    number = numbers.from_decimal128(value)
    assert number.as_tuple() == value.to_decimal().as_tuple()
    assert numbers.to_decimal128(number) == value


def test_the_threads_decimal_context_is_neither_used_nor_changed():
    strict = decimal.Context(prec=2, traps=[decimal.Inexact, decimal.FloatOperation])
    with decimal.localcontext(strict) as context:
        assert numbers.add(Decimal128("1"), 0.5) == Decimal128("1.500000000000000")
        assert str(decimal_functions.exp(decimal.Decimal(1))).startswith("2.718281828459045235")
        assert decimal.getcontext() is context
        assert not any(context.flags.values())


def test_only_integers_that_become_a_double_have_overflowed():
    largest = Int64(2**63 - 1)
    assert numbers.overflowed(largest, 1, numbers.add(largest, 1))
    assert not numbers.overflowed(largest, 1.0, numbers.add(largest, 1.0))
    assert not numbers.overflowed(2**31 - 1, 1, numbers.add(2**31 - 1, 1))
