"""Templates that put the agents' decisions into words. They add grammar, and choose nothing."""

from collections.abc import Hashable
from typing import NamedTuple

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.building import Place
from rlnlg.methods.wayfinding.legs import END
from rlnlg.methods.wayfinding.lexicon import FORMS, HANDED, LEAVES
from rlnlg.methods.wayfinding.rewards import NAMINGS, STRATEGIES
from rlnlg.methods.wayfinding.steps import Landmark, Step
from rlnlg.rl.hierarchy import Decision

_PARTICIPLES = {"pass": "passing", "walk": "walking", "move": "moving", "go": "going"}
_WALKED_ON = ("bridge", "ramp", "steps", "walkway", "balcony", "landing", "path", "street", "road")


class Plan(NamedTuple):
    """A step and the decisions about it: the paper's logical form."""

    step: Step
    decisions: list[Decision]

    @property
    def kind(self) -> str:
        return FORMS[self.step.form].kind

    @property
    def naming(self) -> str:
        """The kind of name that the landmark gets, or "" if it is left out."""
        return next((naming for naming in NAMINGS if self.expands(naming)), "")

    def expands(self, name: str) -> bool:
        return any(decision.action == f"expand_{name}" for decision in self.decisions)

    def wording(self, slot: str) -> str:
        chosen = (
            d.action for d in self.decisions if d.agent in LEAVES and LEAVES[d.agent].slot == slot
        )
        return next(chosen, "")


class Clause(NamedTuple):
    text: str
    place: Place
    is_imperative: bool = True
    theme: str = ""  # what comes before the verb

    @property
    def words(self) -> str:
        return f"{self.theme}, {self.text}" if self.theme else self.text

    @property
    def sentence(self) -> str:
        return _sentence(self.words)


def realise(plans: list[Plan]) -> tuple[str, list[Clause]]:
    strategy = next(name for name in STRATEGIES if plans[0].expands(name))
    voice = _Voice(schematic=strategy == "schematic")
    for plan in plans:
        if plan.expands("s"):
            voice.say(plan)
    aggregate = {"sequential": _paired, "temporal": _numbered, "schematic": _listed}[strategy]
    return aggregate(voice.clauses), voice.clauses


def _paired(clauses: list[Clause]) -> str:
    """Imperatives in twos, linked by "and" and "then" in turn."""
    sentences: list[str] = []
    pairs, is_open = 0, False
    for clause in clauses:
        if is_open and clause.is_imperative and not clause.theme:
            sentences[-1] += f", {('and', 'then')[pairs % 2]} {clause.text}"
            pairs, is_open = pairs + 1, False
        else:
            sentences.append(clause.words)
            is_open = clause.is_imperative
    return " ".join(map(_sentence, sentences))


def _numbered(clauses: list[Clause]) -> str:
    """There is no "First" without a "Second"."""
    if sum(clause.is_imperative for clause in clauses) < 2:
        return " ".join(clause.sentence for clause in clauses)
    sentences, count = [], 0
    for clause in clauses:
        count += clause.is_imperative
        opening = f"{english.ordinal(count)}, " if clause.is_imperative else ""
        sentences.append(_sentence(opening + clause.words))
    return " ".join(sentences)


def _listed(clauses: list[Clause]) -> str:
    return "\n".join(clause.sentence for clause in clauses)


def _sentence(words: str) -> str:
    return english.capitalised(words).removesuffix(".") + "."


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))


