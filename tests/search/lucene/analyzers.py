"""Lucene's analyzers for the names and definitions that Atlas takes. Needs jpype and a JVM."""

from functools import cache
from glob import glob

import jpype

_JARS = ("core", "analyzers-common", "analyzers-icu", "queries", "queryparser", "highlighter")
_BUILT_IN = {
    "standard": "standard.Standard",
    "simple": "core.Simple",
    "whitespace": "core.Whitespace",
    "keyword": "core.Keyword",
    "armenian": "hy.Armenian",
    "basque": "eu.Basque",
    "catalan": "ca.Catalan",
    "cjk": "cjk.CJK",
    "danish": "da.Danish",
    "dutch": "nl.Dutch",
    "english": "en.English",
    "finnish": "fi.Finnish",
    "french": "fr.French",
    "german": "de.German",
    "hungarian": "hu.Hungarian",
    "irish": "ga.Irish",
    "italian": "it.Italian",
    "lithuanian": "lt.Lithuanian",
    "norwegian": "no.Norwegian",
    "portuguese": "pt.Portuguese",
    "romanian": "ro.Romanian",
    "russian": "ru.Russian",
    "spanish": "es.Spanish",
    "swedish": "sv.Swedish",
    "turkish": "tr.Turkish",
}
_DELIMITER_OPTIONS = {"concatenateWords": "catenateWords", "concatenateAll": "catenateAll"}


@cache
def lucene(name):
    if not jpype.isJVMStarted():
        jars = [
            jar
            for each in (*_JARS, "memory", "sandbox")
            for jar in glob(f"/usr/share/java/lucene-{each}-8*")
        ]
        jpype.startJVM(classpath=[*jars, "/usr/share/java/icu4j.jar"], convertStrings=True)
    return jpype.JClass(f"org.apache.lucene.{name}")


def _options(**options):
    texts = {
        name: str(value).lower() if type(value) is bool else str(value)
        for name, value in options.items()
    }
    return jpype.JClass("java.util.HashMap")(texts)


def _grams(part):
    return {"minGramSize": part["minGram"], "maxGramSize": part["maxGram"]}


def _tokenizer(part):
    match part["type"]:
        case "edgeGram":
            return "edgeNGram", _grams(part)
        case "nGram":
            return "nGram", _grams(part)
        case "regexSplit" | "regexCaptureGroup":
            return "pattern", {"pattern": part["pattern"], "group": part.get("group", -1)}
        case "uaxUrlEmail":
            return "uax29UrlEmail", {}
    return part["type"], {name: value for name, value in part.items() if name != "type"}


def _token_filter(part):
    match part["type"]:
        case "asciiFolding":
            return "asciiFolding", {"preserveOriginal": part.get("originalTokens") == "include"}
        case "edgeGram" | "nGram":
            keeps = {"preserveOriginal": part.get("termNotInBounds") == "include"}
            return "edgeNGram" if part["type"] == "edgeGram" else "nGram", _grams(part) | keeps
        case "regex":
            replacing = {"replacement": part["replacement"], "replace": part["matches"]}
            return "patternReplace", {"pattern": part["pattern"], **replacing}
        case "snowballStemming":
            return "snowballPorter", {"language": part["stemmerName"].title()}
        case "wordDelimiterGraph":
            given = part.get("delimiterOptions", {}).items()
            return part["type"], {_DELIMITER_OPTIONS.get(name, name): int(on) for name, on in given}
    options = {name: value for name, value in part.items() if name != "type"}
    if part["type"] == "shingle":
        options.setdefault("outputUnigrams", False)
    names = {
        "porterStemming": "porterStem",
        "englishMinimalStemming": "englishMinimalStem",
        "reverse": "reverseString",
    }
    return names.get(part["type"], part["type"]), options


def analyzer(definition):
    """From the name of a built-in analyzer, or a custom one's definition."""
    if type(definition) is str:
        return lucene(f"analysis.{_BUILT_IN[definition.removeprefix('lucene.')]}Analyzer")()
    builder = lucene("analysis.custom.CustomAnalyzer").builder()
    for part in definition.get("charFilters", []):
        builder.addCharFilter(
            {"icuNormalize": "icuNormalizer2"}.get(part["type"], part["type"]), _options()
        )
    name, options = _tokenizer(definition["tokenizer"])
    builder.withTokenizer(name, _options(**options))
    for name, options in map(_token_filter, definition.get("tokenFilters", [])):
        builder.addTokenFilter(name, _options(**options))
    return builder.build()


def autocomplete_analyzer(options):
    kind, most = options.get("tokenization", "edgeGram"), options.get("maxGrams", 15)
    grams = {"minGram": options.get("minGrams", 2), "maxGram": most, "termNotInBounds": "include"}
    filters = [
        {"type": "lowercase"},
        {"type": "asciiFolding"},  # Debian's Lucene cannot load the data of `icuFolding`
        {"type": "shingle", "minShingleSize": 2, "maxShingleSize": 3, "outputUnigrams": True},
        *[{"type": "reverse"}] * (kind == "rightEdgeGram"),
        {"type": "nGram" if kind == "nGram" else "edgeGram", **grams},
        {"type": "truncate", "prefixLength": most},
    ]
    return analyzer({"tokenizer": {"type": "standard"}, "tokenFilters": filters})


def tokens(analyzer, text):
    """Each as `term@position`."""
    stream = analyzer.tokenStream("field", text)
    term = stream.addAttribute(lucene("analysis.tokenattributes.CharTermAttribute"))
    step = stream.addAttribute(lucene("analysis.tokenattributes.PositionIncrementAttribute"))
    found, position = [], -1
    stream.reset()
    while stream.incrementToken():
        position += step.getPositionIncrement()
        found.append(f"{term.toString()}@{position}")
    stream.end()
    stream.close()
    return found
