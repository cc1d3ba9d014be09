"""A plan: the way to a query's records, with its sort, skip and limit."""

from collections.abc import Iterator

from mongoemu.query.planner.queries import Query
from mongoemu_storage.order import order_key
from mongoemu_storage.records import Record, documents_of
from mongoemu_storage.tables import Table


class Plan:
    def __init__(self, table: Table, query: Query) -> None:
        self.table = table
        self.query = query
        self.summary = "COLLSCAN"
        self.scans_collection = True
        self.blocking_sort = query.sort is not None
        self.keys_examined = 0
        self.documents_examined = 0

    def batches(self) -> Iterator[list[Record]]:
        query = self.query
        batches = self._matching()
        if query.sort is not None:
            batches = query.sort.batches(
                batches, documents_of, query.limit and query.skip + query.limit
            )
        return _window(batches, query.skip, query.limit) if query.skip or query.limit else batches

    def _matching(self) -> Iterator[list[Record]]:
        table, query = self.table, self.query
        batches = table.scan(query.natural < 0)
        for path, value in dict(query.filter.equalities()).items():
            if path == "_id" and query.context.collator is None:
                batches = iter([table.lookup(table.collection.indexes[0], order_key(value))])
        for records in batches:
            self.documents_examined += len(records)
            yield query.filter.select(records, documents_of(records))


def _window(batches: Iterator[list[Record]], skip: int, limit: int) -> Iterator[list[Record]]:
    stop = skip + limit if limit else None
    for records in batches:
        yield records[skip:stop]
        skip = max(0, skip - len(records))
        if stop is not None and (stop := stop - len(records)) <= 0:
            return


def plan_query(table: Table, query: Query) -> Plan:
    return Plan(table, query)
