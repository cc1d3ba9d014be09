"""Lucene as the judge of tokens, hits, scores and highlights. `make record-lucene` asks it."""
