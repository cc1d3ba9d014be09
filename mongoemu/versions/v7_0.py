"""How MongoDB 7.0 differs from 8.0."""

from types import MappingProxyType

from mongoemu.versions.errors.v7_0 import REWORDING
from mongoemu.versions.layouts import FIRST, Layout, moved
from mongoemu.versions.profile import Profile

_LAYOUTS = {
    "explain": Layout(lacks=["queryShapeHash"]),
    "queryPlanner": Layout(
        {"namespace": {"indexFilterSet": False}}, ["planCacheShapeHash", "prunedSimilarIndexes"]
    ),
    "plan": Layout(lacks=["isCached"]),
    "compact": Layout({FIRST: {"bytesFreed": 0}}, ["estimatedBytesFreed"]),
    "empty dbStats": Layout(
        {"totalSize": moved("freeStorageSize indexFreeStorageSize totalFreeStorageSize")}
    ),
    "writeConcern": Layout({"w": moved("j fsync")}),
}


class _Profile(Profile):
    version = "7.0"
    release = "7.0.34"
    wire_version = 21
    older_compatibility_versions = ("6.0", "6.3")
    reword = REWORDING
    layouts = _LAYOUTS

    disabled_commands = MappingProxyType(
        {"bulkWrite": (115, "BulkWrite may not be run without featureFlagBulkWriteCommand enabled")}
    )
    id_first_without_collection = True
    skips_impossible_queries = False
    upsert_creates_first = False
    checks_whole_id = False
    bad_find_aborts = True
    cluster_parameters = ("changeStreamOptions",)
    batches_deletes_in_reverse = False
    validate_shows_timestamp = False
    hidden_conflicts = False
    checks_capped_size_first = False
    ttl_on_capped = False
    finds_and_modifies_series = False

    null_matches_undefined = True
    longest_regex = 16384

    converts_binary = False
    whole_divisor_is_int = True
    computed_field_names = False
    empty_object_is_literal = False
    zoned_dates_end_in_z = True
    commands_without_variables = ("count",)
    now_is_constant = True

    disabled_stages = ()
    slot_engine = False
    moves_shared_rankings = False
    plain_constant_sums = False
    stable_sort = True
    sort_keys_may_repeat = True
    documents_may_name_collection = True
    computed_distances = False
    geo_near_refuses_unknown = False
    plan_cache_stats_options = False
    rank_ties_by = "value"
    buckets_keep_input_order = False
    densify_starts_at_bound = True
    densify_skips_first_gap = False
    densifies_empty_ranges = True

    event_has_namespace_type = False

    express_stages = False
    distinct_shows_projection = False
    plans_show_expr_comparisons = True
    explained_parameters = MappingProxyType(
        {
            **dict([*Profile.explained_parameters.items()][:-1]),
            "internalQueryFrameworkControl": "forceClassicEngine",
        }
    )


PROFILE = _Profile()
