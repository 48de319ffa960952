"""The slow half of judging: what is done once for a profile, or for an irregular record."""

from collections.abc import Callable, Hashable, Mapping

from gate.dmn import steps
from gate.dmn.steps import Evaluation, Step
from gate.feel.causes import Cause
from gate.feel.comparison import identity
from gate.feel.values import Value, copied
from gate.quality.plan import Plan
from gate.quality.profiles import OffScale, profile_of, shared_verdict
from gate.quality.rulebook import Rulebook
from gate.quality.scales import is_plain
from gate.quality.verdict import Profile, Results, Verdict

MAX_PROFILES = 4096
_MOST_SMALL_PROFILES, _RESULTS_KEPT = 16_384, 200_000


def room_for_profiles(decisions: int) -> int:
    """A profile's size grows with the decisions, so a small pack may keep more of them."""
    return max(MAX_PROFILES, min(_MOST_SMALL_PROFILES, _RESULTS_KEPT // decisions))


class Settler:
    def __init__(self, book: Rulebook, plan: Plan) -> None:
        self._book, self._plan = book, plan
        self._rules = set(book.hierarchy.value_rules)
        self.verdicts: dict[int, Verdict] = {}
        self._irregular: dict[Hashable, Profile] = {}
        self.reported = list(plan.known)
        self._room = room_for_profiles(len(self.reported))
        derived = set(plan.derived)
        self._sources = {
            step: {
                need
                for each in steps.closure([step], plan.known.keys() - derived)
                for need in each.needs
            }
            for step in plan.derived
        }

    def by_profile(self, number: int, derive: Callable[..., Evaluation]) -> Verdict:
        results = {step: digit.read(number) for step, digit in self._plan.digits.items()}
        causes = {step: each for step, each in results.items() if isinstance(each, Cause)}
        values, why = derive(causes, *(None if s in causes else r for s, r in results.items()))
        for step, value in zip(self._plan.derived, values, strict=True):
            results[step] = why[step] if why and value is None else copied(value)
        if len(self.verdicts) >= self._room:
            self.verdicts.clear()
        verdict = self.verdicts[number] = shared_verdict(profile_of(self._book, results))
        return verdict

    def by_results(self, evaluation: Evaluation) -> Verdict:
        """For a record that gave a result which is not the rules' own, or reached a limit."""
        values, why = evaluation
        exact = dict(zip(self.reported, values, strict=True))
        limited = self._past_limit(why or {})
        results: dict[Step, Value] = {}
        foreign: set[Step] = set()
        for step, value in exact.items():
            if step in limited or value is None:
                results[step] = Cause.LIMIT if step in limited else (why or {})[step]
            elif is_plain(value) and identity(value) in self._plan.known[step]:
                results[step] = value
            elif step in self._sources and (foreign | limited).isdisjoint(self._sources[step]):
                results[step] = copied(value)
            else:
                results[step] = OffScale
                foreign.add(step)
        profile = self._interned(results)
        shown = {step.name: copied(exact[step]) for step in foreign}
        return Verdict(profile.route, Results(profile.results | shown), profile.defects, profile)

    def _past_limit(self, why: Mapping[Step, Cause]) -> set[Step]:
        """What rests on a helper that reached a limit proves nothing, up to the value rules."""
        limited = {step for step, cause in why.items() if cause is Cause.LIMIT}
        tainted = limited - self._rules
        for step in steps.closure(self.reported) if tainted else ():
            if not tainted.isdisjoint(step.needs):
                (limited if step in self._plan.known else tainted).add(step)
                if step in self._book.hierarchy.helpers:
                    tainted.add(step)
        return limited

    def _interned(self, results: dict[Step, Value]) -> Profile:
        key = tuple(
            r if r is OffScale or isinstance(r, Cause) else identity(r) for r in results.values()
        )
        profile = self._irregular.get(key)
        if profile is None:
            if len(self._irregular) >= MAX_PROFILES:
                self._irregular.clear()
            profile = self._irregular[key] = profile_of(self._book, results)
        return profile
