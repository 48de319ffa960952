"""Generates the function that judges a record.

It decodes only the fields that the rules read, adds up a code for each group of rules, most of
them from a cache, and looks the sum up among the profiles seen so far.
"""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any

from gate.dmn import steps
from gate.dmn.steps import NOW, Step
from gate.feel import program as python
from gate.feel.comparison import identity
from gate.feel.limits import LimitError
from gate.feel.program import name
from gate.feel.values import Kind, from_python
from gate.quality import context, profiles
from gate.quality.memo import Memo
from gate.quality.pack import Pack
from gate.quality.plan import CONTEXT_FIELDS, KAFKA, Digit, Plan
from gate.quality.settling import Settler
from gate.quality.verdict import Subject
from gate.records.json import DECODE_ERRORS, Fault, FieldDecoder, fault_of

_JUDGE = """
def judge(value, key=None, headers=None, time=None, topic=None):
    if type(value) is bytes_:
        try:
            record = decode(value)
            if not value.isascii():
                value.decode()
        except decode_errors:
            return undecodable[fault_of(value)]
        read_record
    elif value is None:
        return tombstone
    elif type(value := plain(value)) is bytes_:
        return judge(value, key, headers, time, topic)
    else:
        read_mapping
    read_context
    decide
    finish
"""

# A result off its scale is a KeyError, and a list or a context among the fields a TypeError.
# The second evaluation catches neither, so a bug of ours still raises.
_BY_PROFILE = """
try:
    add_codes
except irregular:
    verdict = by_results(evaluate(fields))
else:
    verdict = known(profile) or by_profile(profile, derive)
"""

_CODES_IN_ONE_SUM = 50


