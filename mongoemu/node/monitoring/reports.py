"""A finished command in a few plain facts. A test's process imports this without the server."""

from dataclasses import dataclass
from typing import Any


@dataclass(kw_only=True, repr=False, eq=False, slots=True)
class CommandReport:
    name: str  # such as "find"
    namespace: str  # such as "shop.orders"
    command: dict[str, Any]  # the document that was sent; not to be changed
    client: str
    app_name: str
    plan: str  # such as "COLLSCAN" or "IXSCAN { a: 1 }"; empty if it ran no query
    scans_collection: bool  # whether it, or one of its joins, read a collection without an index
    keys_examined: int
    documents_examined: int
    documents: int  # how many it returned, or how many it wrote
    error: str | None  # the name of its error, or of its first write error
    seconds: float
    hints: list[str]  # why a search may have found less than was expected

    def __repr__(self) -> str:
        """One line. It has no value from any document, so no password either."""
        parts = (
            self.client,
            self.app_name and f"({self.app_name})",
            self.name,
            self.namespace,
            self.plan and f"{self.plan} examined={self.documents_examined}",
            f"documents={self.documents}",
            self.error and f"error={self.error}",
            f"{self.seconds * 1000:.1f}ms",
        )
        return one_line(" ".join(filter(None, parts)))


def one_line(text: str) -> str:
    return text.encode("unicode_escape").decode()
