"""Raw data, as the stages take it."""

import mmap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

Buffer: TypeAlias = bytes | bytearray | memoryview | mmap.mmap | NDArray[Any]
Event: TypeAlias = Mapping[int, Buffer] | Iterable[tuple[int, Buffer]]


@dataclass(frozen=True)
class Pages:
    """The raw pages of one time frame. A stage also takes a buffer or a list of them, and copies none.

    Attributes:
        buffers: Each holds chained pages, in any order.
        first_orbit: Where time bin 0 starts; by default, at the earliest page.
    """

    buffers: Sequence[Buffer]
    first_orbit: int | None = None


PagesLike: TypeAlias = Pages | Buffer | Sequence[Buffer]


def as_pages(source: Any) -> Pages:
    if isinstance(source, Pages):
        return source
    return Pages(source if isinstance(source, list | tuple) else [source])
