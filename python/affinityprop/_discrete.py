"""Sets, fingerprints, categories and strings, as the core takes them."""

from collections.abc import Set
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import _checks, _core, _tables
from ._core import Runtime, Similarity

# Bytes of a temporary array.
_PIECE = 1 << 20


def members(data: Any, runtime: Runtime | None = None) -> Any:
    """For Jaccard: rows of numbers, whose non-zero columns are the members, or else sets."""
    column = _column(data)
    return _numbers(data, runtime) if column is None or _are_numbers(column) else sets(data)


def sets(data: Any) -> Any:
    """Each item as a set, whatever their lengths. What has no such items stays as it is."""
    if (column := _column(data)) is None:
        return data
    for row, item in enumerate(column):
        if not isinstance(item, Set | list | tuple | np.ndarray):
            raise ValueError(
                'affinity="jaccard" takes a set or a row of numbers for each point, but data has '
                f"{item!r} at {_tables.place(data, row)}"
            )
    return np.fromiter(map(frozenset, column), object, len(column))


def _column(data: Any) -> Any:
    """The data's items, if they are Python's objects."""
    if _tables.is_table(data):
        frame = _tables.frame(data)
        data = _tables.values(frame[:, 0]) if frame.shape[1] == 1 else None
    if isinstance(data, list | tuple):
        return data
    if sparse.issparse(data):
        return None
    array = np.asarray(data)
    return array if array.dtype.kind in "OUT" and array.ndim else None


def _are_numbers(column: Any) -> bool:
    """Whether the items are numbers, or lists of numbers that all have one length."""
    if all(np.isscalar(item) and not isinstance(item, str) for item in column):
        return True
    are_vectors = all(map(_checks.is_vector, column)) and len(set(map(len, column))) == 1
    return are_vectors and not any(isinstance(each, str) for each in column[0])


def _numbers(data: Any, runtime: Runtime | None) -> Any:
    """Booleans and integers stay as small as they are."""
    if sparse.issparse(data):
        return _checks.sparse_rows(data, runtime)
    array = _checks.unwrapped(data, runtime)
    is_plain = type(array) in (np.ndarray, np.memmap) and array.ndim == 2 and array.size
    if is_plain and array.dtype.kind in "biu":
        return array
    return _checks.points(data, runtime)


