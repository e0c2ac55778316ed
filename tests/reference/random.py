"""SplitMix64 and the alias draw, so that a reference makes the same draws as a kernel."""

import math

MASK = 2**64 - 1


def hops(size, first):
    hop = int(0.6180339887 * size)
    while math.gcd(hop, size) > 1:
        hop += 1
    return [(first + position * hop) % size for position in range(size)]


class Random:
    def __init__(self, seed):
        self.seed = seed
        self.drawn = 0

    def peek(self, index):
        z = (self.seed + (index + 1) * 0x9E3779B97F4A7C15) & MASK
        z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & MASK
        z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & MASK
        return z ^ (z >> 31)

    def next(self):
        self.drawn += 1
        return self.peek(self.drawn - 1)

    def fork(self, index):
        return Random(self.peek(index))

    def uniform(self):
        return (self.next() >> 40) / 2**24

    def below(self, bound):
        return (self.next() >> 32) * bound >> 32

    def alias(self, cells):
        index, within = divmod(self.next() * len(cells), 2**64)
        threshold, alias = map(int, cells[index])
        return index if within >> 32 < threshold else alias
