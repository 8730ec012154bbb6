"""Which Python names stand for which kind of I/O."""

_NAMES = {
    "filesystem": """open io.open io.FileIO codecs.open os.open os.listdir os.scandir os.walk os.stat os.lstat os.mkdir
        os.makedirs os.remove os.unlink os.rename os.replace os.rmdir os.chmod os.chown os.chdir os.getcwd os.link
        os.symlink os.readlink os.access os.utime os.path.exists os.path.lexists os.path.isfile os.path.isdir
        os.path.islink os.path.getsize os.path.getmtime os.path.realpath os.path.abspath os.path.relpath shutil
        tempfile glob.glob glob.iglob fileinput pathlib.Path.cwd zipfile.ZipFile tarfile.open gzip.open bz2.open
        lzma.open importlib.resources pkgutil.get_data gettext.translation gettext.find logging.FileHandler
        pandas.read_csv numpy.load""",
    "clock": """time.time time.time_ns time.monotonic time.monotonic_ns time.perf_counter time.perf_counter_ns
        time.process_time time.sleep time.localtime time.gmtime time.ctime time.asctime time.strftime timeit
        datetime.datetime.now datetime.datetime.utcnow datetime.datetime.today datetime.date.today uuid.uuid1
        django.utils.timezone.now arrow.now arrow.utcnow pendulum.now""",
    "randomness": "random secrets os.urandom os.getrandom uuid.uuid4 uuid.uuid1 numpy.random",
    "environment": """os.environ os.environb os.getenv os.putenv os.unsetenv os.getlogin os.path.expanduser
        os.path.expandvars pathlib.Path.home getpass.getuser socket.gethostname shutil.get_terminal_size shutil.which
        gettext.translation gettext.find gettext.gettext gettext.ngettext argparse.ArgumentParser dotenv""",
    "network": """socket.socket socket.create_connection socket.create_server socket.getaddrinfo socket.gethostbyname
        urllib.request.urlopen urllib.request.urlretrieve urllib.request.build_opener http.client.HTTPConnection
        http.client.HTTPSConnection http.server socketserver smtplib ftplib imaplib poplib xmlrpc.client
        asyncio.open_connection asyncio.start_server requests httpx aiohttp urllib3 websockets grpc boto3 paramiko""",
    "subprocess": """subprocess os.system os.popen os.fork os.kill os.execv os.execvp os.execl os.spawnv os.posix_spawn
        os.startfile pty webbrowser multiprocessing concurrent.futures.ProcessPoolExecutor
        asyncio.create_subprocess_exec asyncio.create_subprocess_shell""",
    "database": """sqlite3.connect dbm shelve psycopg psycopg2 asyncpg pymysql MySQLdb mysql.connector pymongo redis
        duckdb pyodbc sqlalchemy.create_engine sqlalchemy.orm.Session django.db.connection django.db.transaction""",
}
# Whatever object they are called on.
_METHODS = {
    "filesystem": """read_text read_bytes write_text write_bytes iterdir rglob glob is_file is_dir mkdir rmdir unlink
        touch""",
    "database": "executemany executescript fetchone fetchall fetchmany",
}
# Common words, which mean the filesystem only in a module that imports pathlib.
_PATH_METHODS = frozenset({"open", "exists", "stat", "resolve", "rename", "absolute"})
_HARMLESS = ("Error", "Exception", "Expired", "list2cmdline", "PIPE", "compare_digest", "cpu_count")
# Parts of a client library that only describe a request or an answer.
_DESCRIBING = frozenset(
    {"codes", "auth", "adapters", "exceptions", "models", "structures", "Request", "Response", "Retry"}
)

_BY_NAME: dict[str, list[str]] = {}
for _group, _names in _NAMES.items():
    for _name in _names.split():
        _BY_NAME.setdefault(_name, []).append(_group)
_BY_METHOD = {name: group for group, names in _METHODS.items() for name in names.split()}


def groups_of(dotted: str) -> list[str]:
    """By the longest listed name that this one starts with."""
    parts = dotted.split(".")
    starts = (".".join(parts[:end]) for end in range(len(parts), 0, -1))
    groups = next((_BY_NAME[start] for start in starts if start in _BY_NAME), [])
    only_describes = groups == ["network"] and not _DESCRIBING.isdisjoint(parts)
    return [] if only_describes or dotted.endswith(_HARMLESS) else groups


def group_of_method(name: str, uses_paths: bool) -> str | None:
    return "filesystem" if uses_paths and name in _PATH_METHODS else _BY_METHOD.get(name)
