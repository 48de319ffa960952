"""Generates the function that judges a record.

It decodes only the fields that the rules read, adds up a code for each group of rules, most of
them from a cache, and looks the sum up among the profiles seen so far.
"""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any

from gate.dmn import steps
from gate.dmn.steps import Step
from gate.dmn.tracing import Tracer
from gate.feel import program as python
from gate.feel.comparison import identity
from gate.feel.limits import LimitError, reset_clock
from gate.feel.program import name
from gate.feel.types import read_string
from gate.feel.values import Kind, from_python
from gate.quality import context, profiles
from gate.quality.context import KAFKA
from gate.quality.memo import Memo
from gate.quality.paths import MESSAGE
from gate.quality.plan import CONTEXT_FIELDS, Digit, Plan
from gate.quality.rulebook import Rulebook
from gate.quality.settling import Settler
from gate.quality.state.forms import HISTORY, RECOLLECTION, RECORD_TIME
from gate.quality.verdict import Subject, Trace
from gate.records.faults import Fault
from gate.records.json import DECODE_ERRORS, FieldDecoder, fault_of

_FROM_JSON = """
def judge(value, key=None, headers=None, time=None, topic=None, whole=None, recall=None):
    if type(value) is bytes_:
        try:
            record = decode(value)
            if not value.isascii():
                value.decode()
        except decode_errors:
            return undecodable[fault_of(value)]
        read_record
    elif type(value) is dict_:
        read_mapping
    elif value is None or type(value) is fault_:
        return undecodable[value] if value else tombstone
    else:
        return judge(plain(value), key, headers, time, topic, whole, recall)
    body
"""

_FROM_DECODED = """
def judge(value, key=None, headers=None, time=None, topic=None, whole=None, recall=None):
    body
"""

# A result off its scale is a KeyError, and a list or a context among the fields a TypeError.
# The second evaluation catches neither, so a bug of ours still raises.
_BY_PROFILE = """
try:
    add_codes
except irregular:
    reset_clock()
    verdict = by_results(evaluate(fields))
else:
    verdict = known(profile) or by_profile(profile, derive)
"""

_CODES_IN_ONE_SUM = 50


