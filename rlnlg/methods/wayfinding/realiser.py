"""Templates that put the agents' decisions into words, a clause for each instruction."""

from collections.abc import Hashable
from typing import NamedTuple

from rlnlg.methods.wayfinding import english
from rlnlg.methods.wayfinding.aggregation import AGGREGATIONS, Clause
from rlnlg.methods.wayfinding.legs import END
from rlnlg.methods.wayfinding.lexicon import FORMS, LEAVES
from rlnlg.methods.wayfinding.rewards import NAMINGS, STRATEGIES
from rlnlg.methods.wayfinding.steps import Landmark, Step
from rlnlg.rl.hierarchy import Decision

_SLOTS = {variant: leaf.slot for leaf in LEAVES.values() for variant in leaf.variants}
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
        return next((d.action for d in self.decisions if _SLOTS.get(d.action) == slot), "")


def realise(plans: list[Plan]) -> tuple[str, list[Clause]]:
    strategy = next(name for name in STRATEGIES if plans[0].expands(name))
    voice = _Voice(schematic=strategy == "schematic")
    for plan in plans:
        if plan.expands("s"):
            voice.say(plan)
    return AGGREGATIONS[strategy](voice.clauses), voice.clauses


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))


class _Voice:
    """Words one clause after another, remembering what a pronoun would be taken to mean."""

    def __init__(self, *, schematic: bool) -> None:
        self.clauses: list[Clause] = []
        self._schematic = schematic
        self._topic: Hashable = None  # the thing named last
        self._named: set[Hashable] = set()
        self._said_until = self._said_end = False
        self._previous: Plan | None = None

    def say(self, plan: Plan) -> None:
        previous = self._previous
        if plan.kind == "passing" and previous and previous.step.metres:
            self.clauses[-1] = self._pass_while_moving(plan, previous)
        else:
            word = {"turning": self._turn, "locating": self._locate, "passing": self._pass}
            clause = word.get(plan.kind, self._move)(plan)
            if previous and previous.step.is_theme:
                opening = self.clauses.pop()
                clause = clause._replace(theme=opening.text, place=opening.place)
            self.clauses.append(clause)
        self._previous = plan

    def _move(self, plan: Plan) -> Clause:
        step = plan.step
        if step.form == "leave":
            return Clause(step.phrase.format(self._landmark(plan)), step.place)
        verb = plan.wording("verb")
        path = self._path(step, verb)
        words = step.phrase.format(path) or _join(verb, path)
        if self._schematic:
            aside = f"({step.metres:g} m)" if step.metres else ""
            return Clause(_join(words, self._limit(plan, measured=False)), step.place, aside=aside)
        measured = plan.expands("distance") or step.ends_by_distance
        distance = f"for about {step.metres:g} metre{'s' * (step.metres != 1)}" if measured else ""
        return Clause(_join(words, distance, self._limit(plan, measured=measured)), step.place)

    def _path(self, step: Step, verb: str) -> str:
        """What is followed, in as few words as are clear."""
        if step.path is None or (
            step.form.endswith("stairs") and step.path.referent in self._named
        ):
            return ""  # "Go up to floor 2"
        path = self._refer(step.path)
        return "the corridor" if path in ("it", "them") and verb.endswith("down") else path

    def _limit(self, plan: Plan, *, measured: bool) -> str:
        if not plan.expands("limit") or not (plan.naming or plan.step.cue):
            return ""
        limit = self._whereabouts(plan)
        self._said_until = measured and not self._said_until
        return f"until you reach {limit}" if self._said_until else f"to {limit}"

    def _turn(self, plan: Plan) -> Clause:
        step, verb, direction = plan.step, plan.wording("verb"), plan.wording("direction")
        located = plan.expands("turning_location")
        theme = self._turning_location(plan) if located and plan.expands("marked_theme") else ""
        if step.phrase:
            words = step.phrase.format(self._landmark(plan) if "{}" in step.phrase else "")
        else:
            article = "a" if verb == "hang" else ""
            words = _join(verb, article, step.grade, direction.format(side=step.side))
        if step.path and plan.expands("turning_path"):
            onto = step.path.common_name.casefold().endswith(_WALKED_ON)
            words += f" {'onto' if onto else 'into'} {self._refer(step.path)}"
        if located and not theme:
            words += f" {self._turning_location(plan)}"
        return Clause(words, step.place, theme=theme, is_turn=bool(step.side))

    def _turning_location(self, plan: Plan) -> str:
        location = self._whereabouts(plan)
        awkward_after_at = location.split()[0] in ("a", "an", "some", "it", "them")
        return f"when you reach {location}" if awkward_after_at else f"at {location}"

    def _pass(self, plan: Plan) -> Clause:
        step = plan.step
        words = (step.phrase or plan.wording("verb") + " {}").format(self._landmark(plan))
        return Clause(_join(words, plan.wording("direction").format(side=step.side)), step.place)

    def _pass_while_moving(self, plan: Plan, movement: Plan) -> Clause:
        verb, rest = self._pass(plan).text.split(" ", 1)
        during = "on the way" if movement.expands("limit") and not plan.step.side else ""
        clause = self.clauses[-1]
        return clause._replace(text=f"{clause.text}, {_join(_PARTICIPLES[verb], rest, during)}")

    def _locate(self, plan: Plan) -> Clause:
        step, verb = plan.step, plan.wording("verb")
        namings = (
            ["familiar_name"]
            if plan.naming == "familiar_name"
            else ["common_name", "familiar_name"]
        )
        name = self._refer(step.landmark, plan, *namings) if step.landmark else ""
        subject = {"them": "they", "": "your destination"}.get(name, name)
        position = step.phrase or plan.wording("direction").format(side=step.side)
        if step.form == "here":
            words = step.phrase.format(subject)
        elif step.landmark and plan.naming == "description":
            words = f"{subject} will be {step.landmark.description} {position}"
        elif verb in ("see", "get to"):
            words = f"you will {verb} {name} {position}"
        else:
            words = f"{subject} will {verb.removesuffix(' at')} {position}"
        return Clause(words, step.place, is_imperative=False)

    def _whereabouts(self, plan: Plan) -> str:
        """Says "the end of the corridor" in full once, and not right after naming a corridor."""
        understood = self._said_end or isinstance(self._topic, str)
        cue = plan.step.cue
        words = self._landmark(plan) if plan.naming or cue is None else self._refer(cue)
        self._said_end |= END.common_name in words
        return words.replace(END.common_name, "the end") if understood else words

    def _landmark(self, plan: Plan) -> str:
        assert plan.step.landmark is not None
        return self._refer(plan.step.landmark, plan, plan.naming)

    def _refer(self, landmark: Landmark, plan: Plan | None = None, *namings: str) -> str:
        """A pronoun, if this is the thing named last; else its first name of the given kinds."""
        just_named = landmark.referent is not None and landmark.referent == self._topic
        self._topic = landmark.referent
        self._named |= {landmark.referent} - {None}
        if just_named:
            return "them" if landmark.plural else "it"
        name = next(filter(None, (getattr(landmark, n) for n in namings or ["common_name"])), "")
        if plan and plan.expands("not_identifiable"):
            return english.indefinite(name, plural=landmark.plural)
        return name
