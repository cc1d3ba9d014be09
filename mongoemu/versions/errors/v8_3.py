"""The rules that turn 8.0's errors into 8.3's."""

from mongoemu.versions.errors.rewording import ANY_CODE, CAUSE, Rewording, Rule
from mongoemu.versions.errors.type_lists import WHOLE_TYPE_LISTS

_IS_VIEW = "Namespace <ns> is a view, not a collection"

_COMMANDS = (
    Rule(
        ANY_CODE,
        "^PlanExecutor error during aggregation",
        "Executor error during aggregate command on namespace: <ns>",
    ),
    Rule(ANY_CODE, "^Executor error during distinct command", r"\g<0> on namespace: <ns>"),
    *(
        Rule(
            code,
            "^MapReduce internal error",
            "Executor error during MapReduce command on namespace: <ns>",
        )
        for code in (8, 139)
    ),
    Rule(
        ANY_CODE,
        r"error processing query: ns=(?!\S*Tree: \$or).*?\n"
        f" planner returned error{CAUSE}(?!Failed to)",
        "",
    ),
    Rule(ANY_CODE, r"\b(nan|inf|[\d.]+e[+-]\d+)\.0\b", r"\1"),
    Rule(
        14,
        r"^\$readPreference has incorrect type: .* got (.*)",
        r"BSON field 'request.$readPreference' is the wrong type '\1', expected type 'object'",
    ),
    Rule(ANY_CODE, r"^BSON field 'request\.", "BSON field 'FindCommandRequest.", None, ("find",)),
    Rule(ANY_CODE, r"^BSON field 'request\.", "BSON field '<command>."),
    Rule(14, r"distinctCommandRequest(?=\.(maxTimeMS|\w+Concern))", "distinct"),
    Rule(
        2,
        "^(-.*) value for maxTimeMS is out .*",
        r"BSON field 'maxTimeMS' value must be >= 0, actual value '\1'",
    ),
    Rule(2, "^Scale factor must be greater than zero", r"\g<0> and less than or equal to 2^50"),
    Rule(
        9,
        "^Cannot specify both an update and remove=",
        "Cannot specify both an 'update' and 'remove'=",
    ),
    Rule(9, "^(Cannot specify both) (upsert|new)=true and remove=", r"\1 '\2'=true and 'remove'="),
    Rule(
        9, "^Cannot specify arrayFilters and remove=", "Cannot specify 'arrayFilters' and 'remove'="
    ),
    Rule(9, "^(Cannot specify) arrayFilters (and a pipeline)", r"\1 'arrayFilters' \2"),
    Rule(ANY_CODE, f"^unable to parse collation{CAUSE}", "", commands=("planCacheSetFilter",)),
    Rule(14, r"The field 'name' (must be a bool)", r"The field 'hidden' \1"),
    *WHOLE_TYPE_LISTS,
    Rule(14, r"(expected types '\[[\w, ]*)'\]", r"\1]'"),
    Rule(72, "{ enforceFastCount: true }", r"\g<0> or { enforceFastSize: true }"),
    Rule(
        263,
        "^This command is not supported in transactions",
        "Cannot run '<command>' in a multi-document transaction.",
        commands=("buildInfo",),
    ),
    Rule(323, r"^BSON field '\w+\.", "BSON field '"),
    Rule(
        103742,
        "illegal embedded NUL byte in write concern ",
        "w has illegal embedded NUL byte, w: ",
        9,
    ),
    Rule(31032, ".+", "illegal embedded NUL byte", 9527900),
    Rule(
        4926900,
        "; expected '8.0' or '8.2' or '8.3'",
        ". Expected one of the following versions: ''8.3', '8.2', '8.0'",
    ),
    Rule(6789101, "mongoS", "router"),
)
_CATALOG = (
    *(
        Rule(code, "^collection name has invalid", "Collection name has invalid", 73)
        for code in (14, 73)
    ),
    Rule(9, r' or \{"\$\*\*": "columnstore"\}', ""),
    Rule(
        48,
        r"^namespace (\S+) already exists, but is a view on \S+ rather than [^.]*$",
        r"namespace '\1' already exists, but is a view",
    ),
    Rule(73, r"(Namespace \S*) (is not a valid collection name)", r"\1\2"),
    Rule(73, r"(?<=\S)is not a valid coll", r" \g<0>", None, ("validateDBMetadata",)),
    Rule(
        263,
        r"^Stage not supported .*\$_internalListCollections",
        f"Operation not permitted in transaction{CAUSE}Aggregation stage $listClusterCatalog "
        "cannot run within a multi-document transaction.",
    ),
    Rule(
        48,
        "^A view already exists. NS: (.*)",
        r"Namespace \1 is a view, not a collection",
        166,
        ("cloneCollectionAsCapped",),
    ),
    Rule(72, r"(since last epoch \S+) for time-series collections,", r"\1"),
    Rule(2, "^Collection name must be provided", new_code=73),
    Rule(
        73,
        "^Invalid namespace specified '([^.]*)'$",
        r"Invalid namespace specified: \1",
        None,
        ("planCacheClear", "count"),
    ),
    Rule(48, r"^namespace ([^' ]+) already", r"namespace '\1' already"),
    Rule(48, r"(?<=is a view on )(\S+) rather than (\S+)$", r"'\1' rather than '\2'"),
    Rule(166, "^Cannot (validate a view|run aggregation on timeseries .*)", _IS_VIEW),
    Rule(
        166,
        "Taking (.*) lock for timeseries is not allowed",
        r"Namespace \1 is a view, not a collection",
    ),
    Rule(ANY_CODE, r"(?<=initialization on namespace)(?=\S)", " "),
)
_EXPRESSIONS = (
    Rule(17310, new_code=17046),
    Rule(40086, "evaluates to a string as", "evaluates to a string or regular expression as"),
    Rule(40096, r"\$indexOfArray", new_code=9711600),
    Rule(40097, r"\$indexOfArray", new_code=9711601),
    Rule(
        40533,
        r"\$\w+ requires a string for the timezone argument, but was given a (\w+) .*",
        r"timezone must evaluate to a string, found \1",
        40517,
    ),
    Rule(51744, new_code=10503902),
    Rule(51745, "be a string,", "be a string or regular expression,", 10503903),
    Rule(51746, new_code=10503904),
    Rule(5439012, new_code=5166307),
)
_PIPELINES = (
    Rule(2, "can be used as percentile", "can be used as a percentile"),
    Rule(26, "requires a geo index to run", "needs a collection to run"),
    Rule(
        73,
        "can only be run with {aggregate: 1}",
        "can only be run with database or cluster-level aggregation {aggregate: 1}",
    ),
    Rule(
        16606,
        "requires a 'distanceField' option as a",
        "requires that the 'distanceField' option is a",
    ),
    Rule(9, r"^\$lookup requires either 'pipeline' or both", "$lookup requires both or neither of"),
    Rule(
        9,
        r"^\$graphLookup with syntax .*",
        "$graphLookup 'from' field must be a string, but found object",
    ),
    Rule(166, f"^MapReduce internal error{CAUSE}", ""),
    Rule(
        73, r"^Invalid output namespace (\S+) for .*", r"Namespace \1is not a valid collection name"
    ),
    Rule(28747, "must not be negative", "must be a positive integer"),
)

REWORDING = Rewording(*_COMMANDS, *_CATALOG, *_EXPRESSIONS, *_PIPELINES)
