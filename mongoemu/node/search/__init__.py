"""The state that mongot keeps beside a mongod: indexes that follow their collections.

Definitions are part of the catalog. Contents are not stored: a search brings them up to date.
"""
