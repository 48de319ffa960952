"""A first pack of four tiers, with its registry and its examples."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from gate.dmn.writer import Column, Grid, Node, model_text
from gate.errors import UsageError
from gate.feel.values import Value, to_json
from gate.insight.profiling.fields import FieldProfile, profile_field
from gate.insight.profiling.induction import induce
from gate.insight.profiling.sample import Sample
from gate.quality import Gate
from gate.quality.examples import EXAMPLES_FILE
from gate.quality.pack import SETTINGS_FILE
from gate.records.shapes import with_value
from gate.records.sources import FileSettings
from gate.steward.drafting import rules
from gate.steward.drafting.rules import FINE, DraftRule, Namer

MODEL_FILE = "rules.dmn"
MAX_FIELDS = 100

_WEIGHTS = {"Completeness": 3, "Validity": 3, "Accuracy": 2, "Consistency": 1, "Timeliness": 1}
_INDUCED_RULES, _INDUCED_RECORDS = 3, 100
_RECORDS_TRIED = 500


def check_is_free(folder: Path) -> None:
    if folder.is_file() or any(
        (folder / name).exists() for name in (SETTINGS_FILE, MODEL_FILE, EXAMPLES_FILE)
    ):
        raise UsageError(f"{folder} holds a pack already; choose another folder")


def draft(folder: Path, sample: Sample, purpose: str, files: FileSettings) -> list[DraftRule]:
    every = [profile_field(sample, each) for each in sample.columns]
    holders = {each.field.path[:end] for each in every for end in range(1, len(each.field.path))}
    profiles = [
        each for each in every if rules.can_be_named(each) and each.field.path not in holders
    ]
    # A table's reader tells a repeated name apart by a number, and a rule could not.
    uses = Counter(re.sub(r" \(\d+\)$", "", each.field.name) for each in every)
    if repeated := [
        name for name, count in uses.items() if count > 1 and name in (e.field.name for e in every)
    ]:
        sample.source.notes.append(
            f'several fields are called "{repeated[0]}", so they get no rules'
        )
        profiles = [p for p in profiles if re.sub(r" \(\d+\)$", "", p.field.name) not in repeated]
    purpose = "".join(each if each.isprintable() else " " for each in purpose)
    if len(profiles) > MAX_FIELDS:
        sample.source.notes.append(f"only the first {MAX_FIELDS} fields have rules")
        del profiles[MAX_FIELDS:]
    namer = Namer([each.field.path[0] for each in every])
    found = [rule for each in profiles for rule in rules.field_rules(each, namer)]
    sure = (r for r in induce(sample, profiles) if not r.breaking and r.covered >= _INDUCED_RECORDS)
    found += filter(None, (rules.induced_rule(each, namer) for each in list(sure)[:_INDUCED_RULES]))
    if not found:
        raise UsageError(
            f"{sample.source.name} has no field outside a list that a rule can be drawn for; "
            "make its items the records, or judge them as `readings`, as rules/senml does"
        )
    settings = "".join(
        f"{key} = {rules.toml_text(text)}\n"
        for key, text in msgspec.structs.asdict(files).items()
        if text
    )
    head = (
        f'# {" ".join(purpose.split())}\nmodel = "{MODEL_FILE}"\n'
        + f"\n[files]\n{settings}" * bool(settings)
    )
    with tempfile.TemporaryDirectory() as scratch:
        nodes = [
            *_inputs(profiles, found),
            *(each.node for each in found),
            *_upper_tiers(found, namer),
        ]
        Path(scratch, MODEL_FILE).write_text(
            model_text(folder.resolve().name, purpose, nodes), "utf-8"
        )
        Path(scratch, SETTINGS_FILE).write_text(
            head + "".join(map(rules.registry_entry, found)), "utf-8"
        )
        examples = _examples(Gate.load(scratch), sample, profiles, found)
        Path(scratch, EXAMPLES_FILE).write_text("\n".join(examples), "utf-8")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in Path(scratch).iterdir():
                shutil.copyfile(file, folder / file.name)
        except OSError as error:
            raise UsageError(f"{folder}: {error.strerror}") from None
    return found


def _inputs(profiles: Sequence[FieldProfile], found: Sequence[DraftRule]) -> list[Node]:
    types = {
        each.field.path[0]: rules.feel_type(each) for each in profiles if not each.field.path[1:]
    }
    names = dict.fromkeys(name for rule in found for name in rule.node.requires)
    return [Node(name, types.get(name)) for name in names]


def _upper_tiers(found: Sequence[DraftRule], namer: Namer) -> Iterator[Node]:
    weights = {}
    for dimension, weight in _WEIGHTS.items():
        if names := [rule.node.name for rule in found if rule.dimension == dimension]:
            rows = [[*[FINE] * len(names), "100"], [*["-"] * len(names), "0"]]
            grid = Grid([Column(name) for name in names], rows, ["100", "0"])
            weights[name := namer.new(dimension)] = weight
            yield Node(
                name,
                "number",
                grid,
                names,
                "100 if all of its rules are fine. Add rows for partial marks.",
            )
    total = sum(weights.values())
    score = f"({' + '.join(f'{weight} * {name}' for name, weight in weights.items())}) / {total}"
    grades = [("100", '"good"', '"use"'), ("-", '"bad"', '"discard"')]
    if len(weights) > 1:  # Any one dimension may fail, and the record is still worth cleansing.
        grades.insert(
            1, (f">= {100 * (total - max(weights.values())) // total}", '"doubtful"', '"cleanse"')
        )
    marks, routes = [grade[1] for grade in grades], [grade[2] for grade in grades]
    grid = Grid([Column(score, "number", "Weighted score")], [grade[:2] for grade in grades], marks)
    assessment = namer.new("Assessment")
    yield Node(assessment, "string", grid, list(weights), "The dimensions, weighted.")
    grid = Grid([Column(assessment)], list(zip([*marks[:-1], "-"], routes, strict=True)), routes)
    yield Node(namer.new("Usability"), "string", grid, [assessment], "Where the record goes.")


def _examples(
    gate: Gate, sample: Sample, profiles: Sequence[FieldProfile], found: Sequence[DraftRule]
) -> Iterator[str]:
    """A good record of the sample, then that record with each rule broken, and with all of them."""

    def changed(record: Value, changes: dict[rules.Path, Value]) -> Value:
        for path, value in changes.items():
            record = with_value(record, path, value)
        return record

    def example(about: str, record: Value) -> str:
        verdict, text = gate.check(record), to_json(record).decode()
        ids = to_json([defect.id for defect in verdict.defects]).decode()
        settings = f'record = {rules.toml_text(text)}\nroute = "{verdict.route}"\ndefects = {ids}\n'
        return f"[[examples]]\nabout = {rules.toml_text(about)}\n{settings}"

    records = [
        changed(
            {},
            {
                p.field.path: rules.value_of(p, cells[p.field.name])
                for p in profiles
                if p.field.name in cells
            },
        )
        for _, cells in sample.records("true", limit=_RECORDS_TRIED)
    ]
    good = min(records, key=lambda record: len(gate.check(record).defects))
    yield example("A record of the sample", good)
    for rule in found:
        yield example(rule.message.removesuffix("."), changed(good, rule.breaking))
    worst: dict[rules.Path, Value] = {}
    for dimension in _WEIGHTS:
        options = [rule.breaking for rule in found if rule.dimension == dimension]
        worst = next((each for each in options if worst.keys().isdisjoint(each)), {}) | worst
    yield example("Several dimensions fail", changed(good, worst))
