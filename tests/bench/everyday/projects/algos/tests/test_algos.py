from algos.coins import ways
from algos.graph import hops
from algos.intervals import merge
from algos.roman import parse
from algos.runs import encode
from algos.window import longest_unique


def test_merge():
    assert merge([(1, 3), (2, 6), (8, 9)]) == [(1, 6), (8, 9)]
    assert merge([(1, 10), (2, 3)]) == [(1, 10)]


def test_ways():
    assert ways([1, 2], 0) == 1
    assert ways([1, 2], 4) == 3


def test_encode():
    assert encode("") == []
    assert encode("aabccc") == [("a", 2), ("b", 1), ("c", 3)]


def test_parse():
    assert parse("XL") == 40
    assert parse("XXV") == 25


def test_longest_unique():
    assert longest_unique("abcab") == 3
    assert longest_unique("abba") == 2


def test_hops():
    assert hops({1: [2]}, 2, 1) is None
    assert hops({1: [2, 3], 2: [5], 3: [4], 4: [5]}, 1, 5) == 2