class _Voice:
    """Words one clause after another, remembering what a pronoun would be taken to mean."""

    def __init__(self, *, schematic: bool) -> None:
        self.clauses: list[Clause] = []
        self._schematic = schematic
        self._antecedent: Hashable = None
        self._latest: Hashable = None  # the last thing named in the clause being worded
        self._said_until = False
        self._moving: Plan | None = None

    def say(self, plan: Plan) -> None:
        self._antecedent, self._latest = self._latest, None
        step = plan.step
        if plan.kind == "passing":
            self._pass(plan)
        elif plan.kind == "turning":
            self.clauses.append(self._turn(plan))
        elif plan.kind == "locating":
            self.clauses.append(Clause(self._locate(plan), step.place, is_imperative=False))
        else:
            self.clauses.append(Clause(self._move(plan), step.place))
        self._moving = plan if step.metres else None

    def _move(self, plan: Plan) -> str:
        step, verb = plan.step, plan.wording("verb")
        if step.form == "leave":
            return step.phrase.format(self._landmark(plan))
        path = self._refer(step.path) if step.path else ""
        # "Go up to floor 2", not "go up them to floor 2".
        words = step.phrase.format(path) or _join(verb, "" if path == "them" else path)
        measured = plan.expands("distance") or step.ends_by_distance
        metres = f"{step.metres:g} metre{'s' * (step.metres != 1)}"
        words = _join(words, f"for about {metres}" if measured and not self._schematic else "")
        words = _join(words, self._limit(plan, after_distance=measured and not self._schematic))
        return f"{words} ({step.metres:g} m)" if self._schematic and step.metres else words

    def _limit(self, plan: Plan, *, after_distance: bool) -> str:
        if not plan.expands("limit") or plan.step.ends_by_distance:
            return ""
        if not (plan.naming or plan.step.cue):
            return ""
        limit = self._whereabouts(plan)
        if plan.step.path:
            limit = limit.replace(END.common_name, "the end")
        self._said_until = after_distance and not self._said_until
        return f"until you reach {limit}" if self._said_until else f"to {limit}"

    def _turn(self, plan: Plan) -> Clause:
        step, verb, direction = plan.step, plan.wording("verb"), plan.wording("direction")
        marked = plan.expands("marked_theme") and plan.expands("turning_location")
        theme = self._turning_location(plan) if marked else ""
        path = self._refer(step.path) if step.path and plan.expands("turning_path") else ""
        into = path and f"{'onto' if path.casefold().endswith(_WALKED_ON) else 'into'} {path}"
        if step.phrase:
            words = step.phrase.format(self._landmark(plan) if "{}" in step.phrase else "")
        elif direction == HANDED and path:
            words = f"{verb} {into} on your {step.side}"
        else:
            article = "a" if verb == "hang" else ""
            words = _join(verb, article, step.grade, direction.format(side=step.side), into)
        if plan.expands("turning_location") and not marked:
            words = f"{words} {self._turning_location(plan)}"
        return Clause(words, step.place, theme=theme)

    def _turning_location(self, plan: Plan) -> str:
        location = self._whereabouts(plan)
        indefinite = location.startswith(("a ", "an ", "some "))
        return (
            f"when you reach {location}"
            if indefinite or location in ("it", "them")
            else f"at {location}"
        )

    def _pass(self, plan: Plan) -> None:
        step = plan.step
        side = plan.wording("direction").format(side=step.side)
        words = _join(
            (step.phrase or plan.wording("verb") + " {}").format(self._landmark(plan)), side
        )
        if not self._moving:
            self.clauses.append(Clause(words, step.place))
            return
        # It happens during the movement, so it joins that clause.
        verb, rest = words.split(" ", 1)
        move, bracket, distance = (
            self.clauses[-1].text.rpartition(" (")
            if self._schematic
            else (self.clauses[-1].text, "", "")
        )
        during = "on the way" if self._moving.expands("limit") and not side else ""
        text = f"{move}, {_join(_PARTICIPLES[verb], rest, during)}{bracket}{distance}"
        self.clauses[-1] = self.clauses[-1]._replace(text=text)

    def _locate(self, plan: Plan) -> str:
        step, verb = plan.step, plan.wording("verb")
        if step.form == "here":
            return step.phrase.format(self._landmark(plan) if step.landmark else "")
        assert step.landmark is not None
        position = step.phrase or plan.wording("direction").format(side=step.side)
        if plan.naming == "description":
            subject = self._refer(step.landmark, plan, "common_name", "familiar_name")
            return f"{subject or 'your destination'} will be {step.landmark.description} {position}"
        subject = self._refer(step.landmark, plan, plan.naming, "common_name", "familiar_name")
        if verb in ("see", "get to"):
            return f"you will {verb} {subject} {position}"
        return f"{subject} will {verb.removesuffix(' at')} {position}"

    def _whereabouts(self, plan: Plan) -> str:
        if plan.naming:
            return self._landmark(plan)
        assert plan.step.cue is not None
        return self._refer(plan.step.cue)

    def _landmark(self, plan: Plan) -> str:
        assert plan.step.landmark is not None
        return self._refer(plan.step.landmark, plan, plan.naming)

    def _refer(self, landmark: Landmark, plan: Plan | None = None, *namings: str) -> str:
        """A pronoun, if this is the thing named last; else its first name of the given kinds."""
        just_named = (
            landmark.referent and landmark.referent == self._antecedent and not self._latest
        )
        self._latest = landmark.referent or object()
        if just_named:
            return "them" if landmark.plural else "it"
        names = (getattr(landmark, naming) for naming in namings or ["common_name"] if naming)
        name = next(filter(None, names), "")
        if plan and plan.expands("not_identifiable"):
            return english.indefinite(name, plural=landmark.plural)
        return name
