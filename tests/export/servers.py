"""A scratch PostgreSQL and a local Spark. Each starts at its first use, and stops at exit."""

import atexit
import os
import shutil
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

# Neither UTC nor a whole hour from it, so that a query that leans on the session's zone fails.
TIME_ZONE = "America/St_Johns"
# The queries are short, so the quick compiler serves. Spark outgrows its default cache of 48 MB.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xms1g"


def require(is_there, what):
    if not is_there:
        give_up = pytest.fail if os.environ.get("NSDT_REQUIRE_ENGINES") else pytest.skip
        give_up(f"needs {what}")


def scratch_folder():
    folder = Path(tempfile.mkdtemp(prefix="nsdt-"))  # short, as the path of a socket must be
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def postgres():
    """Return a connection to a server that listens only on a socket in its own folder."""
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    require(initdb and find_spec("psycopg"), "PostgreSQL's initdb and nsdt[engines]")
    import psycopg

    folder, user = scratch_folder(), "nobody" if os.geteuid() == 0 else None  # it refuses root
    if user:
        shutil.chown(folder, user)

    def run(program, *arguments):
        command = [Path(initdb).resolve().with_name(program), "-D", folder / "data", *arguments]
        subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

    run("initdb", "--no-sync", "--auth=trust", "--username=nsdt", "--encoding=UTF8", "--locale=C")
    settings = f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off -c timezone={TIME_ZONE}"
    run("pg_ctl", "start", "--wait", "--log", folder / "log", "--options", settings)
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return psycopg.connect(host=str(folder), user="nsdt", dbname="postgres", autocommit=True)


@cache
def spark():
    require(shutil.which("java") and find_spec("pyspark"), "Java and nsdt[engines]")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    folder = scratch_folder()
    settings = {
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": JAVA_OPTIONS,
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": TIME_ZONE,
        # These save work around each query, and leave its plan and generated code as they are.
        "spark.sql.artifact.isolation.enabled": False,
        "spark.sql.codegen.cache.maxEntries": 2000,
        "spark.sql.maxPlanStringLength": 100,
        "spark.sql.ui.explainMode": "simple",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    atexit.register(session.stop)
    return session
