"""TLS, SASL and ACLs, against a broker that demands them."""

import base64
import itertools
import os
import shlex
import subprocess
import time

import pytest
from confluent_kafka.admin import AclBinding

from gate.stream.msk import MskTokens
from tests.support.kafka import Kafka
from tests.support.streams import GATE, RunningGate, levels, send, values

PASSWORD = "correct-horse-battery"
LOGIN = "org.apache.kafka.common.security"
PLAIN_LOGIN = f'{LOGIN}.plain.PlainLoginModule required user_gate="{PASSWORD}";'
TOKEN_LOGIN = (
    f'{LOGIN}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
)
TOKENS = """
import base64, json, os, time

def token(_):
    now = time.time()
    parts = {"alg": "none"}, {"sub": "gate", "iat": now, "exp": now + 3}
    with open(os.environ["TOKEN_LOG"], "a") as log:
        log.write("x")
    encoded = (base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in parts)
    return ".".join([*encoded, ""]), now + 3
"""


@pytest.fixture(scope="module")
def secured(java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=kafka"
    subprocess.run(
        [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    (folder / "both.pem").write_text(
        (folder / "key.pem").read_text() + (folder / "cert.pem").read_text()
    )
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
        "listener.name.secure.sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
        "listener.name.secure.plain.sasl.jaas.config": PLAIN_LOGIN,
        "listener.name.secure.oauthbearer.sasl.jaas.config": TOKEN_LOGIN,
        "connections.max.reauth.ms": 3_600_000,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with Kafka(listeners={"SECURE": "SASL_SSL"}, settings=settings) as broker:
        broker.secure = broker.addresses["SECURE"]
        broker.client_file = folder / "client.properties"
        broker.client_file.write_text(
            f"# TLS\nsecurity.protocol = SASL_SSL\n\nssl.ca.location={folder}/cert.pem\n"
        )
        yield broker


def allow(broker, topic, *, create=True, write=True):
    """The ACLs that docs/operations.md lists."""
    outputs = ["DESCRIBE_CONFIGS", "DESCRIBE", *["WRITE"] * write, *["CREATE", "ALTER"] * create]
    grants = [
        *(("TOPIC", topic, "LITERAL", operation) for operation in ("READ", "DESCRIBE_CONFIGS")),
        *(("TOPIC", f"{topic}.", "PREFIXED", operation) for operation in outputs),
        ("GROUP", f"gate.{topic}", "PREFIXED", "READ"),
        ("TRANSACTIONAL_ID", f"gate.{topic}.", "PREFIXED", "WRITE"),
    ]
    bindings = [
        AclBinding(*resource, "User:gate", "*", operation, "ALLOW")
        for *resource, operation in grants
    ]
    for answer in broker.admin.create_acls(bindings).values():
        answer.result()


def with_password(broker, pack, topic, password=PASSWORD):
    options = [
        "--client-config",
        broker.client_file,
        "-X",
        "sasl.mechanism=PLAIN",
        "-X",
        "sasl.username=gate",
    ]
    return RunningGate(
        broker.secure,
        pack,
        topic,
        *options,
        env=os.environ | {"GATE_KAFKA_SASL_PASSWORD": password},
    )


def test_the_documented_acls_suffice_and_the_password_is_nowhere(secured, name, pack):
    allow(secured, secured.create(name))
    send(secured.address, name, levels(50, 5))
    with with_password(secured, pack, name) as gate:
        gate.until_committed(2)
        everything = gate.get("/metrics")[1]
        assert gate.stop() == 0
        everything += gate.log + repr(values(secured.address, f"{name}.events"))
    assert values(secured.address, f"{name}.use") == levels(50)
    assert PASSWORD not in everything


def test_a_wrong_password_is_reported_and_not_shown(secured, name, pack):
    with with_password(secured, pack, name, "wrong-horse") as gate:
        assert gate.process.wait(15) == 1
        assert "Authentication failed" in gate.log and "wrong-horse" not in gate.log


def test_a_password_in_a_malformed_setting_is_not_shown(pack):
    command = [*GATE, "run", pack, "--input", "t", "-X", f"sasl.password: {PASSWORD}=="]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and PASSWORD not in result.stderr


def test_a_gate_that_may_not_create_topics_prints_those_that_will_do(secured, name, pack):
    allow(secured, secured.create(name, 3), create=False)
    with with_password(secured, pack, name) as gate:
        assert gate.process.wait(15) == 1
        commands = [
            shlex.split(line)
            for line in gate.log.splitlines()
            if line.startswith("kafka-topics.sh")
        ]
    assert len(commands) == 4
    for words in commands:
        options = list(itertools.pairwise(words))
        config = dict(value.split("=") for option, value in options if option == "--config")
        secured.create(dict(options)["--topic"], int(dict(options)["--partitions"]), config)
    send(secured.address, name, levels(50))
    with with_password(secured, pack, name) as gate:
        gate.until_committed(1)


def test_an_output_that_may_not_be_written_stops_the_gate(secured, name, pack):
    allow(secured, secured.create(name), write=False)
    with with_password(secured, pack, name) as gate:
        assert gate.process.wait(40) == 1
        assert (
            f'"{name}.events"' in gate.log.splitlines()[-1]
            and "allow the gate to Write" in gate.log
        )


def test_tokens_are_renewed_for_every_client_even_while_idle(secured, name, pack, tmp_path):
    allow(secured, secured.create(name))
    (tmp_path / "tokens.py").write_text(TOKENS)
    issued = tmp_path / "issued"
    options = [
        "--client-config",
        secured.client_file,
        "--token-provider",
        f"{tmp_path}/tokens.py:token",
    ]
    with RunningGate(
        secured.secure, pack, name, *options, env=os.environ | {"TOKEN_LOG": str(issued)}
    ) as gate:
        gate.until_ready()
        at_first = len(issued.read_text())
        time.sleep(8)
        send(secured.address, name, levels(50))
        gate.until_committed(1)
        assert len(issued.read_text()) >= at_first + 4
        assert gate.metric("gate_rollbacks_total") == 0


def test_the_msk_signer_makes_a_signed_token(monkeypatch, tmp_path):
    for variable in [each for each in os.environ if each.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    token, expiry = MskTokens("eu-west-1")("")
    signed = base64.urlsafe_b64decode(token + "==").decode()
    assert "DUMMYKEY" in signed and "eu-west-1" in signed and "X-Amz-Signature=" in signed
    assert 600 < expiry - time.time() <= 900
