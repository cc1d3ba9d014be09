import pymongo
import pytest
from pymongo.driver_info import DriverInfo

from mongoemu.testing.clients import shared_client


@pytest.mark.skipif(pymongo.version_tuple < (4, 14), reason="append_metadata is new in 4.14")
def test_a_library_can_add_its_name_to_a_fixtures_client(server):
    with shared_client({"host": server.uri}) as client:
        client.append_metadata(DriverInfo("beanie", "2.0"))
        assert client.options.pool_options.metadata["driver"]["name"].endswith("|mongoemu|beanie")
