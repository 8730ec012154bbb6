"""Functions whose complexity is known. Run as a script, it prints how each is classed."""

import bisect
import collections
import copy
import functools
import heapq
import itertools
import json
import operator
import random
import re

from verifygate import proofs

TABLE = {}


def numbers(n):
    return list(range(n))


def shuffled(n):
    return random.sample(range(n), n)


def words(n):
    return " ".join(f"w{i}" for i in range(n))


def grows(expected, inputs=numbers):
    def enter(function):
        TABLE[function.__name__] = function, inputs, expected
        return function

    return enter


@grows("1")
def ends(items):
    return items[0], items[-1], len(items), items[:3], items.pop()


@grows("1", lambda n: dict.fromkeys(range(n)))
def dict_lookup(table):
    return 5 in table, table.get(7)


@grows("1")
def early_hit(items):
    return 2 in items and any(items) and items.index(3)


@grows("log n")
def binary_search(items):
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        if items[middle] < 1:
            low = middle + 1
        else:
            high = middle
    return low


@grows("log n")
def library_search(items):
    return bisect.bisect(items, 3)


@grows("n")
def total(items):
    return sum(items)


@grows("n")
def dedupe_with_a_set(items):
    seen = set()
    return [item for item in items if not (item in seen or seen.add(item))]


@grows("n")
def drain_a_deque(items):
    queue = collections.deque(items)
    while queue:
        queue.popleft()


@grows("n")
def drain_from_the_end(items):
    while items:
        items.pop()


@grows("n")
def extend_in_place(items):
    kept = []
    for item in items:
        kept += [item]


@grows("n")
def local_text(items):
    text = ""
    for item in items:
        text += f"{item},"


@grows("n", words)
def count_words(text):
    return collections.Counter(re.findall(r"\w+", text.lower()))


@grows("n")
def sliding_window(items):
    return [sum(items[start : start + 50]) for start in range(len(items) - 50)]


@grows("n", shuffled)
def lazy_evens(items):
    for item in items:
        if item % 2 == 0:
            yield item


@grows("n", lambda n: [{"id": i} for i in range(n)])
def deep_copy(rows):
    return json.dumps(copy.deepcopy(rows))


@grows("n")
def linear_under_a_large_constant(items):
    for _ in range(5000):
        pass
    return max(items)


@grows("n")
def in_batches(items):
    return [items[start : start + 64] for start in range(0, len(items), 64)]


@grows("n log n")
def library_sort(items):
    return sorted(set(items), key=lambda item: item * 7919 % 10007)


@grows("n log n", shuffled)
def merge_sort(items):
    if len(items) < 2:
        return items
    left, right = merge_sort(items[: len(items) // 2]), merge_sort(items[len(items) // 2 :])
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] < right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


@grows("n log n", shuffled)
def heap_sort(items):
    heapq.heapify(items)
    return [heapq.heappop(items) for _ in range(len(items))]


@grows("n^2")
def nested_loop(items):
    return sum(1 for a in items for b in items[::10] if a is b)


@grows("n^2")
def member_of_a_list(items):
    kept = []
    for item in items:
        if item not in kept:
            kept.append(item)


@grows("n^2")
def pop_the_front(items):
    while items:
        items.pop(0)


@grows("n^2")
def delete_the_front(items):
    while items:
        del items[0]


@grows("n^2")
def insert_at_the_front(items):
    kept = []
    put = kept.insert
    for item in items:
        put(0, item)


@grows("n^2")
def index_as_a_key(items):
    return max(items, key=items.index)


@grows("n^2")
def copy_by_adding(items):
    kept = []
    for item in items:
        kept = kept + [item]  # noqa: RUF005


@grows("n^2")
def copy_by_slicing(items):
    while items:
        items = items[1:]


@grows("n^2")
def copy_by_unpacking(items):
    table = {}
    for item in items:
        table = {**table, item: item}


class Page:
    def __init__(self):
        super().__init__()
        self.__text = ""

    def write(self, text):
        self.__text += text


@grows("n^2")
def text_in_an_attribute(items):
    page = Page()
    for _ in items:
        page.write("x")


@grows("n^2", lambda n: [[i] for i in range(n)])
def flatten_by_sum(lists):
    return sum(lists, [])  # noqa: RUF017


@grows("n^2", lambda n: [(i,) for i in range(n)])
def flatten_by_reduce(tuples):
    return functools.reduce(operator.add, tuples)


@grows("n^2")
def all_pairs_in_c(items):
    return list(itertools.combinations(items[::4], 2))


@grows("n^2")
def quadratic_under_a_large_linear(items):
    for item in items:
        for _ in range(300):
            pass
        items.index(item // 8)


@grows("n^3")
def scan_for_each_pair(items):
    return [items.count(a + b) for a in items[::20] for b in items[::20]]


def classify(name):
    function, inputs, _ = TABLE[name]
    measured = proofs.complexity(function, inputs=inputs, bound="n^3")
    return measured["fitted"], measured["counters"]


if __name__ == "__main__":
    print(json.dumps({name: [TABLE[name][2], *classify(name)] for name in TABLE}))
