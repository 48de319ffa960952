"""Each peer in a place of its own, since none is a dependency of the gate."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.kafka import CACHE, class_path

ZEN = ("zen-engine==2.1.3",)
QUIX = ("quixstreams==3.28.1",)
FAUST = ("faust-streaming==0.15.3", "aiokafka[lz4]<0.15", "uvloop", "orjson")
ENGINES = {
    "Drools": "org.kie:kie-dmn-core:10.1.0",
    "Camunda": "org.camunda.bpm.dmn:camunda-engine-dmn:7.23.0",
}
JACKSON = "com.fasterxml.jackson.core:jackson-databind:2.18.2"
STREAMS = "org.apache.kafka:kafka-streams:4.3.1"


def python_with(requirements):
    folder = CACHE / requirements[0].replace("==", "-")
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / "complete").touch()
    return folder / "bin/python"


def java_with(engine, main, scratch):
    """The command that runs a class of this folder."""
    jars = class_path(ENGINES[engine], JACKSON, *[STREAMS] * (main == "Streams"))
    sources = {Path(__file__).with_name(f"{name}.java") for name in ("Judge", engine, main)}
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", scratch, *sources], check=True)
    options = "-Dfile.encoding=UTF-8", "-XX:+UseParallelGC", "-Xms1g"
    return ["java", *options, "-cp", f"{jars}{os.pathsep}{scratch}", main]
