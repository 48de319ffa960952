"""Which defects stand between a record and use.

To repair a defect is to give its rule the best result, and likewise each rule of a later stage
that it hid. The tiers above are then evaluated again.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Mapping

from gate.dmn import steps
from gate.dmn.steps import Step
from gate.feel.causes import Cause
from gate.feel.values import Value
from gate.quality import profiles, registry
from gate.quality.pack import Pack
from gate.quality.rulebook import Rulebook
from gate.quality.verdict import Defect, Profile

_MAX_TRIES = 5000
_OF_PLACING = (registry.NO_KEY, registry.NO_TIME)


class Repairs:
    def __init__(self, book: Rulebook) -> None:
        self._book, hierarchy = book, book.hierarchy
        self._rules = {rule.name: rule for rule in hierarchy.value_rules}
        self._evaluators: dict[tuple[str, ...], tuple[list[Step], list[Step], Value]] = {}

    def smallest(self, profile: Profile) -> tuple[list[str], bool] | None:
        """The ids, and whether no smaller set would do. None if even all of them would not."""
        ids = list(dict.fromkeys(defect.id for defect in profile.defects))
        if not self.recovers(profile, ids):
            return None
        sets = (
            each for size in range(1, len(ids) + 1) for each in itertools.combinations(ids, size)
        )
        for each in itertools.islice(sets, _MAX_TRIES):
            if self.recovers(profile, each):
                return list(each), True
        for spare in list(ids):
            if self.recovers(profile, rest := [each for each in ids if each != spare]):
                ids = rest
        return ids, False

    def recovers(self, profile: Profile, ids: Collection[str]) -> bool:
        if not profile.results or any(
            d.id in _OF_PLACING and d.id not in ids for d in profile.defects
        ):
            return False
        given, upper, evaluate = self._evaluator(tuple(profile.results))
        results = {step: profile.results[step.name] for step in given}
        mended = [defect for defect in profile.defects if defect.id in ids]
        reported, chosen = ({each.rule for each in own} for own in (profile.defects, mended))
        may_hide = any(defect.stage for defect in mended)
        for name, rule in self._rules.items():
            if name in chosen or (
                may_hide and name not in reported and self._is_behind(rule, results[rule], mended)
            ):
                results[rule] = self._book.hierarchy.scales[rule].members[0]
        results |= zip(upper, evaluate(*results.values())[0], strict=True)
        if self._book.routing.route(results[self._book.hierarchy.usability]) != "use":
            return False
        settled = {
            step: Cause.MISSING if value is None else value for step, value in results.items()
        }
        return profiles.profile_of(self._book, settled).route == "use"

    def _is_behind(self, rule: Step, result: Value, mended: list[Defect]) -> bool:
        found = self._book.registry
        own = (
            found.null_defect(rule, Cause.MISSING) if result is None else found.defect(rule, result)
        )
        return bool(own and own.stage and any(d.stage and d.field == own.field for d in mended))

    def _evaluator(self, reported: tuple[str, ...]) -> tuple[list[Step], list[Step], Value]:
        """A decision that reads the record itself keeps the result that it had."""
        if reported not in self._evaluators:
            given: list[Step] = []
            upper: list[Step] = []
            for step in (each for each in self._book.hierarchy.decisions if each.name in reported):
                needed = steps.closure([step], {*given, *upper})
                follows = step.name not in self._rules and all(
                    s.pure and not s.fields for s in needed
                )
                (upper if follows else given).append(step)
            self._evaluators[reported] = given, upper, self._book.graph.function_of(given, upper)
        return self._evaluators[reported]


class FixCounts:
    """How many records each single repair would bring to use."""

    def __init__(self, pack: Pack) -> None:
        self._repairs = {book.origin.kind: Repairs(book) for book in pack.books}

    def of(self, counts: Mapping[Profile, int]) -> Counter[str]:
        recovered = Counter[str]()
        for profile, count in counts.items():
            if profile.route != "use" and profile.results:
                for identifier in {defect.id for defect in profile.defects}:
                    if self._repairs[profile.kind].recovers(profile, [identifier]):
                        recovered[identifier] += count
        return recovered
