"""The commands that manage users and roles. Each case removes those that it made."""

from tests.compat.tables import DB, script

CLEAN_UP = ({"dropAllUsersFromDatabase": 1}, {"dropAllRolesFromDatabase": 1})
ANN = {"createUser": "ann", "pwd": "secret", "roles": ["read"]}
SHOW_ANN = {"usersInfo": "ann"}
FIND_IN_C = {"resource": {"db": DB, "collection": "c"}, "actions": ["find"]}
CLERK = {"createRole": "clerk", "privileges": [FIND_IN_C], "roles": []}
SHOW_CLERK = {"rolesInfo": "clerk", "showPrivileges": True}


def case(*commands):
    return script(*commands, *CLEAN_UP, ignore=("userId",))


def without(command, field):
    return {name: value for name, value in command.items() if name != field}


BAD_ROLES = [
    5,
    [5],
    ["nothing"],
    ["root"],
    [{"role": "read"}],
    [{"db": "admin"}],
    [{"role": 5, "db": "admin"}],
    [{"role": "a", "db": "admin"}, {"role": "b", "db": "admin"}],
]

CASES = [
    *(
        case({**ANN, **fields}, SHOW_ANN)
        for fields in [
            {},
            {"createUser": ""},
            {"createUser": 5},
            {"createUser": "a\0b"},
            {"pwd": ""},
            {"pwd": 5},
            {"pwd": "\u0007"},
            {"roles": []},
            {"roles": [{"role": "root", "db": "admin"}]},
            {"customData": {"desk": 4}},
            {"customData": 5},
            {"mechanisms": []},
            {"mechanisms": ["PLAIN"]},
            {"mechanisms": ["SCRAM-SHA-1"]},
            {"mechanisms": ["SCRAM-SHA-256"]},
            {"digestPassword": False},
            {"digestPassword": False, "mechanisms": ["SCRAM-SHA-1"]},
            {"unknown": 1},
            {"$db": "local"},
            *({"roles": roles} for roles in BAD_ROLES),
        ]
    ),
    case(without(ANN, "pwd")),
    case(without(ANN, "roles")),
    case(ANN, ANN),
    *(
        case(ANN, command, SHOW_ANN)
        for command in [
            {"updateUser": "ann"},
            {"updateUser": "bob", "pwd": "other"},
            {"updateUser": "ann", "pwd": "other"},
            {"updateUser": "ann", "pwd": ""},
            {"updateUser": "ann", "roles": ["dbAdmin"], "customData": {"a": 1}},
            {"updateUser": "ann", "roles": ["nothing"]},
            {"updateUser": "ann", "mechanisms": ["SCRAM-SHA-256"]},
            {"dropUser": "ann"},
            {"dropUser": "bob"},
            {"grantRolesToUser": "ann", "roles": ["read"]},
            {"grantRolesToUser": "ann", "roles": []},
            {"grantRolesToUser": "ann", "roles": ["nothing"]},
            {"grantRolesToUser": "bob", "roles": ["read"]},
            {"revokeRolesFromUser": "ann", "roles": ["read", "dbAdmin"]},
            {"revokeRolesFromUser": "ann", "roles": []},
            {"revokeRolesFromUser": "ann", "roles": ["nothing"]},
            {"revokeRolesFromUser": "bob", "roles": ["read"]},
        ]
    ),
    case(
        {**ANN, "mechanisms": ["SCRAM-SHA-1"]},
        {"updateUser": "ann", "mechanisms": ["SCRAM-SHA-256"]},
    ),
    *(
        case({**ANN, "createUser": "bob", "customData": {"a": 1}}, ANN, command)
        for command in [
            {"usersInfo": 1},
            {"usersInfo": 2},
            {"usersInfo": True},
            {"usersInfo": "nobody"},
            {"usersInfo": ["bob", {"user": "ann", "db": DB}]},
            {"usersInfo": {"user": "ann"}},
            {"usersInfo": 1, "filter": {"user": "bob"}},
            {"usersInfo": 1, "showCustomData": False},
            {"usersInfo": 1, "showPrivileges": True},
            {"usersInfo": "ann", "showPrivileges": True, "filter": {}},
            {"usersInfo": "ann", "showAuthenticationRestrictions": True, "filter": {}},
        ]
    ),
    *(
        case({**CLERK, **fields}, SHOW_CLERK)
        for fields in [
            {},
            {"createRole": ""},
            {"createRole": "read"},
            {"$db": "local"},
            {"roles": ["nothing"]},
            {"roles": ["clerk"]},
            {"roles": [{"role": "root", "db": "admin"}]},
            {"privileges": [5]},
            {"privileges": [{}]},
            {"privileges": [{**FIND_IN_C, "actions": ["fly"]}]},
            {"privileges": [{**FIND_IN_C, "actions": []}]},
            {"privileges": [FIND_IN_C, {**FIND_IN_C, "actions": ["insert"]}]},
            *(
                {"privileges": [{**FIND_IN_C, "resource": resource}]}
                for resource in [
                    {},
                    {"db": DB},
                    {"db": DB, "collection": ""},
                    {"db": "other", "collection": ""},
                    {"db": "", "collection": ""},
                    {"cluster": True},
                    {"cluster": False},
                    {"cluster": True, "db": DB},
                    {"anyResource": True},
                ]
            ),
        ]
    ),
    case(CLERK, CLERK),
    *(
        case(CLERK, command, SHOW_CLERK)
        for command in [
            {"updateRole": "clerk"},
            {"updateRole": "clerk", "privileges": []},
            {"updateRole": "clerk", "roles": ["clerk"]},
            {"updateRole": "nothing", "roles": []},
            {"updateRole": "read", "roles": []},
            {"dropRole": "clerk"},
            {"dropRole": "read"},
            {"dropRole": "nothing"},
            {
                "grantPrivilegesToRole": "clerk",
                "privileges": [{**FIND_IN_C, "actions": ["remove"]}],
            },
            {"grantPrivilegesToRole": "clerk", "privileges": []},
            {"grantPrivilegesToRole": "read", "privileges": [FIND_IN_C]},
            {"revokePrivilegesFromRole": "clerk", "privileges": [FIND_IN_C]},
            {"revokePrivilegesFromRole": "nothing", "privileges": [FIND_IN_C]},
            {"grantRolesToRole": "clerk", "roles": []},
            {"revokeRolesFromRole": "clerk", "roles": ["read"]},
            {"rolesInfo": 1},
            {"rolesInfo": 1, "showPrivileges": True},
            {"rolesInfo": ["clerk", "read", "nothing"]},
            {"rolesInfo": "clerk", "showAuthenticationRestrictions": True},
        ]
    ),
    case(
        CLERK,
        {"createRole": "boss", "privileges": [], "roles": ["clerk"]},
        {"rolesInfo": "boss", "showPrivileges": True},
        {"grantRolesToRole": "clerk", "roles": ["boss"]},
    ),
    case(
        CLERK,
        {**ANN, "roles": ["clerk"]},
        {"usersInfo": "ann", "showPrivileges": True},
        {"dropRole": "clerk"},
        SHOW_ANN,
    ),
]

