"""What Lucene is asked: texts for each analyzer, and searches on a seeded collection."""

import random

TEXTS = {
    "plain": "The Quick-Witted fox's 2nd jump wasn't 3.14 metres, e.g. at 10:30 on U.S.A. soil.",
    "symbols": "snake_case __ a_ 1,000.5 a:b x@y.org C++ #tag $5 "
    "wi-fi O'Neil's rock'n'roll 3d v1.2.3",
    "accents": "Crème BRÛLÉE, Straße, İstanbul ırmak ΟΔΥΣΣΕΥΣ ﬁle Ærø Łódź naïve l’été",
    "scripts": '東京タワーへ行きます 한국어 검색 ภาษาไทย עִבְרִית צה"ל '
    "العربية ١٢٣ हिन्दी Ｗｉｄｅ ｶﾀｶﾅ",
    "emoji": "ok 😀😀 👩‍💻 🇩🇪🇫🇷 #️⃣ 👍🏽 © word\u200bbreak word\u200djoined\xa0end",
    "long": "x" * 300 + " short",
    "markup": "<p>Fish &amp; <b>chips</b></p><!-- no --><script>x()</script><br/>caf&eacute; 1 < 2",
    "addresses": "Mail jo.bloggs@example.co.uk or see https://example.com/a/b?c=1 and example.org.",
    "compounds": "PowerShot SD500 Wi-Fi O'Neil's XMLParser --dash-- 12-34 plain",
}
LANGUAGES = {
    "english": "The dog's owners are running generously; "
    "ponies, analogies and possibly is as news.",
    "french": "L'avion et les chevaux qu'elles aimaient étaient "
    "rapidement organisatrices heureuses",
    "german": "Die schönsten Häuser und Straßen der Muenchener Kinder queren Bäume, dass ihr es",
    "spanish": "Los niños y las luces corrían rápidamente hacia intereses y canciones",
    "italian": "Dell'anno le ragazze e gli amici mangiavano specchio un'altra macchina",
    "portuguese": "Os papéis e as canções das professoras estavam rapidamente nos jardins",
    "dutch": "De kinderen en het kind fietsen met een fiets naar mogelijkheden",
    "danish": "Børnene og hundene løber hurtigt gennem skovene",
    "swedish": "Barnen och hundarna springer snabbt genom skogarna",
    "norwegian": "Barna og hundene løper raskt gjennom skogene",
    "finnish": "Lapset ja koirat juoksevat nopeasti metsissä",
    "hungarian": "A gyerekek és az első kutyák gyorsan futnak a házakban",
    "russian": "Дети и собаки быстро бегают по лесам, потому что человек",
    "armenian": "Երեխաները և շները արագ վազում են անտառներում",
    "basque": "Haurrak eta txakurrak azkar dabiltza basoetan",
    "catalan": "L'avió i els cavalls d'aquelles muntanyes corren ràpidament",
    "irish": "D'ith na páistí an t-arán agus ár nAthair i mbailte",
    "lithuanian": "Vaikai ir šunys greitai bėga per miškus",
    "romanian": "Copiii acestea aleargă repede prin pădurile frumoase",
    "turkish": "İstanbul'da IŞIKLAR ve çocukların köpekleri koşuyor",
    "cjk": "東京タワーへ行きます and 한국어 검색 the Ｗｉｄｅ 中 文字",
}


def _custom(tokenizer, *filters, before=()):
    def part(each):
        return {"type": each} if type(each) is str else each

    return {
        "name": "custom",
        "charFilters": list(map(part, before)),
        "tokenizer": part(tokenizer),
        "tokenFilters": list(map(part, filters)),
    }


def _grams(kind, least, most, **options):
    return {"type": kind, "minGram": least, "maxGram": most, **options}


def _delimiter(**options):
    return _custom("whitespace", {"type": "wordDelimiterGraph", "delimiterOptions": options})


