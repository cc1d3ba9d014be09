"""Views of the data at another time: snapshots, transactions and saved states."""
