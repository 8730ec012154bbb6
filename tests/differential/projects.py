"""Small projects, made from a seed, in which the test that checks a value often does not run the line that made it.

A project has one module for each of its features. The module's function `rule` makes a value, and the feature is the
way by which that value gets to a test: a cache, a shared fixture, a subprocess, a file.
"""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Template
from textwrap import dedent


@dataclass(frozen=True)
class Feature:
    """In these templates `$m` is the module's name, and `$x` the input.

    `product` follows `rule` in the module; one of its variants is chosen. An early test runs `first` (by default,
    `read`) and asserts nothing. Later tests evaluate `read`, and most of them check it.
    """

    name: str
    read: str
    product: tuple[str, ...] = ("",)
    first: str = ""
    conftest: str = ""
    fixture: str = ""
    decorator: str = ""
    one_file: bool = False


def shared(scope: str, name: str, value: str, needs: str = "") -> str:
    return f'@pytest.fixture(scope="{scope}")\ndef {name}({needs}):\n    return {value}\n\n'


DICT_MEMO = """
    MEMO = {}

    def value(x):
        if x not in MEMO:
            MEMO[x] = rule(x)
        return MEMO[x]
"""
CLOSURE_MEMO = """
    def remember(function):
        memo = {}

        def remembered(x):
            if x not in memo:
                memo[x] = function(x)
            return memo[x]

        return remembered

    value = remember(rule)
"""
CACHED_PROPERTY = """
    class Prices:
        @functools.cached_property
        def value(self):
            return rule($x)

    PRICES = Prices()
"""
AUTOUSE = """
    @pytest.fixture(scope="$scope", autouse=True)
    def ${m}_loaded():
        $m.SETTINGS["value"] = $m.rule($x)
"""
REGISTRY = """
    REGISTRY = {}

    def register(function):
        REGISTRY[function.__name__] = $entry
        return function

    @register
    def handler(x):
        return rule(x)
"""
COROUTINE = """
    async def value(x):
        await asyncio.sleep(0)
        return rule(x)
"""
TASK = """
    async def value(x):
        return await asyncio.create_task(asyncio.to_thread(rule, x))
"""
TIMEOUT_NOT_REACHED = """
    async def value(x):
        async with asyncio.timeout(60):
            await asyncio.sleep(0)
            return rule(x)
"""
# A limit of 0 expires at the first await, so the outcome does not depend on the machine's speed.
TIMEOUT_REACHED = """
    async def value(x):
        try:
            async with asyncio.timeout(0):
                await asyncio.sleep(0)
        except TimeoutError:
            return rule(x)
        return x
"""
# One expression starts and awaits the thread, so no mutant can drop the wait and leave a race.
THREAD = """
    def value(x):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            return pool.submit(rule, x).result()
"""
LASTING_THREAD = """
    POOL = concurrent.futures.ThreadPoolExecutor()

    def value(x):
        return POOL.submit(rule, x).result()
"""
SAVE = "def save(path, x):\n    path.write_text(str(rule(x)))\n"
PYTHON = """
    def python(*arguments):
        env = {**os.environ, "PYTHONPATH": str(pathlib.Path(__file__).parents[1] / "src")}
        return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True).stdout.strip()
"""

