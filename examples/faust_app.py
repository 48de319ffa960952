"""A Faust app with a gate on the topic `servers`.

python examples/faust_app.py worker --without-web --loglevel warn
"""

import os

import faust

from gate.integrations.faust import add_gate

topic = os.environ.get("GATE_INPUT", "servers")
app = faust.App(
    f"catalogue-{topic}",
    broker=f"kafka://{os.environ.get('GATE_BOOTSTRAP', '127.0.0.1:9092')}",
    topic_disable_leader=True,
    topic_allow_declare=False,
)

add_gate(app, os.environ.get("GATE_PACK", "rules/servers"), topic)

if __name__ == "__main__":
    app.main()
