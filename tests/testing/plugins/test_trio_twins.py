import pytest

# The packages of this environment are no part of the project under test.
CONFTEST = """
    import importlib.metadata
    from types import SimpleNamespace as Package

    importlib.metadata.distributions = lambda: [
        Package(name="mongoemu", requires=["trio>=0.30"]),
        Package(name="anyio", requires=['trio>=0.32; extra == "trio"']),
        {}
    ]
"""
TEST = """
    import pytest

    {}
    @pytest.mark.anyio
    async def test_async({}):
        pass
"""
CHOICE = "@pytest.mark.parametrize('anyio_backend', ['asyncio', 'trio'], indirect=True)"
FIXTURE = (
    "anyio_backend = pytest.fixture(params=['asyncio', 'trio'])(lambda request: request.param)"
)
PINNED = "trio==0.30.0 \\\n    --hash=sha256:00\n    # via mongoemu\nzope==1\n"


def run(project, *arguments, before="", package=""):
    test = TEST.format(before, "anyio_backend" * bool(before))
    project.write(conftest=CONFTEST.format(package), test_a=test)
    return project.run("-p", "anyio.pytest_plugin", *arguments)


def test_our_trio_adds_no_run(project):
    (project.folder / "requirements.txt").write_text(PINNED)
    assert "1 passed, 1 deselected" in run(project)


@pytest.mark.parametrize("before", [CHOICE, FIXTURE, "import trio"])
def test_a_run_that_the_tests_chose_stays(project, before):
    assert "2 passed in" in run(project, before=before)


def test_runs_stay_in_a_project_that_names_trio(project):
    (project.folder / "pyproject.toml").write_text("[dependency-groups]\ndev = ['anyio[trio]']")
    assert "2 passed in" in run(project)


@pytest.mark.parametrize(
    "package",
    [
        "Package(name='pytest-trio', requires=['trio >=0.22'])",
        "Package(name='trio', read_text={'INSTALLER': 'pip', 'REQUESTED': ''}.get)",
    ],
)
def test_runs_stay_where_trio_was_installed_for_another_reason(project, package):
    assert "2 passed in" in run(project, package=package)


def test_a_run_that_is_selected_by_name_stays(project):
    assert "1 passed in" in run(project, "test_a.py::test_async[trio]")
