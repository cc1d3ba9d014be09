"""The step that reads a geospatial index in order of distance from a point."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from itertools import count, repeat
from math import inf
from typing import Any

from mongoemu.query.geo.grids import SPHERE_GRID, Cell
from mongoemu.query.geo.near import Near
from mongoemu.query.geo.plane import flat_distance
from mongoemu.query.geo.sphere import EARTH_RADIUS, RADIANS_PER_DEGREE, angle, unit_vector
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.kinds.geo import Flat, Geospatial
from mongoemu.query.metadata import Annotated
from mongoemu.query.planner.bounds.intervals import Intervals, between
from mongoemu.query.planner.steps import Records
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu_storage.indexes import Index
from mongoemu_storage.records import Record
from mongoemu_storage.scans import Sizes, growing_sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_FEW = 32  # a cell with more entries is split, rather than read
_MANY = 256  # what that limit grows to as a search goes on
_NEARBY = 0.1  # radians
_CELLS_A_PAUSE = 16


class NearScan(IndexScan):
    """A best-first search. A record is returned once no unread cell can hold a nearer one."""

    definition: Geospatial
    fetches = True

    def __init__(
        self, index: Index, bounds: Sequence[Intervals], near: Near, annotates: bool
    ) -> None:
        super().__init__(index, definition_of(index).fields, bounds, False, ())
        self.stage = f"GEO_NEAR_{self.definition.kind.upper()}"
        self.near = near
        self.annotates = annotates
        self._place = self.fields.index(near.path)
        self._nearest, self._farthest = near.nearest * near.unit, near.farthest * near.unit
        self._cells: list[tuple[float, Cell]] = []
        self._found: list[tuple[float, int, Record, Any]] = []
        self._seen: set[int] = set()
        self._given: dict[int, float] = {}  # distances by record id, in the order of the results
        self._arrivals = count()

    def batches(self, table: Table, sizes: Sizes) -> Records:
        self._check_centre()
        while not self.index.order_some():
            yield []
        cells, found, opened = self._cells, self._found, count(1)
        for cell in self._first_cells():
            self._enqueue(cell)
        for size in sizes:
            batch: list[Record] = []
            while len(batch) < size and (cells or found):
                horizon = cells[0][0] if cells else inf
                if found and found[0][0] < horizon:
                    batch += self._take(size - len(batch), horizon)
                else:
                    yield from self._open(heappop(cells)[1], table)
                    if not next(opened) % _CELLS_A_PAUSE:
                        yield []
            self.returned += len(batch)
            yield batch
            if len(batch) < size:
                return

    def move_past(self, record: Record) -> bool:
        while next(reversed(self._given)) != record.id:
            self._given.popitem()
        self._nearest = self._given[record.id]
        self._cells, self._found, self._seen = [], [], set()
        return True

    def _first_cells(self) -> Iterable[Cell]:
        """The cells to start from: those within a small `$maxDistance`, else the whole grid."""
        definition, reach = self.definition, self._farthest / EARTH_RADIUS
        pays = reach < _NEARBY and self.index.entries > _FEW
        if not pays or isinstance(definition, Flat) or definition.coarse_levels:
            return [Cell(face, 0, 0, 0) for face in range(definition.grid.faces)]
        return SPHERE_GRID.covering(self.near.vector, reach, finer=1)

    def _check_centre(self) -> None:
        definition, (x, y) = self.definition, self.near.centre
        if isinstance(definition, Flat) and not all(
            definition.grid.low <= each <= definition.grid.high for each in (x, y)
        ):
            raise MongoError(16433, render({"0": x, "1": y})).within(definition.out_of_range)

    def _take(self, most: int, horizon: float) -> list[Record]:
        found, unit = self._found, self.near.unit
        taken: list[Record] = []
        while found and found[0][0] < horizon and len(taken) < most:
            distance, _, record, location = heappop(found)
            self._given[record.id] = distance
            if self.annotates:
                metadata = {"geoNearDistance": distance / unit, "geoNearPoint": location}
                record = Annotated(record, metadata)
            taken.append(record)
        return taken

    def _enqueue(self, cell: Cell) -> None:
        near = self.near
        if not isinstance(self.definition, Flat):
            centre, radius = SPHERE_GRID.circle_around(cell)
            distance, radius = angle(near.vector, centre) * EARTH_RADIUS, radius * EARTH_RADIUS
        else:
            pair, radius = self.definition.grid.circle_around(cell)
            if near.spherical:
                distance = angle(near.vector, unit_vector(*pair)) * EARTH_RADIUS
                radius *= RADIANS_PER_DEGREE * EARTH_RADIUS
            else:
                distance = flat_distance(near.centre, pair)
        if distance - radius <= self._farthest and distance + radius >= self._nearest:
            heappush(self._cells, (distance - radius, cell))

    def _open(self, cell: Cell, table: Table) -> Records:
        grid = self.definition.grid
        span = grid.span(cell)
        if cell.level < grid.depth:
            if (few := self._few_records(span, table)) is not None:
                self._measure(few)
                return
            for child in cell.children():
                self._enqueue(child)
            if cell.level not in self.definition.coarse_levels:
                return
            span = (grid.id_of(cell),) * 2
        for records in self._scan(*span).batches(table, growing_sizes()):
            self._measure(records)
            yield []

    def _few_records(self, span: tuple[int, int], table: Table) -> list[Record] | None:
        """The records in a range of cell ids; None if so many that the cell should be split."""
        most = min(_FEW + self.returned // 8, _MANY)
        if len(self.fields) == 1:
            low, high = between(*span, True)[:2]
            if self.index.estimate(low, high) > most:
                return None
            _, found, rest = table.read_index(self.index, low, high, False, None, 4 * most)
            return found if rest is None else None
        records: list[Record] = []
        for batch in self._scan(*span).batches(table, repeat(most + 1)):
            records += batch
            if len(records) > most:
                return None
        return records

    def _scan(self, first: int, last: int) -> IndexScan:
        bounds = list(self.bounds)
        bounds[self._place] = [between(first, last, True)]
        return IndexScan(self.index, self.fields, bounds, False, ())

    def _measure(self, records: list[Record]) -> None:
        self.keys_examined += len(records)
        records = [each for each in self._unseen(records, self._seen) if each.id not in self._given]
        self.documents_examined += len(records)
        measures = self.near.measure_each([record.document for record in records])
        for record, (distance, location) in zip(records, measures):
            if self._nearest <= distance <= self._farthest and location is not None:
                heappush(self._found, (distance, next(self._arrivals), record, location))

    def key_of(self, document: Document) -> None:
        return None

    def details(self) -> Document:
        shown = super().details()
        return {name: shown[name] for name in ("keyPattern", "indexName", "indexVersion")}

    def counts(self) -> Document:
        return {}

    def summary(self) -> str:
        return f"{self.stage} {render(self.definition.pattern)}"
