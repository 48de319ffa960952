import pytest

from loadtest import end_to_end, faults
from tests.support.kafka import Kafka


def test_the_case_study_agrees_in_outputs_events_metrics_and_check(kafka, shared, name):
    routes = end_to_end.verify(kafka, shared / "case-study", 50_000, name)
    assert routes == {"use": 31_900, "cleanse": 0, "discard": 18_100}


def test_no_fault_loses_repeats_or_reorders_anything(java):
    with Kafka(settings=faults.BROKER_SETTINGS) as own:
        findings = faults.run(own, ["kill"] * 4 + list(faults.OTHER_FAULTS), 900_000, outage=6)
    assert findings.faults == {}


@pytest.mark.parametrize(("scenario", "records"), [("sensors", 100_000), ("arrays", 40_000)])
def test_history_and_corrections_are_those_of_an_undisturbed_run(kafka, name, scenario, records):
    plan = ["kill", "kill", "kill", "leave", "freeze", "add_partition"]
    assert faults.run(kafka, plan, records, scenario=scenario, topic=name).faults == {}


def test_without_transactions_the_audit_finds_repeats_and_no_loss(kafka, name):
    findings = faults.run(kafka, ["kill"] * 8, 1_200_000, topic=name, delivery="at-least-once")
    assert findings.faults["records repeated"] > 0
    assert all(kind.endswith("repeated") for kind in findings.faults)
