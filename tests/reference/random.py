"""SplitMix64 and the alias draw, so that a reference makes the same draws as a kernel."""

import math

import numpy as np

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


def _hashed(key, cells):
    low = np.uint64(2**32 - 1)
    x = (np.arange(cells, dtype=np.uint64) + np.uint64(key % 2**32)) & low
    x = ((x ^ x >> np.uint64(16)) * np.uint64(0x85EBCA6B) + np.uint64(key >> 32)) & low
    x = ((x ^ x >> np.uint64(13)) * np.uint64(0xC2B2AE35)) & low
    return (x ^ x >> np.uint64(16)).astype(np.int64)


def uniform_noise(key, cells):
    return (_hashed(key, cells) >> 8) / 2**24


def normal_noise(key, cells):
    bits = _hashed(key, cells)
    return (sum(bits >> shift & 255 for shift in (0, 8, 16, 24)) - 510) / ((256**2 - 1) / 3) ** 0.5


def shuffled(size, seed):
    bits = (size - 1).bit_length()
    order = []
    for position in range(2**bits):
        for key in map(Random(seed).peek, range(3)):
            position = (position * (key | 1) + (key >> 32)) % 2**bits
            position ^= position >> (bits // 2 + 1)
        order += [position] * (position < size)
    return order
