"""How MongoDB 8.3 differs from 8.0."""

from bson import Int64

from mongoemu.versions.errors.v8_3 import REWORDING
from mongoemu.versions.layouts import FIRST, LAST, Layout, moved
from mongoemu.versions.profile import Profile

_LAYOUTS = {
    **dict.fromkeys(("IXSCAN", "OR"), Layout({"dupsDropped": {"peakTrackedMemBytes": 0}})),
    "SORT": Layout({"spills": {"spilledRecords": 0, "spilledBytes": 0}}),
    "DISTINCT_SCAN": Layout(
        {
            "isPartial": {"isShardFiltering": False, "isFetching": False},
            "keysExamined": {"docsExamined": 0, "chunkSkips": 0, "orphanChunkSkips": 0},
        }
    ),
    "$cursor": Layout({"optimizationTimeMillis": {"cursorType": "regular"}}),
    "$merge": Layout({"whenNotMatched": {"allowMergeOnNullishValues": True}}),
    "$group": Layout({LAST: {"$willBeMerged": False}}),
    "$listCatalog.indexes": Layout(lacks=["head", "backgroundSecondary"]),
    "profile": Layout({"slowms": {"slowinprogms": Int64(5000)}}),
    "validate": Layout(
        {
            FIRST: {**moved("valid repaired"), "repairMode": "None"},
            "uuid": {
                "fastCountType": "legacySizeStorer",
                **moved("warnings errors extraIndexEntries missingIndexEntries"),
                **moved("nInvalidDocuments nNonCompliantDocuments nrecords corruptRecords"),
            },
        }
    ),
}


class _Profile(Profile):
    version = "8.3"
    release = "8.3.7"
    wire_version = 28
    older_compatibility_versions = ("8.0", "8.2")
    reword = REWORDING
    layouts = _LAYOUTS

    also_stable = ("renameCollection",)
    executor_in_errors = ("bulkWrite", "update", "delete", "count", "aggregate")
    integer_ok_on_views = ("distinct",)
    clears_plans_of_series = True
    connections_have_uuids = True
    checks_distinct_key = False
    ends_cursors_early = True
    validate_shows_timestamp = False
    validate_describes_indexes = True
    sphere_index_version = 4
    create_compares_kinds = True
    drops_missing_indexes = True
    least_commit_quorum = 1
    error_and_log = True
    searches_views = True
    mixes_series_changes = False
    dollar_in_series_fields = False

    near_shows_bad_point = True

    wide_convert = True
    regex_separators = True
    array_index_variables = True
    score_metadata = True
    exact_logarithm_bases = ()
    early_dates_lose_a_second = False
    folds_let = True

    disabled_stages = ("$listExtensions", "$listMqlEntities")
    slot_iso_year_is_int = False
    slot_set_tests_take_null = False
    slot_skips_unread_fields = False
    match_passes_dotted_copies = False
    record_id_survives_sort = True
    top_needs_sort_key = True
    rewrites_n_of_one = True
    geo_near_needs_field = False
    geo_near_checks_query = True
    rank_ties_by = "sort key"
    smallest_sample = 1
    plans_id_operators_by_id = True
    count_checks_name = True
    facet_names_inner_stage = True
    typed_lookup_arguments = True
    merges_on_null = True
    merge_checks_target_early = True
    merge_sorts_new_fields = False
    deviation_counts_non_finite = False
    densify_starts_at_bound = True

    looked_up_document_last = True

    stages_name_collection = True
    eof_shows_reason = True
    bounds_end_in_point_zero = False
    distinct_shape_has_projection = False
    count_has_query_shape = True
    explained_parameters = dict.fromkeys(
        (
            "internalQueryFacetBufferSizeBytes",
            "internalDocumentSourceGroupMaxMemoryBytes",
            "internalQueryMaxBlockingSortMemoryUsageBytes",
            "internalDocumentSourceSetWindowFieldsMaxMemoryBytes",
        )
    ) | dict(Profile.explained_parameters)


PROFILE = _Profile()
