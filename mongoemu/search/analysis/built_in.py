"""Lucene's ready-made analyzers: standard, simple, whitespace, keyword and those of languages."""

import re
from collections.abc import Callable
from functools import cache

from mongoemu.query.text.stop_words import STOP_WORDS as MONGODS_STOP_WORDS
from mongoemu.search.analysis import light_stemmers, snowball, tokenizers
from mongoemu.search.analysis.analyzer import Analyzer, TokenFilter, WordFilter
from mongoemu.search.analysis.folding import lower, normalizer
from mongoemu.search.analysis.stop_words import STOP_WORDS
from mongoemu.search.analysis.token_filters import LOWERCASE, cjk_bigrams, stop_words
from mongoemu_storage.values.errors import unsupported

STANDARD = "lucene.standard"
KEYWORD = "lucene.keyword"

_ENGLISH = """a an and are as at be but by for if in into is it no not of on or such that the their
    then there these they this to was will with"""
# The words in only one of Lucene's and mongod's stop lists, which both derive from Snowball's.
_OTHER_STOP_WORDS = {
    "french": """c celà s étée étées a alors aucun aussi autre avant avoir bon car ceux chaque ci
        comme comment dedans dehors depuis deux devoir devrait devrez devriez devrions devrons
        devront dois doit donc dos droite dès début dù elles encore faire fais faisez fait faites
        fois font force haut hors juste là maintenant moins mot ni nom nommé nommée nommés nouveau
        nouveaux où parce parole personne personnes peu peut plupart pourquoi quand seulement si
        sien sous sujet tandis tellement tels tous tout trop très valeur voient vois voit vont vu ça
        état être as aura auras avions est fût sommes son été étés""",
    "german": "anderr dass",
    "hungarian": "első elő először előtt ő ők őket elsõ elõ elõször elõtt õ õk õket ill.",
    "italian": """adesso allora altre altri altro ancora avere dentro ecco fare fino fra giù me no
        però pochi poco qua quasi qui quindi senza sopra sotto stare stesso te vai""",
    "russian": """впрочем еще зачем конечно лучше ничего опять перед по под после потом потому почти
        при про сейчас теперь чего человек чем через что чтоб чтобы чуть вроем еловек ем еред ерез
        заем конено луше ниего од осле оти отом отому оять ри ро сейас теерь тоб тобы уть""",
    "swedish": "sitt sitta",
}
_ARTICLES = {
    "catalan": "d l m n s t",
    "french": "l m t qu n s j d c jusqu quoiqu lorsqu puisqu",
    "irish": "d m b",
    "italian": "c l all dall dell nell sull coll pell gl agl dagl degl negl sugl un m t s v d",
}
_LIGHT_STEMMERS = {
    "french": light_stemmers.french,
    "german": light_stemmers.german,
    "italian": light_stemmers.italian,
    "portuguese": light_stemmers.portuguese,
    "spanish": light_stemmers.spanish,
}
_SNOWBALL = ("danish", "dutch", "finnish", "hungarian", "norwegian", "russian", "swedish")
_DUTCH_STEMS = {"fiets": "fiets", "bromfiets": "bromfiets", "ei": "eier", "kind": "kinder"}
_RARELY_DOUBLED = re.compile(r"([chjkqvwx])\1(?:ed|ing)s?$")  # as in "trekking"
_BIGRAMS = ("cjk", "chinese", "japanese", "korean")
_NOT_BUILT = """arabic bengali brazilian bulgarian czech galician greek hindi indonesian kuromoji
    latvian morfologik nori persian polish smartcn sorani thai ukrainian"""
_IRISH_PREFIX = re.compile("^[nt](?=[AEIOUÁÉÍÓÚ])")
# Porter's measure is above 0: a consonant follows a vowel. After a consonant, y is a vowel.
_has_syllable = re.compile("(?:[^aeiou][^aeiouy]*)?+[aeiouy][aeiou]*+[^aeiou]").match


def without_possessive(word: str) -> str:
    return word[:-2] if word[-2:-1] in ("'", "’", "＇") and word[-1] in "sS" else word


