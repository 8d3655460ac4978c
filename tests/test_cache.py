from notestore.cache import Cache

CAPACITY = 1_600_000
LARGE = bytes(90_000)
"""Seventeen fit."""


def held(cache):
    return [key for key in range(40) if cache.get(key) is not None]


def test_the_values_used_least_recently_make_way():
    cache = Cache(CAPACITY, len)
    for key in range(30):
        cache.put(key, LARGE)
        cache.get(0)
    assert held(cache) == [0, *range(14, 30)]


def test_a_value_that_is_replaced_or_dropped_gives_its_room_back():
    cache = Cache(CAPACITY, len)
    for _ in range(50):
        cache.put(0, LARGE)
        cache.put(1, LARGE)
        cache.drop(1)
    for key in range(2, 18):
        cache.put(key, LARGE)
    assert held(cache) == [0, *range(2, 18)]


def test_a_value_too_large_to_keep_does_not_leave_the_old_one():
    cache = Cache(CAPACITY, len)
    cache.put(0, b"old")
    cache.put(0, LARGE * 2)
    assert held(cache) == []
