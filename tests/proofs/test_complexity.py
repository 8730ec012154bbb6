import json
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import require

from verifygate import proofs

KNOWN = Path(__file__).with_name("known_growth.py")
TABLE = runpy.run_path(str(KNOWN))


def numbers(n):
    return list(range(n))


@pytest.mark.parametrize("name", TABLE["TABLE"])
def test_should_name_the_class_when_the_complexity_is_known(name):
    assert TABLE["classify"](name)[0] == TABLE["TABLE"][name][2]


def test_should_count_the_same_when_run_again_in_another_process():
    done = subprocess.run([sys.executable, KNOWN], capture_output=True, text=True, check=True)
    elsewhere = json.loads(done.stdout)

    for name in ("merge_sort", "deep_copy", "count_words", "member_of_a_list"):
        assert TABLE["classify"](name)[1] == elsewhere[name][2]


def test_should_show_the_ladder_the_class_and_the_line_when_the_bound_is_broken():
    with pytest.raises(AssertionError, match=r"grows as n\^2; its bound is n\.") as failure:
        proofs.complexity(TABLE["pop_the_front"], inputs=numbers, bound="n")

    assert failure.value.measurements["cause"]["text"] == "items.pop(0)"
    assert failure.value.measurements["cause"]["path"] == "tests/proofs/known_growth.py"
    assert list(failure.value.measurements["counters"]) == ["n=100", "n=200", "n=400", "n=800"]
    assert "x3.9" in str(failure.value)


def test_should_leave_the_input_out_when_building_it_is_dear():
    measured = proofs.complexity(lambda rows: rows[0], inputs=lambda n: [numbers(n) for _ in range(n)], bound="1")

    assert measured["fitted"] == "1"


def test_should_see_a_loop_when_it_is_inherited_from_the_standard_library():
    from collections import UserDict

    with pytest.raises(proofs.ProofFailed, match="grows as n;"):
        proofs.complexity(lambda cache: cache.clear(), inputs=lambda n: UserDict.fromkeys(range(n)), bound="1")


def test_should_count_a_coroutine_when_run_returns_one():
    async def total(items):
        return sum(items)

    assert proofs.complexity(total, inputs=numbers, bound="n")["fitted"] == "n"


def test_should_put_the_code_back_when_the_operation_raises():
    def fragile(items):
        return 1 // (len(items) - 200)

    code, tracer = fragile.__code__, sys.gettrace()
    with pytest.raises(ZeroDivisionError, match="by zero"):
        proofs.complexity(fragile, inputs=numbers, bound="1")

    assert (fragile.__code__, sys.gettrace()) == (code, tracer)


def test_should_compute_the_same_results_when_the_code_is_metered(tmp_path):
    source = """
        import collections, dataclasses, enum

        class Base:
            def name(self):
                return "base"

        class Odd(Base):
            __secret = [1]

            def name(self):
                self.__secret = self.__secret + [2]
                return super().name() + f"{len(self.__secret):>{2 + 1}}"

        def tour(n):
            calls, table, items = [], collections.defaultdict(list), list(range(6))
            table[calls.append("key") or "k"] += [1]
            items[1:3] += [9]
            items[:1] = iter([7, 8])
            del items[0], items[-2:]
            first, *rest = items

            class Colour(enum.Enum):
                RED = 1
                RED2 = RED + 1

            @dataclasses.dataclass
            class Point:
                "A point."
                x: list[int] | None = None

            match rest:
                case [1, *_] | [-1 + 2j]:
                    matched = True
                case _:
                    matched = False
            try:
                items.index(99)
            except ValueError:
                calls.append("missing")
            stream = iter(range(9))
            return (
                Odd().name(), calls, dict(table), first, rest, [c.name for c in Colour], Point.__doc__, matched,
                3 in stream, next(stream), "%d" % 3, {**table, "z": 0} | {}, max(3, 4, key=abs), sum([[1]], []),
                type(table.copy()), dict.fromkeys("ab"),
                [y for x in items if (y := x) > 2], list.pop(items, 0), str(b"a", "ascii"),
                sorted(locals().keys() & {"calls", "@owner"}), 1 < 2 < 3, "-".join(c for c in "ab"), {1} <= {1, 2},
            )
    """
    (tmp_path / "tour.py").write_text(textwrap.dedent(source))
    tour = runpy.run_path(str(tmp_path / "tour.py"))["tour"]
    results = []

    measured = proofs.complexity(lambda n: results.append(tour(n)), inputs=int, bound="1")

    assert "counted_by_line_only" not in measured
    assert all(result == tour(0) for result in results)


def test_should_say_so_when_the_running_code_is_not_what_the_file_holds(tmp_path):
    path = tmp_path / "stale.py"
    path.write_text("def work(items):\n    for item in items:\n        pass\n")
    work = runpy.run_path(str(path))["work"]
    path.write_text("def work(items):\n    return 1\n")

    measured = proofs.complexity(work, inputs=numbers, bound="n")

    assert (measured["fitted"], measured["counted_by_line_only"]) == ("n", ["work"])


def test_should_use_the_users_counter_when_given_one():
    seen = []

    def pairs(items):
        seen.extend([None] * len(items) ** 2)

    with pytest.raises(proofs.ProofFailed, match=r"grows as n\^2") as failure:
        proofs.complexity(pairs, inputs=numbers, bound="n", n=10, counter=lambda: len(seen))

    assert failure.value.measurements["counters"] == {"n=10": 100, "n=20": 400, "n=40": 1600, "n=80": 6400}


def test_should_count_instructions_when_asked_for_valgrind():
    require("valgrind")

    measured = proofs.complexity(sum, inputs=numbers, bound="n", n=2000, counter="instructions")

    assert measured["fitted"] == "n"
    assert measured["counters"]["n=16000"] > 16000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bound": "O(n)"}, "bound must be one of '1', 'log n'"),
        ({"bound": "n", "n": 2}, "n must be a whole number of at least 8"),
        ({"bound": "n", "counter": "lines"}, "counter must be"),
        ({"bound": "n", "counter": lambda: 0}, "never moved"),
        ({"bound": "1"}, "nothing was measured"),
    ],
)
def test_should_refuse_when_nothing_can_be_measured_as_asked(options, message):
    with pytest.raises(ValueError, match=message):
        proofs.complexity(len, inputs=numbers, **options)


def test_should_load_nothing_heavy_when_imported():
    code = "import sys; from verifygate import proofs; proofs.complexity; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert "verifygate.proofs.growth" in loaded
    assert not {"hypothesis", "pytest", "asyncio", "click", "rich"} & set(loaded)