def porter() -> Callable[[str], str]:
    """Lucene follows Martin Porter's own program, which differs a little from his paper."""
    published = snowball.stemmer("porter")

    def stem(word: str) -> str:
        if len(word) < 3:
            return word
        stemmed = published(word)
        if _RARELY_DOUBLED.search(word) and stemmed[-1] == stemmed[-2:-1]:
            return stemmed[:-1]
        if stemmed.endswith("logi") and _has_syllable(stemmed[:-4]):
            return stemmed[:-1]
        if stemmed.endswith("bli") and _has_syllable(stemmed[:-3]):
            return published(stemmed[:-1] + "e")
        return stemmed

    return stem


def _elision(articles: list[str]) -> WordFilter:
    def elide(word: str) -> str:
        article, apostrophe, _ = word.replace("’", "'").partition("'")
        return word[len(article) + 1 :] if apostrophe and lower(article) in articles else word

    return WordFilter(elide, normalizes=True)


def _stemmer(language: str) -> Callable[[str], str]:
    if language in _LIGHT_STEMMERS:
        return _LIGHT_STEMMERS[language]
    stem = snowball.stemmer(language)
    return (lambda word: _DUTCH_STEMS.get(word) or stem(word)) if language == "dutch" else stem


def _filters_of(language: str) -> list[TokenFilter] | None:
    if language == "english":
        stopped = stop_words(_ENGLISH.split())
        return [WordFilter(without_possessive), LOWERCASE, stopped, WordFilter(porter())]
    if language in _BIGRAMS:
        stopped = stop_words({*_ENGLISH.split(), "s", "t", "www"} - {"an"})
        return [WordFilter(_usual_width, normalizes=True), LOWERCASE, cjk_bigrams, stopped]
    if language in STOP_WORDS:
        words = {*STOP_WORDS[language].split()}
    elif language in _LIGHT_STEMMERS or language in _SNOWBALL:
        words = {*MONGODS_STOP_WORDS[language].split()}
        words ^= {*_OTHER_STOP_WORDS.get(language, "").split()}
    else:
        return None
    filters: list[TokenFilter] = [LOWERCASE, stop_words(words), WordFilter(_stemmer(language))]
    if language == "german":
        filters.insert(2, WordFilter(light_stemmers.german_spelling, normalizes=True))
    elif language == "romanian":
        filters.insert(2, WordFilter(lambda word: word.translate(snowball.WITH_COMMAS)))
    elif language == "turkish":
        before_apostrophe = WordFilter(lambda word: re.split("['’]", word)[0])
        filters[:1] = [before_apostrophe, WordFilter(_turkish_lower, normalizes=True)]
    elif language == "irish":
        filters[0] = WordFilter(_irish_lower, normalizes=True)
    if language in _ARTICLES:
        filters.insert(0, _elision(_ARTICLES[language].split()))
    if language == "irish":
        filters.insert(0, stop_words("hnt", ignore_case=True))  # what is left of "t-uisce"
    return filters


def _turkish_lower(word: str) -> str:
    return lower(word.replace("I\u0307", "i").replace("I", "ı"))


def _irish_lower(word: str) -> str:
    """A prefix before a capital vowel gets a hyphen: "nAthair" becomes "n-athair"."""
    return lower(_IRISH_PREFIX.sub(r"\g<0>-", word))


def _usual_width(word: str) -> str:
    return normalizer("NFKC")(word) if any("\uff01" <= each <= "\uff9f" for each in word) else word


@cache
def built_in(name: str) -> Analyzer | None:
    if not name.startswith("lucene."):
        return None
    match name.removeprefix("lucene."):
        case "standard":
            return Analyzer(name, tokenizers.Standard(), [LOWERCASE])
        case "simple":
            return Analyzer(name, tokenizers.runs("[:L:]"), [LOWERCASE])
        case "whitespace":
            return Analyzer(name, tokenizers.between_whitespace())
        case "keyword":
            return Analyzer(name, tokenizers.KEYWORD)
        case language if language in _NOT_BUILT.split():
            raise unsupported(f"the search analyzer {name}")
        case language:
            filters = _filters_of(language)
            return Analyzer(name, tokenizers.Standard(), filters) if filters else None
