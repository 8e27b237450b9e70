"""Runs a learnt policy over the steps of a real route. Imports no JAX."""

import random
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import situations
from rlnlg.methods.wayfinding.aggregation import Clause
from rlnlg.methods.wayfinding.building import Building, Place, Way
from rlnlg.methods.wayfinding.lexicon import FORMS
from rlnlg.methods.wayfinding.planner import plan
from rlnlg.methods.wayfinding.realiser import Plan, realise
from rlnlg.methods.wayfinding.search import find_route
from rlnlg.methods.wayfinding.situations import (
    ABSENT,
    ESSENTIAL,
    INSTRUCTION_COUNTS,
    NEEDS,
    OPTIONAL,
    USERS,
    Instruction,
)
from rlnlg.methods.wayfinding.steps import SHORTEST_MEASURED, Landmark, Step
from rlnlg.rl.hierarchy import Policy, Task, greedy, play
from rlnlg.training.settings import require_choice


class Directions(NamedTuple):
    text: str
    places: list[Place]  # from the start to the goal
    route: list[Way]
    clauses: list[Clause]
    plans: list[Plan]  # with those that the policy left out

    @property
    def path(self) -> list[str | int]:
        return [place.id for place in self.places]

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "text": self.text,
            "metres": round(sum(way.length for way in self.route), 1),
            "steps": [{"at": clause.place.id, "text": clause.sentence} for clause in self.clauses],
            "decisions": [
                {
                    "instruction": plan.kind,
                    "at": plan.step.place.id,
                    "agent": d.agent,
                    "action": d.action,
                }
                for plan in self.plans
                for d in plan.decisions
            ],
        }


@dataclass(frozen=True)
class Writer:
    """Gives directions with one system's Q-tables."""

    task: Task
    values: Mapping[str, Any]

    def directions(
        self,
        building: Building,
        start: Place | str | int,
        goal: Place | str | int,
        *,
        user: str = "unfamiliar",
        detail: str | None = None,
        heading: float | None = None,
        step_free: bool = False,
    ) -> Directions:
        """`detail` is low or high; unless given, it is high for a user new to the building."""
        require_choice("The user", user, USERS)
        detail = detail or ("high" if user == "unfamiliar" else "low")
        require_choice("The detail", detail, NEEDS)
        if heading is not None and not abs(heading) < float("inf"):
            raise UserError(f"The heading must be a number of degrees, not {heading}.")
        start, goal = (p if isinstance(p, Place) else building.find(p) for p in (start, goal))
        route = find_route(building, start, goal, step_free=step_free)
        # Only the baselines draw on chance. Seeding by the route keeps even them repeatable.
        rng = random.Random(f"{start.id} {goal.id} {user}")
        steps = plan(building, start, route, heading)
        plans = decide(self.task, greedy(self.values, rng), steps, user=user, detail=detail)
        text, clauses = realise(plans)
        return Directions(text, [start, *(way.end for way in route)], route, clauses, plans)


def decide(task: Task, policy: Policy, steps: list[Step], *, user: str, detail: str) -> list[Plan]:
    """Calls the root agent once for each step."""
    asides = ("here", "pass", "pass_side", "through")
    count = sum(not step.is_theme and step.form not in asides for step in steps)
    length = sum(count > counts[-1] for counts in INSTRUCTION_COUNTS[:-1])
    state = situations.begin_text(USERS.index(user), NEEDS.index(detail), length)
    plans: list[Plan] = []
    mentioned: set[Hashable] = set()
    for step in steps:
        step = _in_context(step, mentioned)
        state.update(situations.begin_instruction(_instruction(step)))
        plans.append(Plan(step, list(play(task.root, state, policy, random.Random(0)))))
        if step.landmark and plans[-1].naming:
            mentioned.add(step.landmark.referent)
    return plans


def _in_context(step: Step, mentioned: set[Hashable]) -> Step:
    """A landmark that the text has named is known, and a room to locate needs no second naming."""
    if not step.landmark or step.landmark.referent not in mentioned:
        return step
    landmark = replace(step.landmark, identifiable=True)
    if FORMS[step.form].kind != "locating" or not (landmark.common_name or landmark.familiar_name):
        return replace(step, landmark=landmark)
    return replace(step, landmark=landmark, relatum=OPTIONAL if landmark.description else ABSENT)


def _instruction(step: Step) -> Instruction:
    landmark = step.landmark or Landmark.called("")
    kind = FORMS[step.form].kind
    only_described = kind == "locating" and step.relatum == OPTIONAL
    measured = step.metres >= SHORTEST_MEASURED and not step.ends_by_distance
    return Instruction(
        form=list(FORMS).index(step.form),
        slot_in_focus=kind == "turning"
        and step.anchor == ESSENTIAL
        and bool(step.landmark or step.path),
        optional=step.optional,
        anchor=step.anchor,
        relatum=step.relatum,
        has_detail=step.path is not None if kind == "turning" else measured,
        identifiability=landmark.identifiable,
        has_common_name=bool(landmark.common_name) and not only_described,
        has_familiar_name=bool(landmark.familiar_name) and not only_described,
        has_description=bool(landmark.description),
    )
