"""Real SQL engines, as fixtures. Each test process starts its own servers when first needed."""

import getpass
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from support.needs import lacking, need_module

ENGINES = ["sqlite", "duckdb", "postgres", "mariadb", "mysql", "clickhouse", "spark"]
_SECONDS_TO_START = 120


def program(name):
    """The path of a program that the tests need."""
    debian = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *debian])) or lacking(name)


def node_file(name):
    """The path of a file, or of a package's main file, that Node.js finds."""
    found = subprocess.run(
        [program("node"), "-p", "require.resolve(process.argv[1])", name], capture_output=True, text=True
    )
    return found.stdout.strip() or lacking(name)


@contextmanager
def _serving(command, connect, stop_signal=15, **how):
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
    try:
        deadline = time.monotonic() + _SECONDS_TO_START
        while True:
            try:
                connect().close()
                break
            except Exception:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        yield
    finally:
        server.send_signal(stop_signal)
        server.wait()


@contextmanager
def running_postgres():
    """Yield the URL of a new server's first database."""
    psycopg = need_module("psycopg")
    with tempfile.TemporaryDirectory() as folder:
        how = {"cwd": folder}
        if os.geteuid() == 0:  # the server refuses to run as root
            how["user"] = "postgres"
            shutil.chown(folder, "postgres")
        settings = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", "-N"]
        subprocess.run([program("initdb"), "-D", "data", *settings], check=True, capture_output=True, **how)
        url = f"postgresql://postgres@/postgres?host={folder}"
        command = [program("postgres"), "-D", "data", "-F", "-h", "", "-k", folder]
        with _serving(command, lambda: psycopg.connect(url), stop_signal=2, **how):
            yield url


@contextmanager
def running_mysql(name):
    """Yield the URL of an empty database on a new server: "mysql" or "mariadb"."""
    pymysql = need_module("pymysql")
    server = program("mariadbd") if name == "mariadb" else os.environ.get("MYSQLD") or lacking("$MYSQLD")
    with tempfile.TemporaryDirectory() as folder:
        path, data = f"{folder}/socket", Path(folder, "data")
        data.mkdir()
        command = [server, "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={data}"]
        if name == "mysql":
            subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
            command += ["--mysqlx=OFF", "--skip-log-bin"]
        else:
            command += ["--skip-grant-tables", "--character-set-server=utf8mb4"]
        command += [f"--socket={path}", f"--pid-file={folder}/pid", "--skip-networking"]
        with _serving(command, lambda: pymysql.connect(unix_socket=path, user="root"), stop_signal=9):
            with pymysql.connect(unix_socket=path, user="root") as connection:
                connection.query("CREATE DATABASE scratch")
            yield f"{name}://root@/scratch?unix_socket={path}"


@contextmanager
def running_trino():
    """Yield the URL of a new server, which listens on 127.0.0.1 alone and keeps its tables in memory."""
    driver = need_module("trino.dbapi")
    prefix = Path(os.environ.get("TRINO_PREFIX") or lacking("$TRINO_PREFIX"))  # a conda environment
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "node.environment": "tests",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
    }

    def connect():
        connection = driver.connect("127.0.0.1", port, "tests", max_attempts=1)
        connection.cursor().execute(
            "CREATE TABLE IF NOT EXISTS memory.default.ready AS SELECT 1 AS x"
        ).fetchall()
        return connection

    with tempfile.TemporaryDirectory() as folder:
        home = prefix / "opt" / "trino-server"
        Path(folder, "etc/catalog").mkdir(parents=True)
        Path(folder, "etc/catalog/memory.properties").write_text("connector.name=memory")
        Path(folder, "config").write_text("\n".join(f"{key}={value}" for key, value in settings.items()))
        Path(folder, "plugin").mkdir()
        Path(folder, "plugin/memory").symlink_to(home / "plugin" / "memory")
        java = [
            prefix / "bin" / "java",
            "-Xmx2G",
            "-XX:TieredStopAtLevel=1",
            "-Djdk.attach.allowAttachSelf=true",
        ]
        command = [*java, "-Dconfig=config", "-cp", home / "lib" / "*", "io.trino.server.TrinoServer"]
        with _serving(command, connect, stop_signal=9, cwd=folder):
            yield f"trino://tests@127.0.0.1:{port}/memory/default"


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of a new, empty database."""
    name = f"scratch_{uuid.uuid4().hex}"
    with need_module("psycopg").connect(postgres_server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield postgres_server.replace("/postgres?", f"/{name}?")
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres(postgres_url):
    """A connection to the database of `postgres_url`, as users have it: not in autocommit."""
    with closing(need_module("psycopg").connect(postgres_url)) as connection:
        yield connection


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.fixture
def duckdb():
    with need_module("duckdb").connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def mariadb():
    with running_mysql("mariadb") as url:
        yield url


@pytest.fixture(scope="session")
def mysql():
    with running_mysql("mysql") as url:
        yield url


@pytest.fixture(scope="session")
def clickhouse():
    with closing(need_module("chdb.session").Session()) as session:
        yield session


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One local session for the whole test process."""
    program("java")
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # quicker to warm up
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = need_module("pyspark.sql").SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=ENGINES)
def engine(request):
    """A connection, or a URL, for each engine in turn."""
    return request.getfixturevalue(request.param)
