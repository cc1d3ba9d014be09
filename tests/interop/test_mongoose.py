from tests.interop.clients import PROGRAMS, run


def test_a_bookshop_prints_the_same_as_on_mongod(emulator, router, mongod):
    expected = run("node", PROGRAMS / "mongoose.js", mongod).splitlines()
    assert 'balance {"$numberDecimal":"9.90"}' in expected
    for uri in (emulator, router):
        assert run("node", PROGRAMS / "mongoose.js", uri).splitlines() == expected
