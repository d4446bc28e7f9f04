"""Arrays of two dimensions."""

from collections.abc import Iterator
from typing import Any

from osyflow.library.declare import LibraryType
from osyflow.library.errors import ArgumentException, IndexOutOfRangeException, NotSupportedException, OverflowException
from osyflow.library.values import Object, Shape, Type


class Grid(Object):
    __slots__ = ("cells", "columns", "rows")

    def __init__(self, rows: int, columns: int, cells: list[Any]) -> None:
        self.rows = rows
        self.columns = columns
        self.cells = cells

    def __iter__(self) -> Iterator[Any]:
        return iter(self.cells)

    def position(self, row: int, column: int) -> int:
        if not (0 <= row < self.rows and 0 <= column < self.columns):
            raise IndexOutOfRangeException
        return row * self.columns + column

    @staticmethod
    def shape() -> Shape:
        raise NotSupportedException("JSON cannot hold an array of two dimensions.")


GRID = LibraryType("T[,]", "class", parameters=("T",), bases=("IEnumerable<T>",), python=Grid)


@GRID.member("new(int rows, int columns)", needs=("T",))
def blank(element: Type, rows: int, columns: int) -> Grid:
    if rows < 0 or columns < 0:
        raise OverflowException
    return Grid(rows, columns, [element.default()] * (rows * columns))


@GRID.member("new(int rows, int columns, T[][] cells)")
def filled(rows: int, columns: int, cells: list[Any]) -> Grid:
    if len(cells) != rows or any(len(row) != columns for row in cells):
        raise ArgumentException(f"This array needs {rows} rows of {columns} elements.")
    return Grid(rows, columns, [cell for row in cells for cell in row])


@GRID.member("int GetLength(int dimension)")
def size(grid: Grid, dimension: int) -> int:
    if dimension not in (0, 1):
        raise IndexOutOfRangeException
    return grid.columns if dimension else grid.rows


def _store(grid: Grid, row: int, column: int, value: Any) -> None:
    grid.cells[grid.position(row, column)] = value


GRID.add("new(T[][] cells)", lambda cells: filled(len(cells), len(cells[0]) if cells else 0, cells))
GRID.add("int Length { get; }", lambda grid: len(grid.cells))
GRID.add(
    "T this[int row, int column] { get; set; }",
    lambda grid, row, column: grid.cells[grid.position(row, column)],
    setter=_store,
)

TYPES = (GRID,)
