"""Atlas Search and Vector Search: what mongot and Lucene do on Atlas. No I/O.

`definitions` describe an `index`, whose text goes through `analysis`. The `operators` of a request
become `queries`, which match and score as Lucene's do. `results` orders and describes the hits.
"""