class Judge:
    def __init__(self, pack: Pack) -> None:
        self._pack, self._program, self._plan = pack, pack.graph.program, Plan(pack)
        self._settler = Settler(pack, self._plan)
        self._memos: list[tuple[str, str, str]] = []
        extras = [step for step in (pack.key, pack.source, *pack.included.values()) if step]
        self._needed = steps.closure(self._settler.reported)
        self._extras = steps.closure(extras)
        every_field = steps.fields_of([*self._needed, *self._extras])
        self.fields = [field for field in every_field if field not in CONTEXT_FIELDS]
        self.reads_context = len(self.fields) < len(every_field)
        self.has_subject = bool(extras)

        decide = self._decide()
        check, inspect = (
            self._define(decide, with_subject=False),
            self._define(decide, with_subject=True),
        )
        names = pack.graph.run()
        for compute, look_up, miss in self._memos:
            names[miss] = Memo(names[compute], functools.partial(names.__setitem__, look_up)).miss
        self.check: Callable[..., Any] = names[check]
        self.inspect: Callable[..., Any] = names[inspect]

    def _variables(self, fields: list[str]) -> list[str]:
        return [self._pack.graph.shared.field_variable(field) for field in fields]

    def _define(self, decide: list[ast.stmt], *, with_subject: bool) -> str:
        program, pack = self._program, self._pack
        wanted = steps.fields_of([*self._needed, *(self._extras if with_subject else ())])
        decoder = FieldDecoder([field for field in wanted if field not in CONTEXT_FIELDS])
        reads: dict[str, list[ast.stmt]] = {
            "read_record": [],
            "read_mapping": program.statements("pass"),
            "read_context": [],
        }
        for field, variable in zip(wanted, map(name, self._variables(wanted)), strict=True):
            if field == NOW:
                reads["read_context"] += program.statements(
                    "v = f(time)", v=variable, f=context.moment
                )
            elif field == KAFKA:
                template = "v = f(key, headers, time, topic)"
                reads["read_context"] += program.statements(template, v=variable, f=context.kafka)
            else:
                slot = python.attribute(name("record"), decoder.attributes[field])
                reads["read_record"] += program.statements("v = slot", v=variable, slot=slot)
                template = "v = adopt(value.get(field))"
                reads["read_mapping"] += program.statements(
                    template, v=variable, adopt=from_python, field=field
                )

        def unjudged(verdict: object) -> object:
            return (verdict, Subject(None, None, {})) if with_subject else verdict

        identifier = program.fresh("inspect" if with_subject else "check")
        definition: Any = program.statements(
            _JUDGE,
            judge=name(identifier),
            bytes_=bytes,
            decode=decoder.decode,
            decode_errors=DECODE_ERRORS,
            fault_of=fault_of,
            undecodable={fault: unjudged(profiles.undecodable(pack, fault)) for fault in Fault},
            tombstone=unjudged(profiles.tombstone(pack)),
            plain=_plain,
            decide=decide,
            finish=self._subject() if with_subject else program.statements("return verdict"),
            **reads,
        )[0]
        definition.name = identifier
        program.body.append(definition)
        return identifier

    def _subject(self) -> list[ast.stmt]:
        pack = self._pack
        included = python.dictionary(
            pack.included, (step.code.tree for step in pack.included.values())
        )
        return self._program.statements(
            "body\nreturn verdict, subject(a, b, included)",
            body=steps.body_of(self._program, self._extras),
            subject=Subject,
            a=pack.key and pack.key.code,
            b=pack.source and pack.source.code,
            included=included,
        )

    def _decide(self) -> list[ast.stmt]:
        program, settler = self._program, self._settler
        variables = self._variables(steps.fields_of(self._needed))
        body = steps.body_of(program, self._needed) + self._returning(settler.reported)
        parts = {
            "evaluate": name(program.define("evaluate", variables, body)),
            "fields": [name(variable) for variable in variables],
            "by_results": settler.by_results,
        }
        if self._plan.unbounded or not self._pack.graph.optimise:
            return program.statements("verdict = by_results(evaluate(fields))", **parts)
        return program.statements(
            _BY_PROFILE,
            add_codes=self._sum("profile", [self._group(*each) for each in self._plan.groups()]),
            irregular=(KeyError, TypeError, LimitError, RecursionError),
            known=settler.verdicts.get,
            by_profile=settler.by_profile,
            derive=name(self._derive()),
            **parts,
        )

    def _returning(self, results: list[Step]) -> list[ast.stmt]:
        return self._program.statements(
            "return [results], why", results=[each.code for each in results]
        )

    def _derive(self) -> str:
        given = self._plan.digits
        body = [s for step in steps.closure(self._plan.derived, given) for s in step.statements]
        parameters = ["why", *(step.variable for step in given)]
        return self._program.define(
            "derive", parameters, body + self._returning(self._plan.derived)
        )

    def _group(self, digits: list[Digit], cache_by: list[str] | None) -> ast.expr:
        """An expression for the sum of these digits' codes."""
        program = self._program
        needed = steps.closure(digit.step for digit in digits)
        variables = self._variables(steps.fields_of(needed))
        fields = [name(variable) for variable in variables]
        body = steps.body_of(program, needed)
        body += program.statements("if why: check(why)", check=steps.pass_limit_on)
        body += self._sum("code", [self._code(digit) for digit in digits]) + program.statements(
            "return code"
        )
        if cache_by is None:
            return program.call(name(program.define("rules", variables, body)), *fields)
        key: ast.expr = fields[0]
        if len(fields) > 1:
            key, variables = program.expression("(fields,)", fields=fields), ["fields"]
            body = [python.unpacking([field.id for field in fields], name("fields")), *body]
        compute = program.define(f"rules on {cache_by[0]}", variables, body)
        look_up, miss = program.fresh("cached"), program.fresh("miss")
        self._memos.append((compute, look_up, miss))
        return program.expression("a(key) or b(key)", a=name(look_up), b=name(miss), key=key)

    def _code(self, digit: Digit) -> ast.expr:
        step, codes = digit.step, digit.codes()
        key = step.code.tree
        if step.result.kind is Kind.BOOLEAN:
            codes |= {truth: codes[identity(truth)] for truth in (True, False)}
        elif step.result.kind not in (Kind.STRING, Kind.NUMBER):
            key = self._program.call(identity, key)
        template = "codes[why[step] if v is None else key]"
        return self._program.expression(template, codes=codes, step=step, v=step.code, key=key)

    def _sum(self, variable: str, terms: list[ast.expr]) -> list[ast.stmt]:
        statements, total = [], terms[0] if terms else self._program.refer(0)
        for count, term in enumerate(terms[1:], 1):
            if count % _CODES_IN_ONE_SUM == 0:
                statements += self._program.statements("v = total", v=name(variable), total=total)
                total = name(variable)
            total = self._program.expression("a + b", a=total, b=term)
        return statements + self._program.statements("v = total", v=name(variable), total=total)


def _plain(value: object) -> bytes | Mapping[str, object]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(memoryview(value))
    raise TypeError(f"a record is bytes, text or a dict, and not a {type(value).__name__}")
