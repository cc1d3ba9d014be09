"""Atlas Search and Vector Search: what mongot and Lucene do on Atlas. No I/O.

`definitions` reads an index's definition, `analysis` turns text into terms, and `index` stores
them. A request's `operators` become `queries`, which match and score as Lucene's do. `results`
sorts the hits and adds facets and highlights.

A *slot* is a document's number in an index, as Lucene's doc id is. A *scope* is the path of an
`embeddedDocuments` field, whose elements have slots of their own, or `ROOT` for whole documents.
"""
