"""A JavaScript context with its own globals, and limits on its time and memory."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

from bson import Code
from bson.errors import BSONError

from mongoemu.query.context import Context
from mongoemu.query.javascript.transfer import pack_all, unpack
from mongoemu.query.turns import aside, takes_turns
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import UNDEFINED, Document

CALL_SECONDS = 10
"""The longest that one call may run. Nothing else can stop it, not even `killOp`."""
BLOCKING_CALL_SECONDS = 1
"""The limit on a call that blocks the whole server, as in the middle of an update."""
HEAP_BYTES = 512 * 1024 * 1024

_SLEEP_SLICE_MILLIS = 100
_FIRST_CALLS, _MOST_CALLS = 4, 256  # calls sent to the sandbox in one request
_QUICK_SECONDS = 0.02
_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_MALFORMED = (ValueError, TypeError, LookupError, ArithmeticError, BSONError)


def source_of(value: Any) -> str | None:
    """The text of a string, or of code that has no scope."""
    if type(value) is str or (type(value) is Code and value.scope is None):
        return str(value)
    return None


def _scripts(*names: str) -> str:
    return "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)


@cache
def _runtime() -> str:
    library = json.dumps(_scripts("types.js", "library.js", "errors.js"))
    core = _scripts("globals.js", "transfer.js", "calls.js")
    return f"((LIBRARY_SOURCE) => {{{core}\nreturn serve;}})({library})"


class Sandbox:
    """Runs JavaScript functions, which are identified by their source and compiled on first use."""

    def __init__(self, context: Context) -> None:
        if not context.environment.runs_javascript:
            message = "Cannot run server-side javascript without the javascript engine enabled"
            raise MongoError(31264, message)
        try:
            # The package `quickjs` around this module starts a thread when it is imported.
            import _quickjs
        except ImportError:
            raise unsupported('JavaScript without its extra: pip install "mongoemu[js]"') from None
        context.found.javascript = context.found.lengthy = True
        self._environment = context.environment
        self._calls = _FIRST_CALLS
        self._failure = _quickjs.JSException
        self._engine = _quickjs.Context()
        self._engine.set_memory_limit(HEAP_BYTES)
        self._serve = self._engine.eval(_runtime())

    def compile(self, source: str) -> None:
        self._request("compile", source, [[]])

    def define(self, scope: Document) -> None:
        """Make each field a global variable."""
        if scope:
            self._request("define", "", [[scope]])

    def call(self, source: str, *arguments: Any) -> Any:
        return self.call_each(source, [arguments])[0]

    def call_each(self, source: str, argument_lists: list[Any]) -> list[Any]:
        results = self._each("call", source, argument_lists)
        return [None if result is UNDEFINED else result for result in results]

    def test(self, source: str, documents: list[Document]) -> list[bool]:
        """The truth of the function's results, with each document as `this` and `obj`."""
        return list(map(bool, self._each("test", source, [[each] for each in documents])))

    def fold(self, source: str, state: Any, argument_lists: list[Any]) -> Any:
        """`state = function(state, ...arguments)` for each list of arguments."""
        [result] = self._each("fold", source, [[state, argument_lists]])
        return None if result is UNDEFINED else result

    def emissions(self, source: str, documents: list[Document]) -> Iterator[Any]:
        """The `[key, value]` pairs that the function emits, with each document as `this`."""
        return chain.from_iterable(self._each("emissions", source, [[each] for each in documents]))

    def _each(self, action: str, source: str, argument_lists: list[Any]) -> list[Any]:
        """Call the function for each argument list, in batches, since requests are costly."""
        outcomes: list[Any] = []
        while (done := len(outcomes)) < len(argument_lists):
            started = Clock.monotonic()
            asked = argument_lists[done : done + self._calls]
            answered = self._request(action, source, asked)
            if type(answered) is not list or not answered:
                raise _not_bson()
            if Clock.monotonic() - started > _QUICK_SECONDS:  # its values may have been huge
                self._calls = 1
            elif len(answered) < len(asked):
                self._calls = len(answered)
            elif len(answered) == self._calls:
                self._calls = min(4 * self._calls, _MOST_CALLS)
            outcomes += answered
        return outcomes

    def _request(self, action: str, source: str, argument_lists: list[Any]) -> Any:
        self._environment.check_interrupt()
        self._engine.set_time_limit(
            max(min(_call_seconds(), self._environment.seconds_left()), 0.001)
        )
        try:
            request = _to_json([action, source, list(map(pack_all, argument_lists))])
            with aside():
                reply = self._serve(request)
            slept, code, outcome = json.loads(reply)
            self._sleep(slept)
            if code:
                raise MongoError(int(code), str(outcome))
            return unpack(outcome)
        except self._failure as error:
            self._environment.check_interrupt()
            raise _limit_error(str(error)) from None
        except _MALFORMED:  # the script has changed what the reply is built with
            raise _not_bson() from None

    def _sleep(self, millis: float) -> None:
        """Wait as the script's `sleep()` calls asked, in a way that `maxTimeMS` can end."""
        if millis > _call_seconds() * 1000 and not takes_turns():
            raise _limit_error("interrupted")
        for slept in range(0, int(millis), _SLEEP_SLICE_MILLIS):
            with aside():
                Event().wait(min(millis - slept, _SLEEP_SLICE_MILLIS) / 1000)
            self._environment.check_interrupt()


def _call_seconds() -> float:
    return CALL_SECONDS if takes_turns() else BLOCKING_CALL_SECONDS


def _not_bson() -> MongoError:
    return bad_value("JavaScript gave a value that is not BSON")


def _limit_error(reason: str) -> MongoError:
    if "interrupted" in reason:
        message = f"mongoemu stops JavaScript that runs for more than {_call_seconds()} s a call"
        return MongoError(codes.JSInterpreterFailure, message)
    return MongoError(codes.JSInterpreterFailure, "Out of memory")
