"""The `analyzers` of a definition: custom ones, put together from named parts."""

from mongoemu.search.analysis import (
    char_filters,
    snowball,
    token_filters,
    tokenizers,
    word_delimiter,
)
from mongoemu.search.analysis.analyzer import (
    Analyzer,
    CharFilter,
    TokenFilter,
    Tokenizer,
    WordFilter,
)
from mongoemu.search.analysis.built_in import porter, without_possessive
from mongoemu.search.analysis.folding import fold_to_ascii, lower, normalizer
from mongoemu.search.analysis.light_stemmers import english_plural
from mongoemu.search.analysis.patterns import JavaPattern
from mongoemu.search.syntax import Fields, Spec
from mongoemu_storage.values.errors import unsupported
from mongoemu_storage.values.types import INT32_MAX

_TOKENIZERS = """edgeGram keyword nGram regexCaptureGroup regexSplit standard uaxUrlEmail
    whitespace"""
_TOKEN_FILTERS = """asciiFolding daitchMokotoffSoundex edgeGram englishMinimalStemming
    englishPossessive flattenGraph icuFolding icuNormalizer kStemming keywordRepeat length
    limitTokenCount lowercase nGram porterStemming regex removeDuplicates reverse shingle
    snowballStemming spanishPluralStemming stempel stopword trim wordDelimiterGraph"""
_STEMMERS = """arabic armenian basque catalan danish dutch english finnish french german german2
    hungarian irish italian lithuanian norwegian porter portuguese romanian russian spanish swedish
    turkish"""
_PLAIN_FILTERS: dict[str, TokenFilter] = {
    "englishMinimalStemming": WordFilter(english_plural, stems=True),
    "englishPossessive": WordFilter(without_possessive),
    "flattenGraph": list,  # a no-op: the index stores no position lengths
    "icuFolding": token_filters.ICU_FOLDING,
    "keywordRepeat": token_filters.repeat_as_keyword,
    "lowercase": token_filters.LOWERCASE,
    "removeDuplicates": token_filters.remove_duplicates,
    "reverse": token_filters.REVERSE,
    "trim": WordFilter(str.strip),
}


def custom_analyzer(spec: Spec) -> Analyzer:
    with spec.fields() as fields:
        name = fields["name"].string()
        for prefix in ("lucene.", "builtin.", "mongodb."):
            if name.startswith(prefix):
                fields["name"].fail(f"cannot begin with {prefix}")
        before = [_char_filter(each) for each in fields.array("charFilters")]
        tokenizer = _tokenizer(fields["tokenizer"])
        after = [_token_filter(each) for each in fields.array("tokenFilters")]
        return Analyzer(name, tokenizer, after, before)


def _char_filter(spec: Spec) -> CharFilter:
    with spec.fields() as fields:
        match fields["type"].choice("htmlStrip", "icuNormalize", "mapping", "persian"):
            case "htmlStrip":
                kept = [tag.string() for tag in fields.array("ignoredTags")]
                if len(set(kept)) < len(kept):
                    fields["ignoredTags"].fail("cannot contain duplicate elements")
                return char_filters.html_strip({tag.lower() for tag in kept})
            case "icuNormalize":
                return char_filters.icu_normalize()
            case "persian":
                return char_filters.mapping({"\u200c": " "})
        mappings = fields["mappings"]
        if not mappings.document():
            mappings.fail("cannot be empty")
        if "" in mappings.document():
            mappings.fail("cannot contain the empty string as a key")
        return char_filters.mapping({old: new.string() for old, new in mappings.entries().items()})


def _min_and_max(fields: Fields, least: str, most: str, lowest: int = 1) -> tuple[int, int]:
    bounds = fields[least].integer(lowest, INT32_MAX), fields[most].integer(lowest, INT32_MAX)
    if bounds[0] > bounds[1]:
        fields.fail(f"{least} must not be greater than {most}")
    return bounds