_SHINGLES = {"type": "shingle", "minShingleSize": 2, "maxShingleSize": 3}
_LENGTH = {"type": "length", "min": 4, "max": 6}
_CUSTOM = [
    (_custom({"type": "standard", "maxTokenLength": 50}), "long"),
    (_custom("uaxUrlEmail"), "addresses"),
    (_custom(_grams("edgeGram", 2, 6)), "plain"),
    (_custom(_grams("nGram", 2, 3)), "compounds"),
    (_custom({"type": "regexSplit", "pattern": r"[-\s,]+"}), "accents"),
    (_custom({"type": "regexCaptureGroup", "pattern": r"(\d+)(\w)?", "group": 1}), "symbols"),
    (_custom("standard", before=["htmlStrip"]), "markup"),
    (_custom("whitespace", before=["icuNormalize"]), "accents"),
    (_custom("standard", "asciiFolding"), "accents"),
    (_custom("standard", {"type": "asciiFolding", "originalTokens": "include"}), "accents"),
    (_custom("standard", "englishPossessive", "lowercase", "porterStemming"), "plain"),
    (_custom("standard", "englishMinimalStemming", "reverse"), "plain"),
    (_custom("standard", "keywordRepeat", "porterStemming", "removeDuplicates"), "plain"),
    (_custom("standard", {"type": "snowballStemming", "stemmerName": "french"}), "accents"),
    (_custom("standard", _LENGTH), "plain"),
    (_custom("standard", _SHINGLES), "plain"),
    (_custom("standard", {"type": "limitTokenCount", "maxTokenCount": 3}), "plain"),
    (_custom("standard", _grams("edgeGram", 3, 4, termNotInBounds="include")), "plain"),
    (_custom("standard", _grams("nGram", 3, 4)), "plain"),
    (_custom({"type": "regexSplit", "pattern": ","}, "trim"), "plain"),
    *(
        (
            _custom(
                "keyword",
                {"type": "regex", "pattern": r"(\d)\W", "replacement": "<$1>", "matches": m},
            ),
            "symbols",
        )
        for m in ("all", "first")
    ),
    (_delimiter(), "compounds"),
    (_delimiter(concatenateWords=True, preserveOriginal=True), "compounds"),
    (_delimiter(concatenateAll=True, splitOnCaseChange=False), "compounds"),
    (_delimiter(splitOnNumerics=False, stemEnglishPossessive=False), "compounds"),
]
ANALYSES = [
    *(
        (f"lucene.{name}", text)
        for name in ("standard", "simple", "whitespace", "keyword")
        for text in TEXTS.values()
    ),
    *((f"lucene.{name}", text) for name, text in LANGUAGES.items()),
    *((definition, TEXTS[name]) for definition, name in _CUSTOM),
]

CUSTOM = {"parts": _delimiter(concatenateWords=True) | {"name": "parts"}}
FIELDS = {
    "title": {"type": "string"},
    "body": {"type": "string"},
    "english": {"type": "string", "analyzer": "lucene.english"},
    "code": {"type": "string", "analyzer": "lucene.keyword"},
    "parts": {"type": "string", "analyzer": "parts"},
    "bare": {"type": "string", "indexOptions": "docs"},
    "even": {"type": "string", "norms": "omit"},
    "start": {"type": "autocomplete"},
    "middle": {"type": "autocomplete", "tokenization": "nGram", "minGrams": 3, "maxGrams": 5},
    "end": {"type": "autocomplete", "tokenization": "rightEdgeGram", "maxGrams": 7},
}
SYNONYMS = [
    {"mappingType": "equivalent", "synonyms": ["boat", "ship", "ferry"]},
    {"mappingType": "equivalent", "synonyms": ["harbour", "old port"]},
    {"mappingType": "explicit", "input": ["storm"], "synonyms": ["wind", "rain"]},
]
_WORDS = """the a of boat boats boot coat ship shop ferry old port part harbour storm stormy wind
    winding rain train sails sailing café sea red-wind 12 7 north""".split()  # noqa: SIM905
_REGEXES = [
    *("b.*", "[bc]o[ao]ts?", "s(hi|ho)p|rain", "[^a-m].{2,3}", "<5-20>", "<07-12>", "@ing"),
    *(
        ".*t&.o.*",
        "s~(ea)",
        '"old"@',
        "(a|o)*.{3}",
        "#|sea",
        "(wind)+(ing){0,1}",
        "[a-",
        "a{2",
        "(a",
    ),
]


def _words(chance, least, most):
    return " ".join(chance.choices(_WORDS, k=chance.randint(least, most)))


def documents(count=40, seed=1):
    chance, made = random.Random(seed), []
    for _ in range(count):
        sentences = [
            _words(chance, 2, 14).capitalize() + chance.choice([".", ".", "!", "?", ",", '."'])
            for _ in range(chance.randint(1, 8))
        ]
        document = {path: _words(chance, 1, 5) for path in FIELDS}
        document |= {"body": " ".join(sentences), "code": _words(chance, 1, 2)}
        if chance.random() < 0.3:
            document["title"] = [_words(chance, 1, 3), _words(chance, 1, 3)]
        made.append({path: text for path, text in document.items() if chance.random() < 0.9})
    return made


def _span(chance, depth=0):
    def inner():
        return _span(chance, depth + 1)

    kind = "term" if depth else chance.choice(["near", "near", "or", "first", "subtract"])
    options = {
        "term": lambda: {"path": "body", "query": chance.choice(_WORDS)},
        "near": lambda: {
            "clauses": [inner(), inner()],
            "slop": 3,
            "inOrder": chance.random() < 0.5,
        },
        "or": lambda: {"clauses": [inner(), inner()]},
        "first": lambda: {"operator": inner(), "endPositionLte": 4},
        "subtract": lambda: {"include": inner(), "exclude": inner()},
    }
    return {kind: options[kind]()}


