"""What compiled queries may know of the operation that they belong to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, cast

from mongoemu_storage.values.types import MISSING, Document

if TYPE_CHECKING:
    from mongoemu.query.collation import Collation
    from mongoemu_storage.namespaces import Namespace
    from mongoemu_storage.tables import Table
    from mongoemu_storage.values.order import Collator

METADATA = "\0metadata"
"""The top-level key under which a document in flight carries its `$meta` values.

No BSON field can have this name. Whoever adds it sets `Context.features` to hold `METADATA`.
"""

LENGTHY = "lengthy"
"""The feature of a query that may spend long on one document; see `turns`."""

LOOPS = "loops"
"""The feature of a query that turns out to be `LENGTHY` if its arrays are long."""

UNOPTIMIZED = "unoptimized"
"""The feature of an update's pipeline or a validator: mongod folds and trims nothing there."""

NO_DISK = "no disk"
"""The feature of a query with `allowDiskUse: false`; see `spilling`."""

SLOT_BASED = "\0slot-based"
"""A variable that no expression can name, bound where mongod would use its slot-based engine."""


class Environment(Protocol):
    """The operation, as the query language sees it."""

    @property
    def strict(self) -> bool:
        """Refuse what mongoemu adds to MongoDB."""

    def table(self, namespace: Namespace) -> Table | None:
        """A collection as this operation sees it; None if there is none."""

    def view(self, namespace: Namespace) -> Document | None:
        """A view's options (`viewOn`, `pipeline`, `collation`); None if it is not a view."""

    def system_variable(self, name: str) -> Any:
        """`NOW`, `CLUSTER_TIME` or `USER_ROLES`; each is constant through the operation.

        None if its command does not have that one.
        """

    def next_timestamp(self) -> Any:
        """A cluster time that nothing else has, for an update to store."""

    def note_join(self, plan: Any) -> None:
        """A stage reads another collection by this plan."""

    def seconds_left(self) -> float:
        """Until `maxTimeMS` has passed; infinite without one."""

    def check_interrupt(self) -> None:
        """Raise if the operation was killed or is out of time. For loops that cannot yield."""

    def rest(self) -> None:
        """The query is waiting, so its driver should not come back at once."""


NO_OPERATION = cast(Environment, None)
"""For what outlives the operation that compiles it, and needs nothing of one."""


class Variable:
    """A cell that the binding operator fills before it evaluates the expressions that read it."""

    __slots__ = ("constant", "value")

    def __init__(self, value: Any = MISSING, constant: bool = False) -> None:
        self.value = value
        self.constant = constant


class Context:
    """The scope in which a filter, expression, update or stage is compiled."""

    __slots__ = ("collation", "collator", "environment", "features", "namespace", "variables")

    def __init__(
        self, environment: Environment, namespace: Namespace, collation: Collation | None = None
    ) -> None:
        self.environment = environment
        self.namespace = namespace
        self.collation = collation
        self.collator: Collator | None = None if collation is None else collation.key
        self.variables: dict[str, Variable] = {}
        # What compiling has met, for those who must know afterwards. Inner scopes share it.
        self.features: set[str] = set()

    def apart(self, *features: str) -> Context:
        """The same scope, with features of its own."""
        other = self.scope({})
        other.features = set(features)
        return other

    def scope(self, variables: dict[str, Variable], namespace: Namespace | None = None) -> Context:
        """An inner scope with more variables and, for a sub-pipeline, another collection."""
        inner = Context(self.environment, namespace or self.namespace, self.collation)
        inner.variables = self.variables | variables
        inner.features = self.features
        return inner
