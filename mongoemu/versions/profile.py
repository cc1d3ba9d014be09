"""The named values in which the versions of MongoDB differ."""

from collections.abc import Mapping
from typing import Any

from mongoemu.versions.errors.rewording import Rewording
from mongoemu.versions.layouts import Layout

MEMORY_LIMIT = 100 * 2**20


class Profile:
    """How MongoDB 8.0 behaves. The modules for the other versions override what differs.

    Whether a command, field, operator or stage exists is stated where it is registered, not here.
    """

    version = "8.0"  # also the feature compatibility version
    release = "8.0.23"  # the mongod whose answers were recorded
    wire_version = 25
    older_compatibility_versions: tuple[str, ...] = ("7.0", "7.3")
    reword = Rewording()
    layouts: Mapping[str, Layout] = {}  # by the name of a command, a stage or a section of a reply

    # Commands
    disabled_commands: Mapping[str, tuple[int, str]] = {}  # always fail with this code and message
    also_stable: tuple[str, ...] = ()  # commands that joined version 1 of the Stable API after 8.0
    executor_in_errors: tuple[str, ...] = ("bulkWrite",)  # prefix errors with "executor error"
    integer_ok_on_views: tuple[str, ...] = ("count", "distinct")  # reply `ok: 1`, not `ok: 1.0`
    clears_plans_of_series = False  # `planCacheClear` accepts a time-series collection
    connections_have_uuids = False  # the reply of `connectionStatus` has `uuid`
    checks_distinct_key = True  # `distinct` refuses a key that a projection would refuse
    id_first_without_collection = False  # with no collection, `cursor.id` precedes `firstBatch`
    ends_cursors_early = False  # after a sort or in a pipeline, a limit saves the last `getMore`
    skips_impossible_queries = True  # a `find` that can match nothing opens no cursor
    upsert_creates_first = True  # a malformed upsert by `findAndModify` still makes its collection
    checks_whole_id = True  # updates refuse `$`-prefixed fields at any depth of `_id`
    bad_find_aborts = False  # a malformed `find` aborts its transaction
    cluster_parameters: tuple[str, ...] = ("changeStreamOptions", "defaultMaxTimeMS")
    batches_deletes_in_reverse = True  # a multi-delete removes each batch from last to first
    validate_shows_timestamp = True  # the reply of `validate` has `readTimestamp`
    validate_describes_indexes = False  # `validate` shows each index's `spec` and `isMultikey`

    # Indexes and collections
    sphere_index_version = 3  # the default `2dsphereIndexVersion`
    create_compares_kinds = False  # `create` says so if a plain collection has a view's name
    drops_missing_indexes = False  # `dropIndexes` ignores names that no index has
    hidden_conflicts = True  # `createIndexes` fails if an existing index differs only in `hidden`
    least_commit_quorum = 0  # `createIndexes` raises a smaller `commitQuorum` to this
    checks_capped_size_first = True  # a negative capped size is reported before a missing source
    ttl_on_capped = True  # capped collections may have TTL indexes
    error_and_log = False  # a stored `validationAction: "errorAndLog"` is understood
    searches_views = False  # Atlas allows search indexes on views
    finds_and_modifies_series = True  # `findAndModify` accepts a time-series collection
    mixes_series_changes = True  # `collMod` takes `timeseries` together with other changes
    dollar_in_series_fields = True  # `timeField` and `metaField` may start with `$`

    # Filters
    null_matches_undefined = False  # `{a: null}` matches the BSON type undefined
    near_shows_bad_point = False  # the error for a malformed `$near` point quotes it
    longest_regex = 32764  # in characters

    # Expressions
    converts_binary = True  # `$convert` takes `format`, and an object for `to`
    wide_convert = False  # `$convert` takes `base` and `byteOrder`, and reads and writes JSON
    regex_separators = False  # `$split`, `$replaceOne` and `$replaceAll` take regular expressions
    array_index_variables = False  # `$map`, `$filter` and `$reduce` have `$$IDX`, `arrayIndexAs`
    score_metadata = False  # `$meta` has "score", and `$sort` accepts the search scores
    whole_divisor_is_int = False  # `{$mod: [7, 3.0]}` is an integer, not a double
    exact_logarithm_bases: tuple[int, ...] = (2, 10)  # for others, a decimal `$log` is ln x / ln b
    computed_field_names = True  # the `field` of `$getField` may be any expression
    empty_object_is_literal = True  # as the `field` of `$setField`; otherwise it is not constant
    zoned_dates_end_in_z = False  # the default format of `$dateToString` keeps "Z" in any zone
    early_dates_lose_a_second = True  # in `$dateAdd`, for dates before 1970 with milliseconds
    folds_let = False  # `$let` inlines its constant variables, and skips those that it never reads
    commands_without_variables: tuple[str, ...] = ("count", "distinct")  # these lack `$$NOW`
    now_is_constant = False  # `$$NOW` is known early enough for `let`, `$bucket` and `$shift`

    # Stages
    disabled_stages: tuple[str, ...] = ("$rankFusion",)  # known, but behind a feature flag
    slot_engine = True  # a leading `$group` or `$lookup` runs in the slot-based engine
    slot_iso_year_is_int = True  # in the slot-based engine `$isoWeekYear` is an int, not a long
    slot_set_tests_take_null = True  # slot-based `$setEquals` and `$setIsSubset` accept null
    slot_skips_unread_fields = True  # a `$project` computes only what the next `$group` reads
    match_passes_dotted_copies = True  # `$match` on `w.x` moves before `{$set: {"w.x": "$k"}}`
    record_id_survives_sort = False  # `$meta: "recordId"` works after a pipeline's `$sort`
    top_needs_sort_key = False  # `$top` and its relatives refuse `sortBy: {}`
    moves_shared_rankings = True  # `$group` puts `$top`s with the same `sortBy` after other fields
    plain_constant_sums = True  # `{$sum: 0.1}` adds without compensating for rounding errors
    rewrites_n_of_one = False  # `$firstN` becomes `$first` if `n` is 1 or 1.5; `$topN` likewise
    stable_sort = False  # sorting keeps the input's order for ties; otherwise as `std::sort` does
    sort_keys_may_repeat = False  # `$sort` accepts the same field twice
    documents_may_name_collection = False  # a join on `$documents` may also have `from` or `coll`
    computed_distances = True  # `minDistance` and `maxDistance` of `$geoNear` may be expressions
    geo_near_needs_field = True  # `$geoNear` requires `distanceField`
    geo_near_refuses_unknown = True  # `$geoNear` fails on an option that it does not know
    geo_near_checks_query = False  # `$geoNear` refuses a `query` that has `$near` or `$text`
    plan_cache_stats_options = True  # `$planCacheStats` takes `allHosts`
    rank_ties_by = "path"  # in `$rank`, "value" tells null from missing; "sort key" enters arrays
    smallest_sample = 0  # the least `size` that `$sample` accepts
    plans_id_operators_by_id = False  # `{_id: {$eq: 1}}` is planned like `{_id: 1}`
    count_checks_name = False  # `$count` itself refuses the name `_id`, not the `$group` it becomes
    facet_names_inner_stage = False  # `$facet`'s error names the stage inside a sub-pipeline
    typed_lookup_arguments = False  # `$lookup` reports bad arguments as commands do
    merges_on_null = False  # the `on` fields of `$merge` may be null or missing
    merge_checks_target_early = False  # `$merge` checks its target when parsed, also with no `on`
    merge_sorts_new_fields = True  # `$merge` adds new fields in order of name, as `$set` does
    buckets_keep_input_order = True  # `$bucketAuto` accumulates in input order, not in key order
    deviation_counts_non_finite = True  # NaN in a sliding `$stdDevPop` skews all later results
    densify_starts_at_bound = False  # if not, months from March 31 may start on March 29
    densify_skips_first_gap = True  # `bounds: "full"` leaves a partition's first one-step gap open
    densifies_empty_ranges = False  # `$densify` fills `bounds: [2, 2]`, and an empty input

    # Change events
    event_has_namespace_type = True  # a `create` event has `nsType`
    looked_up_document_last = False  # `updateLookup` puts `fullDocument` after the other fields

    # `explain`
    express_stages = True  # a lookup by a unique key skips planning, as `EXPRESS_IXSCAN`
    stages_name_collection = False  # stages that read a collection have `nss`
    eof_shows_reason = False  # an `EOF` stage has a `type`
    bounds_end_in_point_zero = True  # index bounds show "inf.0" and "nan.0"
    distinct_shape_has_projection = True  # index filters see `{_id: 0, key: 1}` in a `distinct`
    distinct_shows_projection = True  # the projection of a covered `distinct` is shown, not `{}`
    count_has_query_shape = False  # `count` has `queryShapeHash`, and is echoed as it was parsed
    plans_show_expr_comparisons = False  # a stage's filter keeps `$_internalExprLt` and the like
    explained_parameters: Mapping[str, object] = {
        "internalQueryFacetBufferSizeBytes": MEMORY_LIMIT,
        "internalQueryFacetMaxOutputDocSizeBytes": MEMORY_LIMIT,
        "internalLookupStageIntermediateDocumentMaxSizeBytes": MEMORY_LIMIT,
        "internalDocumentSourceGroupMaxMemoryBytes": MEMORY_LIMIT,
        "internalQueryMaxBlockingSortMemoryUsageBytes": MEMORY_LIMIT,
        "internalQueryProhibitBlockingMergeOnMongoS": 0,
        "internalQueryMaxAddToSetBytes": MEMORY_LIMIT,
        "internalDocumentSourceSetWindowFieldsMaxMemoryBytes": MEMORY_LIMIT,
        "internalQueryFrameworkControl": "trySbeRestricted",
        "internalQueryPlannerIgnoreIndexWithCollationForRegex": 1,
    }

    def laid_out(self, part: str, fields: dict[str, Any]) -> dict[str, Any]:
        """One part of a reply, with the fields that it has in this version."""
        return self.layouts[part](fields) if part in self.layouts else fields

    def cannot_use(self, what: str) -> str:
        """The prefix of errors about something that was stored under another version."""
        return (
            f"the stored {what} cannot be used while the server answers as MongoDB {self.version}"
        )