def _tokenizer(spec: Spec) -> Tokenizer:
    with spec.fields() as fields:
        match kind := fields["type"].choice(*_TOKENIZERS.split()):
            case "keyword":
                return tokenizers.KEYWORD
            case "edgeGram" | "nGram":
                return tokenizers.grams(
                    *_min_and_max(fields, "minGram", "maxGram"), kind == "edgeGram"
                )
            case "regexSplit":
                return tokenizers.splits(JavaPattern(fields["pattern"]))
            case "regexCaptureGroup":
                pattern, group = JavaPattern(fields["pattern"]), fields["group"].integer()
                if group > pattern.groups:
                    has = f"{pattern.groups} capturing groups"
                    fields.fail(f"invalid group specified: pattern only has: {has}")
                return tokenizers.captures(pattern, group)
        longest = fields.get("maxTokenLength", tokenizers.LONGEST_WORD).integer(1, 1024 * 1024)
        if kind == "whitespace":
            return tokenizers.between_whitespace(longest)
        return (tokenizers.Standard if kind == "standard" else tokenizers.UrlsAndEmails)(longest)


def _includes(fields: Fields, name: str) -> bool:
    return fields.get(name, "omit").choice("include", "omit") == "include"


def _token_filter(spec: Spec) -> TokenFilter:
    with spec.fields() as fields:
        match kind := fields["type"].choice(*_TOKEN_FILTERS.split()):
            case _ if kind in _PLAIN_FILTERS:
                return _PLAIN_FILTERS[kind]
            case "asciiFolding" if _includes(fields, "originalTokens"):
                return token_filters.expanding(lambda t: dict.fromkeys([fold_to_ascii(t), t]))
            case "asciiFolding":
                return WordFilter(fold_to_ascii, normalizes=True)
            case "edgeGram" | "nGram":
                least, most = _min_and_max(fields, "minGram", "maxGram")
                keep = _includes(fields, "termNotInBounds")
                return token_filters.grams(least, most, kind == "edgeGram", keep)
            case "icuNormalizer":
                form = fields.get("normalizationForm", "nfc").choice("nfc", "nfd", "nfkc", "nfkd")
                return WordFilter(normalizer(form.upper()), normalizes=True)
            case "length":
                least, most = fields.get("min", 0).integer(), fields.get("max", 255).integer()
                if least > most:
                    fields.fail("min must not be greater than max")
                return WordFilter(lambda term: term if least <= len(term) <= most else None)
            case "limitTokenCount":
                most = fields["maxTokenCount"].integer(1)
                return lambda tokens: tokens[:most]
            case "porterStemming":
                return WordFilter(porter(), stems=True)
            case "regex":
                pattern = JavaPattern(fields["pattern"])
                replacement = pattern.check_replacement(fields["replacement"])
                count = None if fields["matches"].choice("all", "first") == "all" else 1
                return WordFilter(lambda term: pattern.replace(term, replacement, count))
            case "shingle":
                least, most = _min_and_max(fields, "minShingleSize", "maxShingleSize", lowest=2)
                return token_filters.shingles(least, most, keep_words=False)
            case "snowballStemming":
                name = fields["stemmerName"].choice(*_STEMMERS.split(), "estonian")
                if name == "estonian":
                    raise unsupported(f"the Snowball stemmer {name} in a search analyzer")
                return WordFilter(snowball.stemmer(name), stems=True)
            case "stopword":
                words = [each.string() for each in fields["tokens"].array()]
                return token_filters.stop_words(words, fields.flag("ignoreCase", True))
            case "wordDelimiterGraph":
                return _word_delimiter(fields)
        raise unsupported(f"the token filter {kind} in a search analyzer")


def _word_delimiter(fields: Fields) -> TokenFilter:
    with fields.get("delimiterOptions", {}).fields() as given:
        options = {name: given.flag(name, usual) for name, usual in word_delimiter.OPTIONS.items()}
    with fields.get("protectedWords", {"words": []}).fields() as given:
        key = lower if given.flag("ignoreCase", True) else str
        words = {key(word.string()) for word in given["words"].array(may_be_empty=True)}
    return word_delimiter.WordDelimiter(options, lambda term: key(term) in words)
