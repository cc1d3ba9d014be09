from tests.interop.clients import run
from tests.launch.seeding.script_values import STORED, script_of, stored_values


def test_the_built_in_runners_values_are_mongoshs(emulator, tmp_path):
    (tmp_path / "values.js").write_text(script_of(STORED), "utf-8")
    run("mongosh", emulator, "--quiet", tmp_path / "values.js")
    assert stored_values(emulator) == STORED
