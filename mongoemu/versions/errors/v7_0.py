"""The rules that turn 8.0's errors into 7.0's."""

from mongoemu.versions.errors.rewording import ANY_CODE, CAUSE, Rewording, Rule
from mongoemu.versions.errors.type_lists import WHOLE_TYPE_LISTS

_AGGREGATE = ("aggregate",)
_ADVICE = ". Consider using $getField or $setField."
_PATH_PREFIX = rf"(Consider using \$getField or|\$facet pipeline names must) [^:]*{CAUSE}"

_COMMANDS = (
    Rule(ANY_CODE, r"^(Executor error during find command): \S+", r"\1"),
    Rule(ANY_CODE, f"collection scan stopped[^']*?readSource: [^:]*{CAUSE}", ""),
    Rule(ANY_CODE, "^BSON field 'distinctCommandRequest", "BSON field 'distinct"),
    Rule(ANY_CODE, r"^BSON field 'request(?=\.api)", "BSON field 'APIParametersFromClient"),
    Rule(
        ANY_CODE,
        r"^BSON field 'request(?=\.(lsid|txnNumber|autocommit|startTransaction))",
        "BSON field 'OperationSessionInfo",
    ),
    Rule(ANY_CODE, r"^BSON field 'create\.clusteredIndex\.", "BSON field 'create."),
    Rule(ANY_CODE, r"^BSON field 'bulkWrite\.ops\.(?=\D)", "BSON field 'bulkWrite."),
    Rule(2, r"^BSON field '(?!maxTimeMS)\w+' value must be [<>]", new_code=51024),
    Rule(
        2,
        r"^BSON field 'maxTimeMS' value must be >= 0, actual value '(.*)'",
        r"\1 value for maxTimeMS is out of range [0, 2147483647]",
        commands=("find",),
    ),
    Rule(2, "^BSON field 'maxTimeMS' value must be [<>]", new_code=51024),
    Rule(
        14,
        r'^"readConcern" had the wrong type.* found (?!null)(.*)',
        r"BSON field 'aggregate.readConcern' is the wrong type '\1', expected type 'object'",
        14,
        _AGGREGATE,
    ),
    Rule(14, r'^"readConcern" had the wrong .*', "readConcern field should be an object", 9),
    Rule(
        40415,
        r"^BSON field 'readConcern\.(.*)' is .*",
        r"Unrecognized option in readConcern: \1",
        72,
    ),
    Rule(ANY_CODE, r"'readConcern\.provenance'", "'ReadConcernArgs::parse.provenance'"),
    Rule(2, "^Invalid command format: the 'aggregate' field", new_code=9),
    Rule(7749501, r"stages\.$", "stages", 9),
    Rule(14, r"^BSON field 'FindCommandRequest\.maxTimeMS' .*", "maxTimeMS must be a number", 2),
    Rule(
        14,
        "^collection name has invalid type ",
        "collection name has invalid type: ",
        14,
        _AGGREGATE,
    ),
    Rule(14, "^collection name has invalid type ", new_code=2),
    Rule(
        2,
        r"^Enumeration value '(.*)' for field 'readPreference\.mode'.*",
        r"Could not parse $readPreference mode '\1'. Only the modes 'primary', 'primaryPreferred', "
        "'secondary', 'secondaryPreferred', and 'nearest' are supported.",
    ),
    Rule(14, r"Expected 17,", "Expected timestamp,"),
    *WHOLE_TYPE_LISTS,
    Rule(323, r"(?<=versioned-api)\.$", ""),
    Rule(324, r"(?<=Version 1)\.$", ""),
    Rule(
        263,
        r"^Cannot run .*system\.views' .*",
        "Cannot query system.views within a transaction",
        51071,
    ),
    Rule(
        40415,
        r"^BSON field '\$currentOp\.(.*)' is .*",
        r"Unrecognized option '\1' in $currentOp stage.",
        9,
    ),
    Rule(2, "^Unknown action type in privilege set: '(.*)'", r"Unrecognized action: \1"),
    Rule(2, r"^resource: {(\w+): false} must be true", r"\1 must be true when specified", 9),
    Rule(
        2,
        "^resource(: .* conflicts with resource type '(db|collection)| pattern must contain).*",
        "resource must set both db and collection or neither, but not exactly one.",
        9,
    ),
    Rule(
        9,
        r"^The \$v update field .*",
        "Unknown modifier: $v. Expected a valid update modifier or pipeline-style update "
        "specified as an array",
    ),
    Rule(2, "^'actions' field of privilege .*", "missing actions field", 9),
    Rule(40414, r".*privileges\.actions' is missing.*", "missing actions field", 9),
)
_CATALOG = (
    Rule(48, r"(but is a view on \S+ rather than [^.]*)$", r"\1."),
    Rule(72, "^Capped collection size must be greater than zero", "invalid command spec"),
    Rule(
        72,
        "option cannot (overflow int64_t when cast as milliseconds|exceed time since last).*",
        "option must be within an acceptable range, try a lower number",
    ),
    Rule(73, r"^Invalid namespace specified:? '?([^.']*)'?$", r"Invalid namespace specified '\1.'"),
    Rule(
        73,
        r"^Invalid collection name specified '\$cmd\.aggregate'",
        "Invalid namespace specified '<ns>'",
    ),
    Rule(73, r"^(Invalid collection name specified '[^.]*\..*)'$", r"\1"),
    Rule(73, r"^(Invalid \$\w+ target namespace: '[^.]*)'$", r"\1.'"),
    Rule(73, r"^invalid \$\w+ namespace: [^.]*$", r"\g<0>."),
    Rule(73, r"Namespace [^. ]*(?= is not)", r"\g<0>.", None, ("aggregate", "validateDBMetadata")),
    Rule(73, "^namespace cannot have", "namespaces cannot have"),
    Rule(
        73,
        r"(Invalid pipeline for view .*'\$documents') can only .*",
        r"\1 cannot be used in a view definition",
    ),
    Rule(7268700, " or view.$", "."),
    Rule(7406103, "Found: timeseries: ", "Found: "),
)
_FILTERS = (
    Rule(2, r"\$not argument must be a regex or an object", "$not needs a regex or a document"),
    Rule(2, r"\$not argument must be a non-empty object", "$not cannot be empty"),
    Rule(2, r"(\$(and|or|nor)) argument must be an array", r"\1 must be an array"),
    Rule(2, r"\$\w+ argument must be a non-empty array", "$and/$or/$nor must be a nonempty array"),
    Rule(
        2,
        r"\$\w+ argument's entries must be objects",
        "$or/$and/$nor entries need to be full objects",
    ),
    Rule(2, "as arg to non-equality predicate", "as arg to predicate"),
    Rule(
        2,
        "Cannot insert undefined into InListData",
        "InMatchExpression equality cannot be undefined",
    ),
    Rule(ANY_CODE, r"(?m)( \$in \[ [^\n]*[^ ])\]$", r"\1 ]"),
    Rule(
        2,
        "Expected geojson geometry with type Point, .*",
        "Point must only contain numeric elements, instead got type array",
    ),
    Rule(
        ANY_CODE,
        r"(\nProj: [^\n]*\n)(?= planner returned error)",
        r'\1Collation: { locale: "simple" }\n',
        commands=("update", "findAndModify"),
    ),
    Rule(291, r"using min\(\)/max\(\) a hint", new_code=51173),
)
_PIPELINES = (
    *(Rule(code, _PATH_PREFIX, "") for code in (15998, 16410, 16411, 16412)),
    Rule(16410, r"(start with '\$'), given .*", rf"\1{_ADVICE}"),
    Rule(16412, r"(contain '\.'), given .*", rf"\1{_ADVICE}"),
    Rule(16411, "(may not contain ').*", r"\1"),
    Rule(
        14,
        "A pipeline must be an array of objects",
        "'pipeline' option must be specified as an array",
    ),
    Rule(
        14,
        r"^Field '(backtrace|idle\w+|truncateOps)' should be",
        r"The '\1' parameter of the $currentOp stage must be",
        9,
    ),
    Rule(25278, "argument$", "option as a String", 16606),
    Rule(
        224,
        "sorting by searchScore.*",
        "$meta sort by 'searchScore' metadata is not supported",
        31218,
    ),
    Rule(9, "'featureFlagRankFusionFull' .*", "Unsupported argument to $meta: score", 17308),
    Rule(17308, r"Unsupported \$meta field", "Unsupported argument to $meta"),
    Rule(40415, r"^BSON field '\$currentOp' .*", "Unrecognized option '' in $currentOp stage.", 9),
    Rule(40218, f"^Failed to determine whether [^:]*{CAUSE}", ""),
    Rule(40238, "(must specify one accumulator): .*", r"\1"),
    Rule(
        51270,
        "Invalid empty sub-projection: .*",
        "An empty sub-projection is not a valid value. Found empty object at path",
    ),
    Rule(5371603, r"\$\w+ (?=must be specified)", "(None) "),
    Rule(6347902, new_code=6347903),
    Rule(8745900, new_code=40400),
)

REWORDING = Rewording(*_COMMANDS, *_CATALOG, *_FILTERS, *_PIPELINES)
