"""`$regexMatch`, `$regexFind` and `$regexFindAll`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import repeat
from typing import Any

from bson import Regex

from mongoemu.query.context import Context
from mongoemu.query.expressions.data_size import VALUE_BYTES
from mongoemu.query.expressions.registry import ABSENT, NEWER, Arguments, call, special
from mongoemu.query.expressions.tree import Constant, Expression, unfoldable
from mongoemu.query.regexes import InvalidRegex, Searcher, check_length, compile_searcher
from mongoemu.query.turns import give_way
from mongoemu.versions import DEFAULT, Profile
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, is_nullish, regex_options

_MOST_MATCH_BYTES = 64 * 1024 * 1024
_MATCH_BYTES = 256

_WORDING = NEWER._replace(missing="{op} requires '{name}' parameter")
_ARGUMENTS = Arguments({"input": 31022, "regex": 31023, "options": None}, 51103, 31024, _WORDING)


def compile_pattern(
    op: str, regex: Any, options: Any, profile: Profile = DEFAULT
) -> Searcher | None:
    """The compiled pattern of a `$regexMatch` or the like; None for a null `regex`."""
    if type(regex) is not str and type(regex) is not Regex and not is_nullish(regex):
        raise MongoError(51105, f"{op} needs 'regex' to be of type string or regex")
    has_options = options is not ABSENT and not is_nullish(options)
    if has_options and type(options) is not str:
        raise MongoError(51106, f"{op} needs 'options' to be of type string")
    flags = options if has_options else ""
    if type(regex) is Regex:
        if has_options and regex_options(regex):
            message = f"{op}: found regex option(s) specified in both 'regex' and 'option' fields"
            raise MongoError(51107, message)
        regex, flags = regex.pattern, flags or regex_options(regex)
    if type(regex) is str and "\0" in regex:
        raise MongoError(51109, f"{op}: regular expression cannot contain an embedded null byte")
    if "\0" in flags:
        message = f"{op}: regular expression options cannot contain an embedded null byte"
        raise MongoError(51110, message)
    if type(regex) is not str:
        return None
    try:
        check_length(regex, profile)
        return compile_searcher(regex, flags)
    except InvalidRegex as error:
        raise MongoError(51111, f"Invalid Regex in {op}: {error.reason}") from None
    except MongoError as error:
        raise MongoError(error.code, f"{op}{error.message}") from None


def search_failure(op: str, error: Exception) -> MongoError:
    message = f"Error occurred while executing the regular expression in {op}."
    return MongoError(51156, f"{message} Result code: {error}")


def _register(op: str, search: Callable[[Searcher, str], Any], nothing: Any) -> None:
    def run(pattern: Searcher | None, text: Any, *operands: Any) -> Any:
        if type(text) is not str and not is_nullish(text):
            raise MongoError(51104, f"{op} needs 'input' to be of type string")
        pattern = pattern or compile_pattern(op, *operands)
        if pattern is None or type(text) is not str:
            return nothing
        give_way()
        try:
            return search(pattern, text)
        except pattern.failures as error:
            raise search_failure(op, error) from None

    def run_each(pattern: Searcher | None, texts: list[Any], *operands: list[Any]) -> list[Any]:
        if pattern is not None and kinds_of(texts) == {str}:
            with suppress(*pattern.failures):
                return list(map(search, repeat(pattern.for_batch(texts)), texts))
        return list(map(run, repeat(pattern), texts, *operands))

    @special(op)
    def parser(spec: Any, context: Context) -> Expression:
        operands = _ARGUMENTS.parse(op, spec, context)
        _, regex, options = operands
        pattern = None
        if type(regex) is Constant and type(options) is Constant:
            try:
                pattern = compile_pattern(op, regex.value, options.value, context.profile)
            except MongoError as error:
                return unfoldable(call(op, partial(run, None), operands, fold=False), error)
        if pattern is not None and pattern.slow:
            context.found.lengthy = True
        each = partial(run_each, pattern)
        return call(op, partial(run, pattern), operands, fold=False, columnwise=each)


def _all(pattern: Searcher, text: str) -> list[Document]:
    found, size = [], 0
    for described in pattern.matches(text):
        found.append(described)
        size += _MATCH_BYTES + len(described["match"])
        for capture in described["captures"]:
            size += VALUE_BYTES + len(capture or "")
        if size > _MOST_MATCH_BYTES:
            message = "$regexFindAll: the size of buffer to store output exceeded the 64MB limit"
            raise MongoError(51151, message)
    return found


_register("$regexMatch", lambda pattern, text: pattern.search(text.encode()) is not None, False)
_register("$regexFind", Searcher.first, None)
_register("$regexFindAll", _all, [])