class Judge:
    def __init__(self, book: Rulebook, *, places: bool = False, is_decoded: bool = False) -> None:
        """With `places`, it finds each record's key and time even if no rule remembers.

        With `is_decoded`, its functions take a context of FEEL values in place of JSON.
        """
        self.remembers, self._is_decoded = places or bool(book.kept), is_decoded
        self._book, self._program, self._plan = book, book.graph.program, Plan(book)
        self._settler = Settler(book, self._plan)
        self._memos: list[tuple[str, str, str]] = []
        self._needed = steps.closure(self._settler.reported)
        self._inline: list[Step] = []
        extras = [
            step for step in (book.key, book.source, *book.included.values(), *book.kept) if step
        ]
        corrections = list(book.corrections.values())
        self._placing = steps.closure(book.placing)
        decide = self._decide()
        mended = python.dictionary(book.corrections, (step.code.tree for step in corrections))
        functions = [
            self._define("check", [], decide + self._program.statements("return verdict")),
            self._define("inspect", extras, decide + self._subject()),
            self._define(
                "corrections", corrections, self._program.statements("return v", v=mended)
            ),
        ]
        every_field = steps.fields_of(
            steps.closure([*self._needed, *self._placing, *extras, *corrections])
        )
        self.fields = [field for field in every_field if field not in CONTEXT_FIELDS]
        self.has_subject = bool(extras or corrections or self.remembers)
        self.reads_key = KAFKA in every_field or (self.remembers and book.key is None)
        self.reads_context = self.remembers or not {*every_field} <= {*self.fields, MESSAGE}

        names = book.graph.run()
        for compute, look_up, miss in self._memos:
            names[miss] = Memo(names[compute], functools.partial(names.__setitem__, look_up)).miss
        self.check, self.inspect, self.corrections = (names[each] for each in functions)
        if tracer := book.graph.shared.tracer:
            self.check, self.inspect = (
                _traced(each, book, tracer) for each in (self.check, self.inspect)
            )

    def _variables(self, fields: list[str]) -> list[str]:
        return [self._book.graph.shared.field_variable(field) for field in fields]

    def _variable(self, field: str) -> ast.expr:
        return name(self._variables([field])[0])

    def _define(self, purpose: str, also: list[Step], ending: list[ast.stmt]) -> str:
        """A function of a message. It evaluates the rules that are never cached, and `also`."""
        program = self._program
        wanted = steps.fields_of(steps.closure([*self._needed, *also]))
        is_placed = self.remembers or RECORD_TIME in wanted
        first = self._placing if is_placed else []
        wanted = list(dict.fromkeys([*wanted, *steps.fields_of(first)]))
        body = [
            s for field in wanted for s in context.reading(program, field, self._variable(field))
        ]
        body += steps.new_record(program)
        body += steps.body_of(program, first) + (self._place() if is_placed else [])
        for step in steps.closure([*self._inline, *also], first):
            body += step.statements
        identifier = program.fresh(purpose)
        fields = [field for field in wanted if field not in CONTEXT_FIELDS]
        if self._is_decoded:
            reads = self._assigned(fields, lambda at: program.expression("value.get(f)", f=at))
            definition: Any = program.statements(_FROM_DECODED, body=reads + body + ending)[0]
        else:
            definition = self._from_json(identifier, fields, body + ending, purpose == "inspect")
        definition.name = identifier
        program.body.append(definition)
        return identifier

    def _assigned(self, fields: list[str], source: Callable[[str], ast.expr]) -> list[ast.stmt]:
        write = self._program.statements
        return [
            s for each in fields for s in write("v = x", v=self._variable(each), x=source(each))
        ]

    def _from_json(
        self, identifier: str, fields: list[str], body: list[ast.stmt], with_subject: bool
    ) -> ast.stmt:
        program, origin, decoder = self._program, self._book.origin, FieldDecoder(fields)

        def unjudged(verdict: object) -> object:
            return (verdict, Subject(None, None, {})) if with_subject else verdict

        def from_mapping(field: str) -> ast.expr:
            template = "cell if type(cell := value.get(f)) is text else adopt(cell)"
            return program.expression(template, adopt=from_python, f=field, text=str)

        return program.statements(
            _FROM_JSON,
            judge=name(identifier),
            bytes_=bytes,
            dict_=dict,
            fault_=Fault,
            decode=decoder.decode,
            decode_errors=DECODE_ERRORS,
            fault_of=fault_of,
            undecodable={fault: unjudged(profiles.undecodable(origin, fault)) for fault in Fault},
            tombstone=unjudged(profiles.unjudged(origin)),
            plain=plain,
            read_record=self._assigned(
                fields, lambda field: python.attribute(name("record"), decoder.attributes[field])
            ),
            read_mapping=program.statements("pass") + self._assigned(fields, from_mapping),
            body=body,
        )[0]

    def _place(self) -> list[ast.stmt]:
        """Finds the record's time, and with its key, its history."""
        book, program = self._book, self._program
        given = book.time.code if book.time else program.call(context.moment, name("time"))
        moment = self._variable(RECORD_TIME)
        statements = program.statements(
            "v = f(given)", v=moment, f=context.record_time, given=given
        )
        if self.remembers:
            statements += program.statements(
                "recalled = recall(whose, moment)\nhistory = recalled.entry",
                recalled=self._variable(RECOLLECTION),
                history=self._variable(HISTORY),
                whose=book.key.code if book.key else name("key"),
                moment=moment,
            )
        return statements

    def _subject(self) -> list[ast.stmt]:
        book, program = self._book, self._program
        included = python.dictionary(
            book.included, (step.code.tree for step in book.included.values())
        )
        return program.statements(
            "return verdict, subject(whose, source, included, recalled, (kept,))",
            subject=Subject,
            whose=book.key and book.key.code,
            source=book.source and program.call(read_string, book.source.code),
            included=included,
            recalled=self._variable(RECOLLECTION) if self.remembers else None,
            kept=[step.code for step in book.kept],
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
        if self._plan.unbounded or not self._book.graph.optimise:
            return program.statements("verdict = by_results(evaluate(fields))", **parts)
        codes: list[ast.expr] = []
        for digits, cache_by in self._plan.groups():
            if cache_by is None:
                self._inline += [digit.step for digit in digits]
                codes += map(self._code, digits)
            else:
                codes.append(self._cached(digits, cache_by))
        return program.statements(
            _BY_PROFILE,
            add_codes=(self._limit_check() if self._inline else []) + self._sum("profile", codes),
            irregular=(KeyError, TypeError, LimitError, RecursionError),
            reset_clock=reset_clock,
            known=settler.verdicts.get,
            by_profile=settler.by_profile,
            derive=name(self._derive()),
            **parts,
        )

    def _limit_check(self) -> list[ast.stmt]:
        return self._program.statements("if why: check(why)", check=steps.pass_limit_on)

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

    def _cached(self, digits: list[Digit], cache_by: list[str]) -> ast.expr:
        """An expression for the sum of these digits' codes."""
        program = self._program
        needed = steps.closure(digit.step for digit in digits)
        variables = self._variables(steps.fields_of(needed))
        fields = [name(variable) for variable in variables]
        read = {need for step in needed for need in step.needs}
        # A rule that only picks among literals can give its code at once.
        direct = {
            digit.step: tree
            for digit in digits
            if digit.step not in read
            and (tree := python.relabelled(digit.step.result.tree, digit.code_of))
        }
        others = [step for step in needed if step not in direct]
        body = steps.body_of(program, others) + self._limit_check() if others else []
        body += self._sum("code", [direct.get(each.step) or self._code(each) for each in digits])
        body += program.statements("return code")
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


def _traced(judge: Callable[..., Any], book: Rulebook, tracer: Tracer) -> Callable[..., Any]:
    """Leaves the trace on the verdict's results, which go with it through any correction."""

    def traced(value: Any, *around: Any, **named: Any) -> Any:
        tracer.take()
        answer = judge(value, *around, **named)
        verdict = answer[0] if isinstance(answer, tuple) else answer
        if verdict.results:
            verdict.results.trace = Trace(book, value, tracer.take())
        return answer

    return traced


def plain(value: object) -> bytes | dict[str, object] | Fault:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list):
        return Fault.NOT_AN_OBJECT
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(memoryview(value))
    raise TypeError(f"a record is bytes, text or a dict, and not a {type(value).__name__}")
