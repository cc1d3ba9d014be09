"""What mongot does beside a mongod: it follows collections, and answers the search stages.

Definitions are part of the catalog. Contents are not stored: a search brings them up to date.
"""