def categories(data: Any, runtime: Runtime | None = None) -> Any:
    """For Hamming: rows of any values, or strings of one length."""
    if sparse.issparse(data) or (cells := _mixed_cells(data, runtime)) is None:
        return _numbers(data, runtime)
    for position, cell in enumerate(cells.flat):
        if not isinstance(cell, str) and _tables.is_missing(cell):
            place = _tables.place(data, *divmod(position, cells.size // len(cells)))
            raise ValueError(f"data has a missing value at {place}: fill or drop it first")
    if cells.ndim == 1:
        for row, text in enumerate(cells):
            if not (isinstance(text, str) and text and len(text) == len(cells[0])):
                raise ValueError(
                    f'affinity="hamming" takes strings of one length, but data has {text!r} at '
                    f"{_tables.place(data, row)}"
                )
    return cells


def _mixed_cells(data: Any, runtime: Runtime | None) -> NDArray[np.object_] | None:
    """The data as objects, if some of it is text."""
    if _tables.is_table(data):
        columns = [_tables.values(column) for _, column in _tables.columns(data)]
        if all(column.dtype.kind in "biuf" for column in columns):
            return None
        cells = np.column_stack([column.astype(object) for column in columns])
        cells = cells[:, 0] if len(columns) == 1 else cells
    else:
        cells = _checks.items(data, runtime)
    if cells.dtype.kind != "O":
        return None
    if cells.ndim == 1 and _checks.is_vector(cells[0]):
        has_text = any(isinstance(each, str) for each in cells[0])
        return np.array(cells.tolist(), object) if has_text else None
    return cells if cells.ndim <= 2 else None


def from_members(data: Any, power: float, runtime: Runtime) -> Similarity:
    """`data` comes from `members`."""
    if sparse.issparse(data):
        return _from_sparse(data, 0, power, runtime)
    if data.ndim == 2:
        if _holds_members(data):
            raise ValueError(
                'affinity="jaccard" takes the non-zero columns of a row as its members, but data '
                "has few zeros or none. If its values are the members, pass "
                "[set(row) for row in data]; if not, data > 0"
            )
        return _core.from_bits(_packed(data, runtime), runtime, 0, power)
    offsets = np.cumsum([0, *map(len, data)])
    _checks.room(runtime, 20 * offsets[-1], "A CSR matrix")
    tokens = _numbered(chain.from_iterable(data))
    return _from_sparse(_rows_of(tokens, offsets), 0, power, runtime)


def _holds_members(rows: NDArray[Any]) -> bool:
    """Whether the values look like ids: none is 0, or few are and none repeats within a row."""
    head = np.sort(rows[:64], axis=1)
    if rows.shape[1] < 2 or head.max() <= 1:
        return False
    return bool(rows.all() or (np.diff(head).all() and np.count_nonzero(head) > 0.75 * head.size))


def from_categories(data: Any, power: float, runtime: Runtime) -> Similarity:
    """`data` comes from `categories`.

    A row is the set of its (column, value) pairs, so two members tell of each column that differs.
    """
    if data.ndim == 1:
        data = _code_points(data, runtime).reshape(len(data), -1)
    n, width = data.shape
    if sparse.issparse(data):
        if np.isin(data.data, (0, 1)).all() or not np.isfinite(data.data).all():
            return _from_sparse(data, width, power, runtime)
        _checks.room(runtime, 96 * data.nnz, "A CSR matrix of zeros and ones")
        present = data.astype(bool)
        present.eliminate_zeros()
        pairs = np.unique(present.indices + 1j * data.data[data.data != 0], return_inverse=True)[1]
        # Zeros are not listed, so the column itself is the second member.
        both = sparse.hstack([_rows_of(pairs, present.indptr), present], "csr")
        return _from_sparse(_checks.sparse_rows(both), 2 * width, power, runtime)
    if data.dtype.kind != "O" and all(np.isin(piece, (0, 1)).all() for piece in _pieces(data)):
        return _core.from_bits(_packed(data, runtime), runtime, width, power)
    _checks.room(runtime, 16 * data.size, "An array of booleans")
    tokens, count = np.empty(data.shape, np.int32), 0
    for j, column in enumerate(data.T):
        is_mixed = data.dtype.kind == "O"
        codes = _numbered(column) if is_mixed else np.unique(column, return_inverse=True)[1]
        tokens[:, j], count = count + codes, count + int(codes.max()) + 1
    rows = _rows_of(tokens.ravel(), width * np.arange(n + 1))
    return _from_sparse(rows, 2 * width, power, runtime)


def from_strings(strings: NDArray[np.object_], power: float, runtime: Runtime) -> Similarity:
    offsets = np.cumsum([0, *map(len, strings)])
    return _core.from_strings(offsets, _code_points(strings, runtime), runtime, power)


def _code_points(strings: NDArray[np.object_], runtime: Runtime) -> NDArray[np.uint32]:
    runtime.require_room(8 * sum(map(len, strings)), "a copy of the strings", "")
    return np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), "<u4")


def _numbered(values: Any) -> NDArray[np.int32]:
    numbers: dict[Any, int] = {}
    return np.fromiter((numbers.setdefault(each, len(numbers)) for each in values), np.int32)


def _rows_of(tokens: NDArray[Any], offsets: NDArray[Any]) -> sparse.csr_array:
    shape = len(offsets) - 1, int(tokens.max(initial=0)) + 1
    rows = sparse.csr_array((np.ones(len(tokens)), tokens, offsets), shape)
    rows.sort_indices()
    return rows


def _from_sparse(rows: Any, divisor: float, power: float, runtime: Runtime) -> Similarity:
    return _core.from_sets(*_checks.compressed(rows, runtime), runtime, divisor, power)


def _pieces(rows: NDArray[Any]) -> list[NDArray[Any]]:
    return np.array_split(rows, min(len(rows), 1 + rows.size // _PIECE))


def _packed(rows: NDArray[Any], runtime: Runtime) -> NDArray[np.uint8]:
    runtime.require_room(rows.size / 4, "a packed copy of data", "")
    return np.concatenate([np.packbits(piece != 0, axis=1) for piece in _pieces(rows)])
