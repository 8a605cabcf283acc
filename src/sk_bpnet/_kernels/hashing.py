"""A hash table of whole numbers, which finds them several times as fast as bisection."""

from .._typing import Array
from .jit import inlined, kernel
from .simd.arithmetic import random_key


@inlined
def _slot(slots: Array, keys: Array, key: int) -> int:
    """Return the slot that holds a key's position, or the free one where that belongs."""
    mask = len(slots) - 1
    slot = random_key(key, 0) & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def index_keys(keys: Array, slots: Array) -> None:
    """Enter the keys into ``slots``, which are -1, more than the keys and a power of two."""
    for position in range(len(keys)):
        slots[_slot(slots, keys, keys[position])] = position


@kernel
def find_keys(keys: Array, slots: Array, wanted: Array) -> None:
    """Replace each wanted key by its position among the keys, or by -1."""
    for i in range(len(wanted)):
        wanted[i] = slots[_slot(slots, keys, wanted[i])]
