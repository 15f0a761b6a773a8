"""The exported SQL in a local Spark, beside LightGBM in a pandas UDF. Needs nsdt[engines]."""

import os
import sys
import tempfile
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nsdt import RuleSet
from nsdt.limits import MAX_RULES
from nsdt.rules.rule import Rule
from scripts.benchmark.measure import print_table, seconds
from scripts.benchmark.tables import Table, fit_lightgbm, fit_ramp_rules

N_TRAINING_ROWS = 50_000
ADVISED_METHOD_LIMIT, DEFAULT_METHOD_LIMIT = 8000, 65535  # bytes of Java in one method
N_ROWS, N_ROWS_AT_LIMIT = 1_000_000, 10_000
NUMBERS, CATEGORIES, LEVELS = [f"x{i}" for i in range(8)], ["c0", "c1"], list("abcdef")


def report(repeats: int) -> None:
    from pyspark.sql import SparkSession
    from pyspark.sql.functions import pandas_udf

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    settings |= {"spark.log.level": "OFF", "spark.driver.memory": "4g"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    table = _labelled(_generated(spark, N_TRAINING_ROWS).toPandas())
    rules, booster = fit_ramp_rules(table, 0).rules_, fit_lightgbm(table, 0).booster_

    @pandas_udf("double")
    def lightgbm_udf(*cells: pd.Series) -> pd.Series:
        frame = pd.DataFrame(dict(zip(NUMBERS + CATEGORIES, cells, strict=True)))
        frame = frame.astype(dict.fromkeys(CATEGORIES, "category"))
        return pd.Series(booster.predict(frame, num_threads=1))

    def in_sql(model: RuleSet, method_limit: int = ADVISED_METHOD_LIMIT) -> None:
        spark.conf.set("spark.sql.codegen.hugeMethodLimit", method_limit)
        spark.sql(model.to_sql("cells", dialect="spark")).agg({"p_1": "sum"}).collect()

    def in_udf() -> None:
        scores = spark.table("cells").select(lightgbm_udf(*NUMBERS, *CATEGORIES).alias("p_1"))
        scores.agg({"p_1": "sum"}).collect()

    with tempfile.TemporaryDirectory() as folder:

        def use_rows(n_rows: int) -> None:
            _generated(spark, n_rows).write.parquet(folder, mode="overwrite")
            spark.read.parquet(folder).createOrReplaceTempView("cells")

        use_rows(N_ROWS_AT_LIMIT)
        in_sql(rules)  # these two warm up the JVM and the Python workers
        in_udf()
        at_limit = seconds(partial(in_sql, _at_rule_limit(rules)), 1)
        use_rows(N_ROWS)
        ours, theirs = seconds(partial(in_sql, rules), repeats), seconds(in_udf, repeats)
        unset = seconds(partial(in_sql, rules, DEFAULT_METHOD_LIMIT), 1)
    rows = [
        [f"SQL of {len(rules)} ramp rules", N_ROWS, ours],
        ["the same without the `SET`", N_ROWS, unset],
        [f"LightGBM's {booster.num_trees()} trees in a pandas UDF", N_ROWS, theirs],
        [f"SQL of {MAX_RULES:,} rules, the limit", N_ROWS_AT_LIMIT, at_limit],
    ]
    cells = [[name, f"{n_rows:,}", f"{time:.1f}"] for name, n_rows, time in rows]
    print_table("Spark, on two cores", ["", "rows", "seconds"], cells)
    spark.stop()


def _generated(spark: Any, n_rows: int) -> Any:
    levels = ", ".join(map(repr, LEVELS))
    return spark.range(n_rows).selectExpr(
        *(f"randn({100 * i}) AS {name}" for i, name in enumerate(NUMBERS)),
        *(
            f"elt(1 + int({len(LEVELS)} * rand({1000 + 100 * i})), {levels}) AS {name}"
            for i, name in enumerate(CATEGORIES)
        ),
    )


def _labelled(X: pd.DataFrame) -> Table:
    x = X[NUMBERS].to_numpy().T
    log_odds = x[0] + np.abs(x[1]) * (x[2] > 0) + np.sin(2 * x[3]) - x[4] * x[5] / 2
    log_odds += X["c0"].isin(["a", "b"]) * x[6] - (X["c1"] == "c") * (x[7] > 0)
    y = np.asarray(log_odds > np.random.default_rng(0).logistic(size=len(X)), dtype=int)
    return Table("generated", "binary", X.astype(dict.fromkeys(CATEGORIES, "category")), y, None)


def _at_rule_limit(model: RuleSet) -> RuleSet:
    """Pair the model's conditions at random, into as many rules as a model may have."""
    rng = np.random.default_rng(0)
    conditions = [condition for rule in model.rules for condition in rule.conditions]
    pairs = (rng.choice(len(conditions), 2, replace=False) for _ in range(MAX_RULES))
    return replace(model, rules=tuple(Rule(0.01, (conditions[i], conditions[j])) for i, j in pairs))
