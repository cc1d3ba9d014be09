"""The families of cases, and the files of mongod's answers.

For each case a file has a comment that shows it, then its digest and its replies, one to a line.
The files in `answers/` are 8.0's. Those in another version's folder hold the answers that differ
from 8.0's, and say `same` for a sample of the rest. Its `unmatched.txt` lists the cases that
mongoemu does not answer as that version does.
"""

import importlib
from pathlib import Path

from mongoemu.versions import DEFAULT
from tests.compat.client import Client
from tests.compat.runner import Runner

BASE = DEFAULT.version
_SAME = "same"
_ONE_SAMPLED_IN = 16
_LONGEST_COMMENT = 200
_BETWEEN_REPLIES, _REPLY_BREAK = " ; ", "\n         ; "
_FOLDER = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (_FOLDER / "cases").glob("[a-z]*.py"))


def cases(family, version=BASE):
    written = importlib.import_module(f"tests.compat.cases.{family}").CASES
    return [case for case in written if version in case.versions]


def _answer_file(family, version):
    return _FOLDER / "answers" / ("" if version == BASE else version) / f"{family}.txt"


def _read(family, version):
    path = _answer_file(family, version)
    text = path.read_text().replace(_REPLY_BREAK, _BETWEEN_REPLIES) if path.exists() else ""
    return dict(line.split(" ", 1) for line in text.splitlines() if not line.startswith("#"))


def _write(family, version, entries):
    path = _answer_file(family, version)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(entries))
    if not path.stat().st_size:
        path.unlink()


def recorded(family, version=BASE):
    own = {digest: answer for digest, answer in _read(family, version).items() if answer != _SAME}
    return own if version == BASE else _read(family, BASE) | own


def _entry(case, answer, shown=True):
    comment = f"# {case.text} on {case.setup}"[: _LONGEST_COMMENT + 2].rstrip() + "\n"
    return f"{comment * shown}{case.digest} {answer.replace(_BETWEEN_REPLIES, _REPLY_BREAK)}\n"


def answers(selected, port):
    with Client(port) as client:
        runner = Runner(client)
        try:
            for case in selected:
                yield case, runner.answer(case)
        finally:
            runner.close()


def record(family, port, afresh, version=BASE):
    """Ask mongod for the answers that may be missing, or for all, and drop those no case needs."""
    known = {} if afresh else _read(family, version)
    selected = cases(family, version)
    new = list(answers([case for case in selected if case.digest not in known], port))
    known.update({case.digest: answer for case, answer in new})
    base = {} if version == BASE else _read(family, BASE)
    entries = {}
    for case in selected:
        answer = known[case.digest]
        if answer not in (_SAME, base.get(case.digest)):
            entries[case.digest] = _entry(case, answer, shown=case.digest not in base)
        elif int(case.digest, 16) % _ONE_SAMPLED_IN == 0:
            entries[case.digest] = _entry(case, _SAME, shown=False)
    _write(family, version, entries.values())
    return new


def replayed(family, version):
    """The cases for `make test`: all of 8.0, and of another version those that its file names."""
    if version == BASE:
        return cases(family)
    named = _read(family, version).keys() - _read("unmatched", version).keys()
    return [case for case in cases(family, version) if case.digest in named]


def note_unmatched(family, version, digests):
    others = {key: name for key, name in _read("unmatched", version).items() if name != family}
    listed = sorted((name, key) for key, name in (others | dict.fromkeys(digests, family)).items())
    _write("unmatched", version, (f"{key} {name}\n" for name, key in listed))


def differences(family, port, selected, version=BASE):
    """By digest, a report for each case that the server at `port` answers unlike mongod."""
    expected = recorded(family, version)
    return {
        case.digest: f"{case.text}\n  on      {case.setup[:400]}\n"
        f"  mongod  {expected.get(case.digest, '(not recorded)')}\n  ours    {answer}"
        for case, answer in answers(selected, port)
        if answer != expected.get(case.digest)
    }
