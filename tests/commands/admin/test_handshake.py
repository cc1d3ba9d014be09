import pytest


@pytest.mark.parametrize("length, code", [(400, None), (600, 185), (2000, 185)])
def test_client_metadata_may_have_512_bytes(bare, length, code):
    metadata = {"driver": {"name": "a" * length, "version": "1"}, "os": {"type": "Linux"}}
    assert bare.run({"hello": 1, "client": metadata}).get("code") == code
