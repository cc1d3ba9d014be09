"""Reports of finished commands, for `--verbose` and for tests."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from mongoemu.node.command import Reply
from mongoemu.node.monitoring.instruments import app_name_of, namespace_of
from mongoemu.node.monitoring.reports import CommandReport, one_line
from mongoemu.node.monitoring.traces import Trace, traced, without_secrets
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.state import Node
from mongoemu_storage.values.errors import code_name
from mongoemu_storage.values.render import render

# Drivers send these on their own, at times that no test controls.
_HOUSEKEEPING = frozenset({"hello", "isMaster", "saslStart", "saslContinue", "endSessions"})
_COMMANDS_SHOWN = 10
_LONGEST_COMMAND = 300
_NOT_SHOWN = frozenset({"lsid", "$db", "$clusterTime", "$readPreference"})


def report_of(operation: Operation, trace: Trace) -> CommandReport:
    joins = [f"{summary} on {namespace}" for namespace, summary in trace.joins]
    codes = [trace.error.code] if trace.error else [e["code"] for e in trace.write_errors[:1]]
    return CommandReport(
        name=operation.command.name,
        namespace=str(namespace_of(operation)),
        command=without_secrets(operation),
        client=operation.client.address,
        app_name=app_name_of(operation),
        plan=", ".join(filter(None, (trace.summary, *joins))),
        scans_collection=any(plan.scans_collection for plan in trace.plans)
        or any(summary == "COLLSCAN" for _, summary in trace.joins),
        keys_examined=trace.keys_examined,
        documents_examined=trace.documents_examined,
        documents=_documents_of(trace),
        error=code_name(codes[0]) if codes else None,
        seconds=operation.node.clock.monotonic() - operation.started,
        hints=list(trace.hints),
    )


def _documents_of(trace: Trace) -> int:
    if trace.statements:
        return sum(done.matched + (done.upserted is not None) for done, _ in trace.statements)
    if "values" in trace.outcome:
        return len(trace.outcome["values"])
    return int(trace.outcome.get("n", trace.returned))


class Watcher:
    """The outermost interceptor, so that it sees what fail points do. It skips housekeeping."""

    def __init__(self, node: Node, finished: Callable[[Operation, Trace], None]) -> None:
        self._finished = finished
        node.interceptors.insert(0, self)

    def __call__(self, operation: Operation, proceed: Handler) -> Awaitable[Reply]:
        if operation.command.name in _HOUSEKEEPING:
            return proceed(operation)
        return traced(operation, proceed, self._finished)


def report_to(node: Node, deliver: Callable[[CommandReport], None]) -> Watcher:
    return Watcher(node, lambda operation, trace: deliver(report_of(operation, trace)))


def print_report(report: CommandReport) -> None:
    with suppress(OSError):  # a reader that has gone must not fail commands
        print(report, flush=True)


def _recordings(node: Node) -> dict[int, tuple[Watcher, list[CommandReport]]]:
    return {}


def record(node: Node) -> int:
    """Begin a recording, which `take` and `finish` know by this number."""
    reports: list[CommandReport] = []
    node.part(_recordings)[id(reports)] = report_to(node, reports.append), reports
    return id(reports)


def take(node: Node, number: int) -> list[CommandReport]:
    _, reports = node.part(_recordings)[number]
    taken = reports.copy()
    reports.clear()
    return taken


def finish(node: Node, number: int) -> list[CommandReport]:
    watcher, reports = node.part(_recordings).pop(number)
    node.interceptors.remove(watcher)
    return reports


class _Latest(Watcher):
    """Keeps the last few commands. Reports are built only if a test fails."""

    def __init__(self, node: Node) -> None:
        self.reports: deque[Callable[[], CommandReport]] = deque(maxlen=_COMMANDS_SHOWN)
        super().__init__(node, self._keep)

    def _keep(self, operation: Operation, trace: Trace) -> None:
        if trace.cursor is not None and not trace.cursor.exhausted:  # its plan's counts will rise
            report = report_of(operation, trace)
            self.reports.append(lambda: report)
        else:
            seconds = operation.node.clock.monotonic() - operation.started
            self.reports.append(lambda: replace(report_of(operation, trace), seconds=seconds))


def keep_latest(node: Node) -> None:
    """Start keeping recent commands for `latest`."""
    node.part(_Latest)


def forget_latest(node: Node) -> None:
    if _Latest in node.parts:
        node.part(_Latest).reports.clear()


def latest(node: Node) -> list[str]:
    """The last few commands, as a failed test's report shows them."""
    return [described(report()) for report in node.part(_Latest).reports]


def described(report: CommandReport) -> str:
    """A command's summary line, then the command itself and any hints."""
    text = render({name: v for name, v in report.command.items() if name not in _NOT_SHOWN})
    short = text if len(text) <= _LONGEST_COMMAND else f"{text[:_LONGEST_COMMAND]}..."
    lines = map(one_line, [short, *(f"hint: {hint}" for hint in report.hints)])
    return "\n    ".join([str(report), *lines])
