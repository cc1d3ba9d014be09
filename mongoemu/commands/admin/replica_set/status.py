"""The form of the reply to `replSetGetStatus`, for one member or several."""

from bson import Int64

from mongoemu.node.state import Node
from mongoemu.node.topology import SETTINGS_DEFAULTS, Progress
from mongoemu_storage.values.types import Document, date_from_millis, timestamp


def member_status(
    node: Node,
    entry: Document,
    state: tuple[int, str],
    progress: Progress | None,
    elected: int | None,
) -> Document:
    """A member's own row in `replSetGetStatus`. An arbiter has no `progress`."""
    topology = node.topology
    row = {
        "_id": entry["_id"],
        "name": entry["host"],
        "health": 1.0,
        "state": state[0],
        "stateStr": state[1],
        "uptime": int(node.clock.monotonic() - node.started),
    }
    if progress is not None:
        optime, date = progress
        row |= {
            "optime": optime,
            "optimeDate": date,
            "optimeWritten": optime,
            "optimeWrittenDate": date,
            **{f"last{step}WallTime": date for step in ("Applied", "Durable", "Written")},
        }
    row |= {"syncSourceHost": "", "syncSourceId": -1, "infoMessage": ""}
    if elected is not None:
        row |= {
            "electionTime": timestamp(elected),
            "electionDate": topology.progress_at(elected)[1],
        }
    return row | {
        "configVersion": topology.config["version"],
        "configTerm": topology.term,
        "self": True,
        "lastHeartbeatMessage": "",
    }


def set_status(
    node: Node, rows: list[Document], counts: tuple[int, ...], own: Progress, committed: Progress
) -> Document:
    asked = next(row for row in rows if "self" in row)
    counted = ("majorityVote", "writeMajority", "votingMembers", "writableVotingMembers")
    steps = ("applied", "durable", "written")
    return {
        "set": node.topology.set_name,
        "date": date_from_millis(node.clock.millis()),
        "myState": asked["state"],
        "term": Int64(node.topology.term),
        **{name: asked[name] for name in ("syncSourceHost", "syncSourceId")},
        "heartbeatIntervalMillis": Int64(SETTINGS_DEFAULTS["heartbeatIntervalMillis"]),
        **{f"{name}Count": count for name, count in zip(counted, counts)},
        "optimes": {
            "lastCommittedOpTime": committed[0],
            "lastCommittedWallTime": committed[1],
            "readConcernMajorityOpTime": committed[0],
            **{f"{step}OpTime": own[0] for step in steps},
            **{f"last{step.title()}WallTime": own[1] for step in steps},
        },
        "lastStableRecoveryTimestamp": committed[0]["ts"],
        "members": rows,
    }
