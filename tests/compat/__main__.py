"""`python -m tests.compat record|check [FAMILY ...]`"""

import argparse
import sys

import mongoemu
from tests.compat import families
from tests.mongod import reference_mongod


def record(names, options):
    with reference_mongod() as port:
        for family in names:
            new = families.record(family, port, options.afresh)
            for case, answer in new if options.show else ():
                print(f"{case.text}\n  {answer}")
            print(f"{family}: {len(new)} recorded")
    return 0


def check(names, options):
    different = 0
    with mongoemu.Server(port=0) as server:
        for family in names:
            reports = families.differences(family, server.port, options.case)
            for digest, report in list(reports.items())[: options.most]:
                print(digest, report)
            print(f"{family}: {len(reports)} of {len(families.cases(family))} differ")
            different += len(reports)
    return bool(different)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("action", choices=("record", "check"))
parser.add_argument("family", nargs="*", help="default: all")
parser.add_argument("--afresh", action="store_true", help="record known answers again")
parser.add_argument("--show", action="store_true", help="print what was recorded")
parser.add_argument("--most", type=int, default=20, help="differences to print for a family")
parser.add_argument("--case", metavar="DIGEST", help="check only this case")
arguments = parser.parse_args()
action = record if arguments.action == "record" else check
sys.exit(action(arguments.family or families.FAMILIES, arguments))
