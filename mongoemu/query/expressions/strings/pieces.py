"""`$split`, `$replaceOne` and `$replaceAll`. From 8.3 on they also take a regular expression."""

from contextlib import suppress
from functools import partial
from typing import Any

from bson import Regex

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import all_are
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.registry import Arguments, call, parse_operands, special
from mongoemu.query.expressions.strings.patterns import compile_pattern, search_failure
from mongoemu.query.expressions.strings.sizes import SURELY_SHORT, byte_length, check_length, utf8
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu.query.regexes import may_backtrack
from mongoemu_storage.values.codec import MAX_DOCUMENT_BYTES
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import is_nullish, type_name

_REPLACE = Arguments({"input": 51749, "find": 51748, "replacement": 51747}, 51751, 51750)


def _takes_regex(separator: Expression, context: Context) -> bool:
    if type(separator) is Constant and type(separator.value) is Regex:
        context.found.lengthy |= may_backtrack(separator.value.pattern)
    return context.profile.regex_separators


def _cut(op: str, regex: Any, texts: list[str], most: int, captures: bool) -> list[list[str]]:
    """Each text split at its first `most` matches."""
    pattern = compile_pattern(op, regex, None)
    assert pattern is not None
    if len(texts) > 1:
        with suppress(*pattern.failures):
            quick = pattern.for_batch(texts)
            return [quick.split(text, most, captures) for text in texts]
    try:
        return [pattern.split(text, most, captures) for text in texts]
    except pattern.failures as error:
        raise search_failure(op, error) from None


def _is_one_regex(column: list[Any]) -> bool:
    return type(column[0]) is Regex and all(each is column[0] for each in column)


def _split_all(texts: list[Any], separators: list[Any]) -> list[Any] | None:
    if _is_one_regex(separators) and all_are(str, texts):
        return _cut("$split", separators[0], texts, MAX_DOCUMENT_BYTES, captures=True)
    return None


def _split(takes_regex: bool, text: Any, separator: Any) -> list[str]:
    if type(text) is not str:
        raise _not_splittable(40085, "first", text)
    if takes_regex and type(separator) is Regex:
        return _cut("$split", separator, [text], MAX_DOCUMENT_BYTES, captures=True)[0]
    if type(separator) is not str:
        raise _not_splittable(40086, "second", separator)
    if not separator:
        raise MongoError(40087, "$split requires a non-empty separator")
    return text.split(separator)


def _not_splittable(code: int, place: str, value: Any) -> MongoError:
    return MongoError(
        code,
        f"$split requires an expression that evaluates to a string as a {place} argument, "
        f"found: {type_name(value)}",
    )


@special("$split")
def parse_split(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$split", spec, context, 2)
    takes_regex = _takes_regex(operands[1], context)
    one, many = partial(_split, takes_regex), _split_all if takes_regex else None
    return call("$split", one, operands, null=True, columnwise=many)


def _joined(new: str, pieces: list[str]) -> str:
    if len(new) * len(pieces) + sum(map(len, pieces)) >= SURELY_SHORT:
        check_length(byte_length(new) * (len(pieces) - 1) + sum(map(byte_length, pieces)))
    return new.join(pieces)


def _replace(op: str, most: int, takes_regex: bool, text: Any, old: Any, new: Any) -> str | None:
    if type(text) is not str or type(old) is not str or type(new) is not str:
        is_regex = takes_regex and type(old) is Regex
        values = text, "" if is_regex else old, new
        for code, name, value in zip((51746, 51745, 51744), _REPLACE.names, values):
            if type(value) is not str and not is_nullish(value):
                message = f"{op} requires that '{name}' be a string, found: {render_value(value)}"
                raise MongoError(code, message)
        if any(map(is_nullish, values)):
            return None
        return _joined(new, _cut(op, old, [text], most, captures=False)[0])
    if (len(text) + 1) * (len(new) + 1) >= SURELY_SHORT:
        count = min(text.count(old), most)
        check_length(byte_length(text) + count * (byte_length(new) - byte_length(old)))
    if not old:  # mongod matches "" before every byte, even inside a character
        return utf8(text).replace(b"", utf8(new), most).decode(errors="surrogateescape")
    return text.replace(old, new, most)


def _replace_all_matches(
    op: str, most: int, texts: list[Any], olds: list[Any], news: list[Any]
) -> list[str] | None:
    if not (_is_one_regex(olds) and all_are(str, texts, news)):
        return None
    return list(map(_joined, news, _cut(op, olds[0], texts, most, captures=False)))


def _parse_replace(op: str, most: int, spec: Any, context: Context) -> Expression:
    operands = _REPLACE.parse(op, spec, context)
    takes_regex = _takes_regex(operands[1], context)
    many = partial(_replace_all_matches, op, most) if takes_regex else None
    return call(op, partial(_replace, op, most, takes_regex), operands, fold=False, columnwise=many)


special("$replaceOne")(partial(_parse_replace, "$replaceOne", 1))
special("$replaceAll")(partial(_parse_replace, "$replaceAll", MAX_DOCUMENT_BYTES))
