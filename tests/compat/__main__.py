"""`python -m tests.compat record|check [FAMILY ...]`"""

import argparse
import sys

import mongoemu
from mongoemu.versions import VERSIONS
from tests.compat import families
from tests.mongod import reference_mongod


def record(names, options):
    with reference_mongod(options.server_version) as port:
        for family in names:
            new = families.record(family, port, options.afresh, options.server_version)
            for case, answer in new if options.show else ():
                print(f"{case.text}\n  {answer}")
            print(f"{family}: {len(new)} recorded")
    return 0


def check(names, options):
    different, version = 0, options.server_version
    with mongoemu.Server(port=0, server_version=version) as server:
        for family in names:
            cases = families.cases(family, version)
            selected = [case for case in cases if options.case in (None, case.digest)]
            reports = families.differences(family, server.port, selected, version)
            if options.accept:
                families.note_unmatched(family, version, reports)
            for digest, report in list(reports.items())[: options.most]:
                print(digest, report)
            print(f"{family}: {len(reports)} of {len(selected)} differ")
            different += len(reports)
    return bool(different)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("action", choices=("record", "check"))
parser.add_argument("family", nargs="*", help="default: all")
parser.add_argument("--afresh", action="store_true", help="record known answers again")
parser.add_argument("--show", action="store_true", help="print what was recorded")
parser.add_argument("--most", type=int, default=20, help="differences to print for a family")
parser.add_argument("--case", metavar="DIGEST", help="check only this case")
parser.add_argument("--server-version", choices=VERSIONS, default=families.BASE)
parser.add_argument("--accept", action="store_true", help="list the differences in unmatched.txt")
arguments = parser.parse_intermixed_args()
if arguments.accept and (arguments.case or arguments.server_version == families.BASE):
    parser.error(f"--accept is for whole families, and not for {families.BASE}")
action = record if arguments.action == "record" else check
sys.exit(action(arguments.family or families.FAMILIES, arguments))
