"""The families of cases, and the files of mongod's answers.

For each case a file has a comment that shows it, then its digest and its replies, one to a line.
"""

import importlib
from pathlib import Path

from tests.compat.client import Client
from tests.compat.runner import Runner

_LONGEST_COMMENT = 200
_BETWEEN_REPLIES, _REPLY_BREAK = " ; ", "\n         ; "
_FOLDER = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (_FOLDER / "cases").glob("[a-z]*.py"))


def cases(family):
    return importlib.import_module(f"tests.compat.cases.{family}").CASES


def _answer_file(family):
    return _FOLDER / "answers" / f"{family}.txt"


def recorded(family):
    path = _answer_file(family)
    text = path.read_text().replace(_REPLY_BREAK, _BETWEEN_REPLIES) if path.exists() else ""
    return dict(line.split(" ", 1) for line in text.splitlines() if not line.startswith("#"))


def _entry(case, answer):
    comment = f"{case.text} on {case.setup}"[:_LONGEST_COMMENT].rstrip()
    return f"# {comment}\n{case.digest} {answer.replace(_BETWEEN_REPLIES, _REPLY_BREAK)}\n"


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
    lines = {case.digest: _entry(case, known[case.digest]) for case in cases(family)}
    _answer_file(family).parent.mkdir(exist_ok=True)
    _answer_file(family).write_text("".join(lines.values()))
    return new


def differences(family, port, digest=None):
    """By digest, a report for each case that the server at `port` answers unlike mongod."""
    expected = recorded(family)
    selected = [case for case in cases(family) if digest in (None, case.digest)]
    return {
        case.digest: f"{case.text}\n  on      {case.setup[:400]}\n"
        f"  mongod  {expected.get(case.digest, '(not recorded)')}\n  ours    {answer}"
        for case, answer in answers(selected, port)
        if answer != expected.get(case.digest)
    }