def _query_string(chance, depth=0):
    def clause():
        word, other = chance.sample(_WORDS, 2)
        forms = [
            word,
            word,
            f"{word}~1",
            f"{word[:2]}*",
            f"{word[0]}?{word[2:]}",
            f'"{word} {other}"',
        ]
        forms += [f'"{word} {other}"~3', f"{word}^2.5", f"[{word} TO {other}}}", "/s.*p/"]
        forms += [] if depth else [f"({_query_string(chance, 1)})"]
        return (
            chance.choice(["", "", "", "+", "-", "NOT "])
            + chance.choice(["", "title:"])
            + chance.choice(forms)
        )

    rest = [chance.choice([" ", " AND ", " OR "]) + clause() for _ in range(chance.randint(0, 2))]
    return clause() + "".join(rest)


def _operator(chance, kind, depth=0):
    pick, query = chance.choice, _words(chance, 1, 3)
    criteria = {"matchCriteria": pick(["any", "all"])}
    analyzed = {"path": pick(["body", "code"]), "allowAnalyzedField": True}
    match kind:
        case "text":
            path = pick(["title", "body", "english", "parts", "bare", "even", ["title", "body"]])
            return {"text": {"path": path, "query": query, **criteria}}
        case "fuzzy":
            fuzzy = {
                "maxEdits": pick([1, 2]),
                "prefixLength": pick([0, 1]),
                "maxExpansions": pick([2, 50]),
            }
            return {"text": {"path": "body", "query": query, "fuzzy": fuzzy, **criteria}}
        case "phrase":
            path = pick(["body", "body", "title", "english"])
            return {
                "phrase": {"path": path, "query": _words(chance, 2, 3), "slop": pick([0, 1, 4, 12])}
            }
        case "repeats":
            query = " ".join(chance.choices(chance.sample(_WORDS, 2), k=3))
            return {"phrase": {"path": "body", "query": query, "slop": pick([5, 30])}}
        case "synonyms":
            query = f"{pick(['boat', 'old port', 'harbour', 'storm'])} {_words(chance, 0, 1)}"
            options = {"path": "body", "query": query, "synonyms": "sea"}
            # No synonyms of several words here: Lucene 8 scores them unlike later versions.
            phrase = options | {
                "query": f"{pick(['boat', 'storm'])} {pick(['the', 'ship', 'sea'])}"
            }
            return pick([{"text": options | criteria}, {"text": options}, {"phrase": phrase}])
        case "autocomplete":
            options = pick([{}, {"tokenOrder": "sequential"}, {"fuzzy": {"maxEdits": 1}}])
            query = query.upper()[: chance.randint(2, 9)]
            return {kind: {"path": pick(["start", "middle", "end"]), "query": query, **options}}
        case "regex":
            return {kind: {"query": pick(_REGEXES), **analyzed}}
        case "wildcard":
            return {kind: {"query": pick(["S*", "?o*t", "*in*", "b??t*", r"s\*", "*"]), **analyzed}}
        case "queryString":
            return {kind: {"defaultPath": "body", "query": _query_string(chance)}}
        case "moreLikeThis":
            return {kind: {"like": {"body": _words(chance, 3, 9)}}}
        case "span":
            return {kind: _span(chance)}
        case "highlight":
            inner = _operator(chance, pick(["text", "phrase", "fuzzy", "wildcard"]))
            next(iter(inner.values()))["path"] = path = pick(["body", "body", "title"])
            return inner | {"highlight": {"path": path, "maxNumPassages": pick([1, 2, 5])}}
    kinds = ["text", "text", "phrase", "wildcard", *["compound"] * (not depth)]
    names = chance.sample(["must", "should", "should", "filter", "mustNot"], chance.randint(1, 3))
    spec = {n: [_operator(chance, pick(kinds), 1) for _ in range(pick([1, 2]))] for n in names}
    if "should" in spec and chance.random() < 0.3:
        spec["minimumShouldMatch"] = len(spec["should"])
    score = pick(
        [{}, {}, {"score": {"boost": {"value": 1.7}}}, {"score": {"constant": {"value": 3}}}]
    )
    return {"compound": spec | score}


_KINDS = """text fuzzy phrase repeats synonyms autocomplete regex wildcard queryString
    moreLikeThis span highlight compound""".split()  # noqa: SIM905


def searches(each=12, seed=1):
    chance = random.Random(seed)
    return [(kind, _operator(chance, kind)) for kind in _KINDS for _ in range(each)]
