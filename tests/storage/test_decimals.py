import pytest
from bson import Decimal128

from mongoemu_storage.values.decimals import from_decimal128, from_decimal128s


@pytest.mark.parametrize(
    "texts",
    [
        "1.50 0.00 184467440737095516.15",
        "1.50 184467440737095516.16",
        "184467440737095516.16 184467440737095516.17",
        "-1.50 -0.00",
        "1.5 1.50",
        "1E+6111 0E+6111",
        "1E-6176",
        "Infinity Infinity",
        "NaN NaN",
    ],
)
def test_a_column_of_decimals_is_read_as_each_one_is(texts):
    values = list(map(Decimal128, texts.split()))
    assert list(map(str, from_decimal128s(values))) == [str(from_decimal128(v)) for v in values]
