"""The facts in which one version of MongoDB differs from the others."""

from collections.abc import Mapping

from mongoemu.versions.errors.rewording import Rewording
from mongoemu.versions.registry import Span

MEMORY_LIMIT = 100 * 2**20


class Profile:
    """The values here are those of 8.0. Each version's module overrides some.

    Which commands, fields, operators and stages exist is not here: their own entries say that.
    """

    version = "8.0"  # also the feature compatibility version
    release = "8.0.23"  # the one whose answers were recorded
    wire_version = 25
    older_compatibility_versions: tuple[str, ...] = ("7.0", "7.3")
    reword = Rewording()

    # Commands
    disabled_commands: Mapping[str, tuple[int, str]] = {}  # built in, but refused with this error
    executor_in_errors: tuple[str, ...] = ("bulkWrite",)  # commands that name the failing step
    integer_ok_on_views: tuple[str, ...] = ("count", "distinct")  # `ok: 1`, not `ok: 1.0`
    clears_plans_of_series = False  # otherwise `planCacheClear` refuses a time series
    checks_distinct_key = True  # as it would a projection
    id_first_without_collection = False  # the order of the fields of `find`'s cursor
    sorted_limit_ends_cursor = False  # when a first batch holds the whole limit
    cluster_parameters: tuple[str, ...] = ("changeStreamOptions", "defaultMaxTimeMS")
    batches_deletes_in_reverse = True
    validate_shows_timestamp = True

    # Indexes and collections
    sphere_index_version = 3
    drops_missing_indexes = False  # `dropIndexes` passes over those that do not exist
    hidden_conflicts = True  # in `createIndexes`, with an index that differs only in `hidden`
    checks_capped_size_first = True  # otherwise a missing source outranks a negative size
    ttl_on_capped = True
    finds_and_modifies_series = True
    dollar_in_series_fields = True  # whether `timeField` and `metaField` may start with `$`

    # Filters
    null_matches_undefined = False

    # Expressions
    converts_binary = True  # `$convert` has `format`, and an object for `to`
    whole_divisor_is_int = False  # `$mod` of an integer by 3.0 is an integer
    exact_logarithm_bases: tuple[int, ...] = (
        2,
        10,
    )  # `$log` of decimals divides two `$ln` for others
    computed_field_names = True  # in `$getField`
    zoned_dates_end_in_z = False  # in the default format of `$dateToString`
    early_dates_lose_a_second = True  # in `$dateAdd`, if before 1970 and not on a whole second
    evaluates_unread_variables = True  # of `$let`, so that their errors show
    commands_without_variables: tuple[str, ...] = ("count", "distinct")  # they have no `$$NOW`

    # Stages
    slot_engine = True  # see `query.slot_engine`
    slot_iso_year_is_int = True  # `$isoWeekYear` is a long in the classic engine
    slot_set_equals_takes_null = True
    match_passes_dotted_copies = True  # of `{$set: {"w.x": "$k"}}`, wrongly if `w` is an array
    top_needs_sort_key = False  # otherwise `sortBy: {}` is allowed
    stable_sort = False  # otherwise ties are left as `std::sort` leaves them
    sort_keys_may_repeat = False
    documents_may_name_collection = False  # in `$unionWith`, which then ignores the collection
    computed_distances = True  # `minDistance` and `maxDistance` of `$geoNear` may be expressions
    rank_ties_by = "path"  # "value" tells null from missing; "sort key" looks inside arrays
    smallest_sample = 0
    plans_id_operators_by_id = False  # `{_id: {$eq: 1}}` then keeps a group out of that engine
    count_checks_name = False  # otherwise the `$group` that `$count` becomes refuses `_id`
    typed_lookup_arguments = False  # checked as the fields of commands are
    merges_on_null = False
    merge_sorts_new_fields = True  # as an upsert with `$set` does
    buckets_keep_input_order = True  # for the accumulators of `$bucketAuto`
    deviation_counts_non_finite = True  # in a sliding window, which skews all later results
    densify_starts_at_bound = False  # otherwise a step back and forth from it: March 31 is March 29
    densifies_empty_ranges = False  # `bounds: [2, 2]`, and partitions of an input with no documents

    # Change events
    event_has_namespace_type = True
    looked_up_document_last = False

    # `explain`
    explain_lacks: frozenset[str] = frozenset()
    express_stages = True
    stages_name_collection = False
    index_filter_first = False  # `indexFilterSet` stands before `parsedQuery`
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

    def cannot_use(self, what: str) -> str:
        """How an error begins if stored data, written under another version, is at fault."""
        return (
            f"the stored {what} cannot be used while the server answers as MongoDB {self.version}"
        )

    def since(self, version: str) -> bool:
        """For a form of an operator or stage that came later than the operator or stage did."""
        return self.version in Span(since=version)