FEATURES = (
    Feature(
        "functools_cache",
        "$m.value($x)",
        ("@functools.cache\ndef value(x):\n    return rule(x)\n", "value = functools.lru_cache(rule)\n"),
    ),
    Feature("cached_property", "$m.PRICES.value", (CACHED_PROPERTY,)),
    Feature("dict_memo", "$m.value($x)", (DICT_MEMO, CLOSURE_MEMO)),
    Feature(
        "module_fixture",
        "${m}_it",
        conftest=shared("module", "${m}_it", "$m.rule($x)"),
        fixture="${m}_it",
        one_file=True,
    ),
    Feature("session_fixture", "${m}_it", conftest=shared("session", "${m}_it", "$m.rule($x)"), fixture="${m}_it"),
    Feature(
        "chained_fixtures",
        "${m}_it[0]",
        conftest=shared("session", "${m}_root", "$m.rule($x)")
        + shared("$scope", "${m}_it", "[${m}_root]", "${m}_root"),
        fixture="${m}_it",
    ),
    Feature("autouse_fixture", '$m.SETTINGS["value"]', ("SETTINGS = {}\n",), conftest=AUTOUSE),
    Feature(
        "filled_fixture",
        "${m}_it[0]",
        first="${m}_it.append($m.rule($x))",
        conftest=shared("session", "${m}_it", "[]"),
        fixture="${m}_it",
    ),
    Feature("constant", "$m.VALUE", ("VALUE = rule($x)\n", "VALUE = sum(rule(x) for x in [$x])\n")),
    Feature("default_argument", "$m.value()", ("def value(step=rule($x)):\n    return step\n",)),
    Feature("class_attribute", "$m.Prices().value", ("class Prices:\n    value = rule($x)\n",)),
    Feature("registry", '$m.REGISTRY["handler"]', (REGISTRY.replace("$entry", "function($x)"),)),
    Feature("parametrize", "level", fixture="level", decorator='@pytest.mark.parametrize("level", [$m.rule($x), 0])\n'),
    Feature("asyncio_run", "asyncio.run($m.value($x))", (COROUTINE, TASK)),
    Feature("asyncio_timeout", "asyncio.run($m.value($x))", (TIMEOUT_NOT_REACHED, TIMEOUT_REACHED)),
    Feature("python_c", 'python("-c", "from shop import $m; print($m.rule($x))")'),
    Feature(
        "python_m",
        'python("-m", "shop.$m", "$x")',
        ('if __name__ == "__main__":\n    print(rule(int(sys.argv[1])))\n',),
    ),
    Feature("thread", "$m.value($x)", (THREAD, LASTING_THREAD)),
    Feature("file_in_tree", 'pathlib.Path("$m.txt").read_text()', (SAVE,), first='$m.save(pathlib.Path("$m.txt"), $x)'),
    Feature(
        "file_in_temp",
        "${m}_it.read_text()",
        (SAVE,),
        first="$m.save(${m}_it, $x)",
        conftest=shared("session", "${m}_it", 'tmp_path_factory.mktemp("data") / "value"', "tmp_path_factory"),
        fixture="${m}_it",
    ),
)
FEATURES_EACH = 4
# Seeds come in rounds, and each round deals out every feature once.
ROUND = -(-len(FEATURES) // FEATURES_EACH)
LIBRARIES = ("asyncio", "concurrent.futures", "functools", "os", "pathlib", "subprocess", "sys", "pytest")
CHECK = re.compile(r"CHECK\((\d+), (.*)\)$", re.MULTILINE)


@dataclass(frozen=True)
class Project:
    """The files of the base commit, and those of the change. The tests hold `CHECK(number, expression)` for now."""

    features: tuple[str, ...]
    base: Mapping[str, str]
    change: Mapping[str, str]

    def recording(self) -> dict[str, str]:
        """The whole project, with tests that append each checked value to values.txt."""
        record = r'with open("values.txt", "a") as values: print(repr((\1, \2)), file=values)'
        return {path: CHECK.sub(record, text) for path, text in {**self.base, **self.change}.items()}

    def asserting(self, values: Sequence[tuple[int, object]]) -> dict[str, str]:
        """The change, with tests that demand the recorded values."""

        def assertion(check: re.Match[str]) -> str:
            seen = [value for number, value in values if number == int(check[1])]
            return f"assert {check[2]} == {seen[0]!r}" if len(seen) == 1 else f"assert {check[2]} in {seen!r}"

        return {path: CHECK.sub(assertion, text) for path, text in self.change.items()}


def features_of(seed: int) -> list[Feature]:
    number, turn = divmod(seed, ROUND)
    return random.Random(number).sample(FEATURES, len(FEATURES))[turn::ROUND]


def rule_body(rng: random.Random) -> str:
    def term() -> str:
        return f"x {rng.choice('+-*')} {rng.randint(1, 6)}"

    condition = f"x {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {rng.randint(1, 6)}"
    weights = {
        f"    return {term()}\n": 24,
        f"    return {rng.choice(['min', 'max'])}(x, {rng.randint(1, 6)})\n": 4,
        f"    if {condition}:\n        return {term()}\n    return x\n": 5,
        f"    return {term()} if {condition} else x\n": 3,
        f"    return len([x for x in range(x) if {condition}])\n": 3,
        # Some mutants of this one never end. It is rare because each of those costs two time limits.
        f"    while x > {rng.randint(1, 3)}:\n        x -= 2\n    return x\n": 1,
    }
    return rng.choices(list(weights), list(weights.values()))[0]


def with_imports(text: str, modules: Sequence[str] = ()) -> str:
    imports = [f"import {name}\n" for name in LIBRARIES if re.search(rf"\b{name}\.", text)]
    imports += [f"from shop import {name}\n" for name in modules if re.search(rf"\b{name}\.", text)]
    return "".join(imports) + "\n" + text


class Writer:
    """Gathers a project's files, one feature at a time."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.base = {"src/shop/__init__.py": "", "pytest.ini": "[pytest]\npythonpath = src\n"}
        self.change: dict[str, str] = {}
        self.conftest = ""
        self.tests: list[tuple[int, float, str]] = []

    def add(self, feature: Feature) -> None:
        names = {"m": feature.name, "x": self.rng.randint(0, 7), "scope": self.rng.choice(["module", "session"])}

        def fill(template: str) -> str:
            return Template(dedent(template)).substitute(names)

        self.add_module(feature.name, fill(self.rng.choice(feature.product)))
        self.conftest += fill(feature.conftest) + "\n"
        read, fixture, helper = fill(feature.read), fill(feature.fixture), ""
        one_file = feature.one_file
        # Put a second way behind the first: a subprocess that a shared fixture runs, say.
        if not fixture and not feature.first and self.rng.random() < 0.25:
            helper, read, fixture = shared("module", f"{feature.name}_it", read), *[f"{feature.name}_it"] * 2
            one_file = True
        steps = [fill(feature.first) or read, *(self.later_step(read, n) for n in range(self.rng.randint(1, 2)))]
        files = sorted(self.rng.choices([0, 1], k=len(steps)))
        places = sorted(self.rng.random() for _ in steps)
        for number, (step, file, place) in enumerate(zip(steps, files, places, strict=True)):
            test = f"{fill(feature.decorator)}def test_{feature.name}_{number}({fixture}):\n    {step}\n"
            self.tests.append((files[0] if one_file else file, place, ("" if number else helper) + test))
        if self.rng.random() < 0.3:
            bystander = f"def test_{feature.name}_directly():\n    {feature.name}.rule({self.rng.randint(0, 7)})\n"
            self.tests.append((self.rng.randint(0, 1), self.rng.random(), bystander))

    def add_module(self, name: str, product: str) -> None:
        head = "@functools.cache\ndef rule(x):\n" if self.rng.random() < 0.15 else "def rule(x):\n"
        path = f"src/shop/{name}.py"
        self.change[path] = with_imports(f"{head}{rule_body(self.rng)}\n{product}")
        # Mostly the change is to `rule` alone, since its mutants are the ones that a wrong choice of tests misses.
        if self.rng.random() < 0.8:
            self.base[path] = with_imports(f"{head}    pass\n\n{product}")

    def later_step(self, read: str, number: int) -> str:
        """An exact check, a weak one, or none, so that there are both kills and survivors."""
        key = len(self.tests) + number
        steps = [f"CHECK({key}, {read})", f"CHECK({key}, len(str({read})))", read]
        return self.rng.choices(steps, [6, 2, 2])[0]

    def project(self, features: tuple[str, ...]) -> Project:
        tests = {"tests/conftest.py": with_imports(self.conftest, features)}
        for number, name in enumerate(["early", "late"]):
            text = "\n".join(test for file, _, test in sorted(self.tests) if file == number)
            helper = dedent(PYTHON) + "\n" if "python(" in text else ""
            tests[f"tests/test_{name}.py"] = with_imports(helper + text, features)
        return Project(features, self.base, self.change | tests)


def generate(seed: int) -> Project:
    writer, features = Writer(seed), features_of(seed)
    for feature in features:
        writer.add(feature)
    return writer.project(tuple(feature.name for feature in features))
