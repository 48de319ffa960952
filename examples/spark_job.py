"""Judges a CSV file on local Spark, and counts its rows by route and assessment.

python examples/spark_job.py rules/servers examples/servers.csv
"""

import os
import sys

from pyspark.sql import SparkSession

from gate.integrations.spark import judge

if len(sys.argv) != 3 or not os.path.exists(sys.argv[2]):
    sys.exit("Give a pack that has a decision called Assessment, and a CSV file.")
pack, file = sys.argv[1:]
os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # The executors need the gate too.
local = SparkSession.builder.master("local[*]").config("spark.driver.host", "127.0.0.1")
spark = local.config("spark.ui.enabled", "false").getOrCreate()

judged = judge(spark.read.csv(file, header=True), pack)
judged.groupBy("route", "Assessment").count().orderBy("route", "Assessment").show()