RESTRICTED = {
    "authenticationRestrictions": [
        {"serverAddress": ["127.0.0.5/8"], "clientSource": ["127.0.0.1"]},
        {"clientSource": ["::1"]},
    ]
}
WITH_RESTRICTIONS = {"showAuthenticationRestrictions": True}
CASES += [
    case({**ANN, "authenticationRestrictions": value})
    for value in [
        5,
        [5],
        [{}],
        [{"unknown": 1}],
        *([{"clientSource": v}] for v in ("::1", [5], ["x"], ["1.2.3.4/33"], ["1.2.3.4/x"])),
    ]
]
CASES += [
    case(
        {**CLERK, **RESTRICTED},
        {**CLERK, "createRole": "boss", "roles": ["clerk"], **RESTRICTED},
        {"rolesInfo": "boss", **WITH_RESTRICTIONS},
        {"updateRole": "clerk", "authenticationRestrictions": []},
        {"rolesInfo": "clerk", **WITH_RESTRICTIONS},
    ),
    case(
        {**CLERK, "authenticationRestrictions": [{"clientSource": ["1.1.1.1"]}]},
        {**ANN, "roles": ["clerk"], "customData": {}, **RESTRICTED},
        SHOW_ANN,
        {**SHOW_ANN, "showPrivileges": True},
        {**SHOW_ANN, **WITH_RESTRICTIONS},
        {"updateUser": "ann", "authenticationRestrictions": []},
        {**SHOW_ANN, **WITH_RESTRICTIONS},
    ),
]
