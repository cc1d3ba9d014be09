"""A finished command in a few plain facts, for `--verbose` and for tests."""

from collections.abc import Callable
from contextlib import suppress

from mongoemu.node.command import Handler, Reply
from mongoemu.node.monitoring.instruments import app_name_of, namespace_of
from mongoemu.node.monitoring.traces import Trace, traced, without_secrets
from mongoemu.node.operation import Operation
from mongoemu_storage.values.errors import code_name
from mongoemu_storage.values.types import Document

# Drivers send these on their own, at times that no test controls.
_HOUSEKEEPING = frozenset({"hello", "isMaster", "saslStart", "saslContinue", "endSessions"})


class CommandReport:
    """
    name, namespace    such as "find" and "shop.orders"
    command            the document that was sent; not to be changed
    plan               such as "COLLSCAN" or "IXSCAN { a: 1 }"; empty if it ran no query
    scans_collection   whether it, or one of its joins, read a collection without an index
    documents          how many it returned, or how many it wrote
    error              the name of its error, or of its first write error; else None
    """

    def __init__(self, operation: Operation, trace: Trace) -> None:
        self.name = operation.command.name
        self.namespace = str(namespace_of(operation))
        self.command: Document = without_secrets(operation)
        self.client = operation.client.address
        self.app_name = app_name_of(operation)
        joins = [f"{summary} on {namespace}" for namespace, summary in trace.joins]
        self.plan = ", ".join(filter(None, (trace.summary, *joins)))
        self.scans_collection = any(plan.scans_collection for plan in trace.plans) or any(
            summary == "COLLSCAN" for _, summary in trace.joins
        )
        self.keys_examined = trace.keys_examined
        self.documents_examined = trace.documents_examined
        self.documents = _documents_of(trace)
        codes = [trace.error.code] if trace.error else [e["code"] for e in trace.write_errors[:1]]
        self.error = code_name(codes[0]) if codes else None
        self.seconds = operation.node.clock.monotonic() - operation.started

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


def _documents_of(trace: Trace) -> int:
    if trace.statements:
        return sum(done.matched + (done.upserted is not None) for done, _ in trace.statements)
    if "values" in trace.outcome:
        return len(trace.outcome["values"])
    return int(trace.outcome.get("n", trace.returned))


class Reporter:
    """An interceptor. It goes first, so that it also sees what a fail point does."""

    def __init__(self, deliver: Callable[[CommandReport], object]) -> None:
        self._deliver = deliver

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        if operation.command.name in _HOUSEKEEPING:
            return await proceed(operation)
        return await traced(operation, proceed, self._report)

    def _report(self, operation: Operation, trace: Trace) -> None:
        self._deliver(CommandReport(operation, trace))


def print_report(report: CommandReport) -> None:
    with suppress(OSError):  # a reader that has gone must not fail commands
        print(report, flush=True)
