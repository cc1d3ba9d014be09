"""Runs an Atlas Search operator on Lucene, as the Lucene query that it stands for."""

import jpype

from tests.search.lucene.analyzers import analyzer, autocomplete_analyzer, lucene, tokens

_OCCURS = {"must": "MUST", "should": "SHOULD", "filter": "FILTER", "mustNot": "MUST_NOT"}


def _listed(value):
    return value if type(value) is list else [value]


def _occur(name):
    return getattr(lucene("search.BooleanClause$Occur"), name)


def _boolean(clauses, least=0):
    builder = lucene("search.BooleanQuery$Builder")().setMinimumNumberShouldMatch(least)
    for occur, query in clauses:
        builder.add(query, _occur(occur))
    return builder.build()


def _joined(queries, occur="SHOULD"):
    return _boolean([(occur, query) for query in queries if query is not None])


def _term(path, text):
    return lucene("index.Term")(path, text)


def _terms(analyzer, text):
    return [token.rpartition("@")[0] for token in tokens(analyzer, text)]


class Index:
    """`fields` maps each path to the one definition of type `string` or `autocomplete`."""

    def __init__(self, fields, custom, synonyms, documents):
        self._fields = fields
        self._synonyms = synonyms
        self._analyzers = {
            path: autocomplete_analyzer(field)
            if field["type"] == "autocomplete"
            else analyzer(custom.get(name := field.get("analyzer", "lucene.standard"), name))
            for path, field in fields.items()
        }
        self._analyzer = lucene("analysis.miscellaneous.PerFieldAnalyzerWrapper")(
            analyzer("lucene.standard"), jpype.JClass("java.util.HashMap")(self._analyzers)
        )
        directory = lucene("store.ByteBuffersDirectory")()
        config = lucene("index.IndexWriterConfig")(self._analyzer)
        writer = lucene("index.IndexWriter")(directory, config)
        for document in documents:
            entry = lucene("document.Document")()
            for path in fields.keys() & document.keys():
                for text in _listed(document[path]):
                    entry.add(lucene("document.Field")(path, text, self._type(fields[path])))
            writer.addDocument(entry)
        writer.close()
        self._reader = lucene("index.DirectoryReader").open(directory)
        self._searcher = lucene("search.IndexSearcher")(self._reader)

    @staticmethod
    def _type(field):
        kind, options = lucene("document.FieldType")(), lucene("index.IndexOptions")
        levels = {"docs": options.DOCS, "freqs": options.DOCS_AND_FREQS}
        kind.setIndexOptions(
            levels.get(field.get("indexOptions"), options.DOCS_AND_FREQS_AND_POSITIONS_AND_OFFSETS)
        )
        kind.setOmitNorms(field.get("norms") == "omit")
        kind.setStored(True)
        return kind

    def search(self, request):
        """Each hit's number and score, and its highlighted sentences if they are asked for."""
        query = self._query({name: spec for name, spec in request.items() if name != "highlight"})
        top = self._searcher.search(query, 100_000)
        hits = [[int(hit.doc), float(hit.score)] for hit in top.scoreDocs]
        if "highlight" in request:
            for hit, passages in zip(hits, self._highlights(request["highlight"], query, top)):
                hit.append(passages)
        return hits

    def _highlights(self, options, query, top):
        highlighter = lucene("search.uhighlight.UnifiedHighlighter")(self._searcher, self._analyzer)
        highlighter.setFormatter(
            lucene("search.uhighlight.DefaultPassageFormatter")("[", "]", "", False)
        )
        highlighter.setMaxNoHighlightPassages(0)
        most = options.get("maxNumPassages", 5)
        return [text or "" for text in highlighter.highlight(options["path"], query, top, most)]

    def _query(self, operator):
        ((name, spec),) = operator.items()
        query = getattr(self, f"_{name}")(spec)
        score = spec.get("score", {})
        if "constant" in score:
            query = lucene("search.ConstantScoreQuery")(query)
        if factor := score.get("constant") or score.get("boost"):
            query = lucene("search.BoostQuery")(query, factor["value"])
        return query

    def _pairs(self, spec, build):
        return _joined(
            build(p, text) for text in _listed(spec["query"]) for p in _listed(spec["path"])
        )

    def _builder(self):
        return lucene("util.QueryBuilder")(self._analyzer)

    def _with_synonyms(self, path, text):
        def joined(wording):
            words = wording.lower().split()
            return lucene("analysis.synonym.SynonymMap$Builder").join(
                words, lucene("util.CharsRefBuilder")()
            )

        table = lucene("analysis.synonym.SynonymMap$Builder")(True)
        for document in self._synonyms:
            for wording in document.get("input", document["synonyms"]):
                for meaning in document["synonyms"]:
                    table.add(joined(wording), joined(meaning), True)
        stream = analyzer("lucene.standard").tokenStream(path, text)
        return lucene("analysis.synonym.SynonymGraphFilter")(stream, table.build(), False)

    def _synonym_query(self, path, text, occur, is_phrase, slop):
        """jpype cannot subclass `Analyzer`, so this calls the method that takes a token stream."""
        builder, stream = self._builder(), self._with_synonyms(path, text)
        builder.setAutoGenerateMultiTermSynonymsPhraseQuery(True)
        (method,) = [
            each
            for each in builder.getClass().getDeclaredMethods()
            if each.getName() == "createFieldQuery" and each.getParameterCount() == 5
        ]
        method.setAccessible(True)
        java = jpype.JPackage("java").lang
        flags = java.Boolean(is_phrase), java.Integer(slop)
        return method.invoke(builder, stream, _occur(occur), path, *flags)

    def _text(self, spec):
        occur = "MUST" if spec.get("matchCriteria") == "all" else "SHOULD"

        def build(path, text):
            if (fuzzy := spec.get("fuzzy")) is not None:
                edits, prefix = fuzzy.get("maxEdits", 2), fuzzy.get("prefixLength", 0)
                options = edits, prefix, fuzzy.get("maxExpansions", 50), True
                terms = _terms(self._analyzers[path], text)
                return _joined(
                    [lucene("search.FuzzyQuery")(_term(path, t), *options) for t in terms], occur
                )
            exact = self._builder().createBooleanQuery(path, text, _occur(occur))
            if "synonyms" not in spec:
                return exact
            if "matchCriteria" not in spec:
                return self._automaton(path, text)
            wider = self._synonym_query(path, text, occur, False, 0)
            return self._with_exact(self._best_wordings(wider), exact)

        return self._pairs(spec, build)

    def _automaton(self, path, text):
        converter = lucene("search.TokenStreamToTermAutomatonQuery")()
        converter.setPreservePositionIncrements(False)
        return converter.toQuery(path, self._with_synonyms(path, text))

    @staticmethod
    def _best_wordings(query):
        def best(inner):
            if not isinstance(inner, lucene("search.BooleanQuery")):
                return inner
            wordings = jpype.JClass("java.util.ArrayList")([c.getQuery() for c in inner.clauses()])
            return lucene("search.DisjunctionMaxQuery")(wordings, 0.1)

        if not isinstance(query, lucene("search.BooleanQuery")):
            return query
        return _boolean([(c.getOccur().name(), best(c.getQuery())) for c in query.clauses()])

    @staticmethod
    def _with_exact(wider, exact):
        if isinstance(wider, (lucene("search.TermQuery"), lucene("search.PhraseQuery"))):
            return wider
        return _joined([wider, lucene("search.BoostQuery")(exact, 2)])

    def _phrase(self, spec):
        def build(path, text):
            exact = self._builder().createPhraseQuery(path, text, spec.get("slop", 0))
            if "synonyms" not in spec:
                return exact
            wider = self._synonym_query(path, text, "MUST", True, spec.get("slop", 0))
            return self._with_exact(wider, exact)

        return self._pairs(spec, build)

    def _of_pattern(self, spec, kind):
        def build(path, text):
            return lucene(f"search.{kind}Query")(_term(path, self._analyzer.normalize(path, text)))

        return self._pairs(spec, build)

    def _regex(self, spec):
        return self._of_pattern(spec, "Regexp")

    def _wildcard(self, spec):
        return self._of_pattern(spec, "Wildcard")

    def _autocomplete(self, spec):
        path, text, field = spec["path"], spec["query"], self._fields[spec["path"]]
        words = (
            []
            if spec.get("tokenOrder") == "sequential"
            else _terms(analyzer("lucene.standard"), text)
        )
        grams = [self._analyzer.normalize(path, each).utf8ToString() for each in [*words, text]]
        step = -1 if field.get("tokenization") == "rightEdgeGram" else 1
        queries = []
        for gram in dict.fromkeys(each[::step][: field.get("maxGrams", 15)] for each in grams):
            if "fuzzy" in spec:
                near = lucene("util.automaton.LevenshteinAutomata")(gram, True)
                automaton = near.toAutomaton(spec["fuzzy"].get("maxEdits", 2))
                queries.append(lucene("search.AutomatonQuery")(_term(path, gram), automaton))
            else:
                queries.append(lucene("search.TermQuery")(_term(path, gram)))
        return _joined(queries)

    def _compound(self, spec):
        clauses = [
            (o, self._query(each)) for name, o in _OCCURS.items() for each in spec.get(name, [])
        ]
        if all(occur == "MUST_NOT" for occur, _ in clauses):
            clauses.append(("FILTER", lucene("search.MatchAllDocsQuery")()))
        return _boolean(clauses, spec.get("minimumShouldMatch", 0))

    def _queryString(self, spec):
        parser = lucene("queryparser.classic.QueryParser")(spec["defaultPath"], self._analyzer)
        return parser.parse(spec["query"])

    def _moreLikeThis(self, spec):
        ((path, text),) = spec["like"].items()
        similar = lucene("queries.mlt.MoreLikeThis")(self._reader)
        similar.setMinTermFreq(0)
        similar.setMinDocFreq(2)
        similar.setAnalyzer(self._analyzer)
        return similar.like(path, jpype.JClass("java.io.StringReader")(text))

    def _span(self, spec):
        ((kind, spec),) = spec.items()
        parts = [self._span(each) for each in spec.get("clauses", [])]
        match kind:
            case "term":
                return lucene("search.spans.SpanTermQuery")(_term(spec["path"], spec["query"]))
            case "near":
                return lucene("search.spans.SpanNearQuery")(parts, spec["slop"], spec["inOrder"])
            case "or":
                return lucene("search.spans.SpanOrQuery")(parts)
            case "first":
                inner = self._span(spec["operator"])
                return lucene("search.spans.SpanFirstQuery")(inner, spec["endPositionLte"])
        return lucene("search.spans.SpanNotQuery")(
            self._span(spec["include"]), self._span(spec["exclude"])
        )
