"""The families of cases, and the files of mongod's answers: a case's digest, then its answer."""

import importlib
from pathlib import Path

from tests.compat.client import Client
from tests.compat.runner import Runner

_FOLDER = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (_FOLDER / "cases").glob("[a-z]*.py"))


def cases(family):
    return importlib.import_module(f"tests.compat.cases.{family}").CASES


def _answer_file(family):
    return _FOLDER / "answers" / f"{family}.txt"


def recorded(family):
    path = _answer_file(family)
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(line.split(" ", 1) for line in lines)


def answers(selected, port):
    with Client(port) as client:
        runner = Runner(client)
        try:
            for case in selected:
                yield case, runner.answer(case)
        finally:
            runner.close()


def record(family, port, afresh):
    """Ask mongod for the answers that are missing, or for all, and drop those no case needs."""
    known = {} if afresh else recorded(family)
    new = list(answers([case for case in cases(family) if case.digest not in known], port))
    known.update({case.digest: answer for case, answer in new})
    lines = {case.digest: f"{case.digest} {known[case.digest]}\n" for case in cases(family)}
    _answer_file(family).parent.mkdir(exist_ok=True)
    _answer_file(family).write_text("".join(lines.values()))
    return new


def differences(family, port):
    """A report for each case that the server at `port` answers differently from mongod."""
    expected = recorded(family)
    return [
        f"{case.text}\n  on      {case.setup[:400]}\n"
        f"  mongod  {expected.get(case.digest, '(not recorded)')}\n  ours    {answer}"
        for case, answer in answers(cases(family), port)
        if answer != expected.get(case.digest)
    ]
