"""The two kernels that every model shares. They are compiled from their text here."""

from typing import Any

from minigrad.compile.backends.native import array, call, draw_bits, float64, int64


def shuffle(addresses: Any, count: int) -> bool:
    """Fill the order as `Generator.permutation(count)` would, from the same random bits."""
    order, next_bits, state = array(addresses[0], int64), addresses[1], addresses[2]
    for i in range(count):
        order[i] = i
    mask = 1
    while mask < count - 1:
        mask = 2 * mask + 1
    i = count - 1
    while i > 0:
        while i > mask >> 1:
            # A draw past i is rejected. Swapping i with itself does that with no branch to miss.
            drawn = draw_bits(next_bits, state) & mask
            j = min(drawn, i)
            order[i], order[j] = order[j], order[i]
            i -= drawn <= i
        mask >>= 1
    return True


def drive(settings: Any, calls: int) -> bool:
    """Make so many calls from an epoch's table of (kernel, addresses, start), round and round.

    After each round, the four totals move to the log.
    """
    table, length, row = array(settings[0], int64), settings[1], settings[2]
    totals, log, logged = array(settings[3], float64), array(settings[4], float64), 0
    for _ in range(calls):
        if not call(table[3 * row], table[3 * row + 1], table[3 * row + 2]):
            return False
        row += 1
        if row == length:
            for i in range(4):
                log[logged + i], totals[i] = totals[i], 0
            row, logged = 0, logged + 4
    return True
