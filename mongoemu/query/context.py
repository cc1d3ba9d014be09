"""What compiled queries may know of the operation that they belong to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Protocol, cast

from mongoemu.versions import DEFAULT, Profile
from mongoemu_storage.values.types import MISSING, Document

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from mongoemu.query.chance import Chance
    from mongoemu.query.collation import Collation
    from mongoemu_storage.namespaces import Namespace
    from mongoemu_storage.tables import Table
    from mongoemu_storage.values.order import Collator

METADATA = "\0metadata"
"""The top-level key under which a document in flight carries its `$meta` values.

No BSON field can have this name. Whoever adds it sets `Findings.carries_metadata`.
"""

RestrictedOperator = Literal["$expr", "$jsonSchema", "$near", "$text", "$where"]
"""The filter operators that only some contexts allow. "$near" stands for all its spellings."""


class Environment(Protocol):
    """The operation, as the query language sees it."""

    @property
    def profile(self) -> Profile:
        """The version of MongoDB to answer as."""

    @property
    def strict(self) -> bool:
        """Whether mongoemu's extensions to MongoDB are refused."""

    @property
    def stable_api_only(self) -> bool:
        """The command has `apiStrict: true`."""

    @property
    def runs_javascript(self) -> bool:
        """False under `--noscripting`."""

    @property
    def chance(self) -> Chance:
        """The source of random values and arbitrary orders."""

    def table(self, namespace: Namespace) -> Table | None:
        """A collection as this operation sees it; None if there is none."""

    def view(self, namespace: Namespace) -> Document | None:
        """A view's options (`viewOn`, `pipeline`, `collation`); None if it is not a view."""

    def system_variable(self, name: str) -> Any:
        """`$$NOW`, `$$CLUSTER_TIME` or `$$USER_ROLES`; None if the command has none."""

    def current_date(self) -> Any:
        """The server's time at this moment, unlike `NOW`."""

    def next_timestamp(self) -> Any:
        """A new, unique cluster time, for an update that stores a timestamp."""

    def note_join(self, plan: Any, path: str | None) -> None:
        """Report for statistics that a stage reads another collection, joining on `path` if set."""

    def seconds_left(self) -> float:
        """The seconds until `maxTimeMS` expires; infinite without one."""

    def check_interrupt(self) -> None:
        """Raise if the operation was killed or is out of time. For loops that cannot yield."""

    def rest(self) -> None:
        """Tell whoever runs the query that it is waiting, so that they pause before resuming it."""


NO_OPERATION = cast(Environment, None)
"""The environment of code that outlives its operation, such as a partial index's filter."""


class Variable:
    """Holds a variable's value. `$let`, `$map` and the like set it before evaluating their body."""

    __slots__ = ("constant", "value")

    def __init__(self, value: Any = MISSING, constant: bool = False) -> None:
        self.value = value
        self.constant = constant


class Findings:
    """The features that compiling found in a query, which planning and running depend on.

    The defaults are class attributes, so that creating one for a plain query is nearly free.
    """

    filter_operators: frozenset[RestrictedOperator] = frozenset()
    system_variables: frozenset[str] = frozenset()  # such as "NOW"
    meta_fields: frozenset[str] = frozenset()  # those that `$meta` asks for, such as "textScore"
    missing_scores: frozenset[str] = frozenset()  # asked for, but not in `Context.scores`
    geo_near_stage = False
    searches = False  # it has a stage of Atlas Search
    positional_projection = False
    unrepeatable = ""  # an operator in it whose value is new each time, such as "$rand"
    javascript = False
    carries_metadata = False  # its documents may have the key `METADATA`
    lengthy = False  # it may spend long on one document; see `turns`
    loops = False  # it has `$map` or the like, which is slow on long arrays


class Context:
    """The scope in which a filter, expression, update or stage is compiled.

    An inner scope starts with the same settings, and shares `found`.
    """

    optimizes = True  # False for an update's pipeline or a validator: mongod folds nothing there
    may_use_disk = True  # False with `allowDiskUse: false`; see `pipeline.memory_limits`
    has_records = False  # whether `$meta` can give each result's record id and sort key
    in_change_stream = False
    follows_views = True  # False to compile a view's own stages, without the views that they name
    search_meta: Variable | None = None  # `$$SEARCH_META`, where a `$search` provides it
    scores: frozenset[str] = frozenset()  # `$meta` fields that the stages so far provide, on 8.3
    view_stages: Sequence[Document] = ()  # the stages that a view puts before the user's
    depth = 0  # how many sub-pipelines enclose it
    parse_operator: Callable[..., Any] | None = None  # set by `slot_engine` to wrap each operator

    def __init__(
        self, environment: Environment, namespace: Namespace, collation: Collation | None = None
    ) -> None:
        self.environment = environment
        self.namespace = namespace
        self.collation = collation
        self.collator: Collator | None = None if collation is None else collation.key
        self.variables: dict[str, Variable] = {}
        self.found = Findings()

    @property
    def profile(self) -> Profile:
        """The server version's profile. Under `NO_OPERATION` it is the default version's."""
        return getattr(self.environment, "profile", DEFAULT)

    def scope(self, variables: dict[str, Variable], namespace: Namespace | None = None) -> Context:
        """An inner scope with more variables and, for a sub-pipeline, another collection."""
        inner = object.__new__(Context)
        vars(inner).update(vars(self))
        inner.namespace = namespace or self.namespace
        inner.variables = self.variables | variables
        return inner

    def unoptimized(self) -> Context:
        """An inner scope in which errors in constant expressions are raised only on evaluation."""
        inner = self.scope({})
        inner.optimizes = False
        return inner
