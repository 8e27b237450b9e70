"""Each system's reward in the simulation, and how its directions fare on real maps."""

import itertools
import random
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from rlnlg.errors import UserError
from rlnlg.methods.wayfinding import picture, rewards, situations, use
from rlnlg.methods.wayfinding.baselines import SYSTEMS
from rlnlg.methods.wayfinding.building import Place
from rlnlg.methods.wayfinding.data import Site
from rlnlg.methods.wayfinding.follower import Floorplan, LostError, follow
from rlnlg.methods.wayfinding.search import is_reachable
from rlnlg.methods.wayfinding.situations import USERS
from rlnlg.methods.wayfinding.writer import Directions, Writer
from rlnlg.metrics.alignment import alignment_score
from rlnlg.rl.hierarchy import greedy, play, play_episode
from rlnlg.training.run import Record, Run
from rlnlg.training.stage import Evaluation

_SAMPLES, _PICTURES = 6, 2


class Trip(NamedTuple):
    site: Site
    start: Place
    goal: Place
    heading: float | None

    def directions(self, writer: Writer, user: str) -> Directions:
        building = self.site.building
        return writer.directions(building, self.start, self.goal, user=user, heading=self.heading)


def evaluate(run: Run, sites: list[Site]) -> Evaluation:
    settings, seed = run.config.evaluation, run.config.seed
    trips = [trip for site in sites for trip in sample_trips(site, settings.routes, seed)]
    if not trips:
        raise UserError("No place on these maps can be reached from another.")
    described = described_trips(sites)
    results = {}
    samples: list[Record] = []
    for system in SYSTEMS:
        writer = use.load(run, system)
        results[system] = {
            "reward": mean_reward(writer, settings.episodes, seed),
            "alignment": fmean(mean_alignment(writer, described or trips, user) for user in USERS),
            "fitting_strategies": fitting_strategies(writer),
            **walk(writer, trips),
        }
        samples += _samples(writer, system, trips)
    if described:
        results["human"] = {"alignment": human_alignment(sites)}
    return Evaluation(results, samples)


def mean_reward(writer: Writer, episodes: int, seed: int) -> float:
    """Of a route in the simulation, with no exploration."""
    rng = random.Random(seed)
    policy = greedy(writer.values, rng)
    # Every system meets the same routes, however many random numbers its own choices use up.
    plays = (
        play_episode(writer.task, policy, random.Random(f"{seed} {n}")) for n in range(episodes)
    )
    return fmean(sum(decision.reward for decision in decisions) for decisions in plays)


def fitting_strategies(writer: Writer) -> float:
    """In how many of the six cells of user and route length the strategy fits, on average."""
    rng, draws, fitting = random.Random(0), 20, 0
    policy = greedy(writer.values, rng)
    for user, length, _ in itertools.product(range(2), range(3), range(draws)):
        state = situations.begin_text(user, rng.randrange(2), length)
        state |= situations.begin_instruction(situations.draw_instruction(rng.getrandbits(31)))
        taken = {decision.action for decision in play(writer.task.root, state, policy, rng)}
        (strategy,) = (name for name in rewards.STRATEGIES if f"expand_{name}" in taken)
        fitting += rewards.strategy_prior(strategy, state) > rewards.UNFITTING_STRATEGY
    return fitting / draws


def walk(writer: Writer, trips: Iterable[Trip]) -> dict[str, float]:
    """How often the follower arrives, and how many fewer words familiar users get; in per cent."""
    arrivals, words = [], dict.fromkeys(USERS, 0)
    for _, group in itertools.groupby(trips, lambda trip: trip.site.name):
        on_site = list(group)
        plan = Floorplan(on_site[0].site.building.node_link())
        for trip, user in itertools.product(on_site, USERS):
            text = trip.directions(writer, user).text
            arrivals.append(arrives(text, plan, trip))
            words[user] += len(text.split())
    return {
        "arrival": 100 * fmean(arrivals),
        "shorter_for_familiar": 100 * (1 - words["familiar"] / words["unfamiliar"]),
    }


def arrives(text: str, plan: Floorplan, trip: Trip) -> bool:
    try:
        return follow(text, plan, trip.start.id, trip.heading) == trip.goal.id
    except LostError:
        return False


def mean_alignment(writer: Writer, trips: Iterable[Trip], user: str) -> float:
    return fmean(alignment_score(trip.directions(writer, user).text) for trip in trips)


def human_alignment(sites: Iterable[Site]) -> float:
    return fmean(alignment_score(d.text) for site in sites for d in site.descriptions)


def described_trips(sites: Iterable[Site]) -> list[Trip]:
    return [Trip(site, d.start, d.goal, d.heading) for site in sites for d in site.descriptions]


def sample_trips(site: Site, most: int, seed: int) -> Iterator[Trip]:
    """Pairs of places with a route between them: all, if `most` is 0. Half have a known heading."""
    rng, places = random.Random(seed), site.building.places
    pairs = len(places) * (len(places) - 1)
    for index in rng.sample(range(pairs), min(most or pairs, pairs)):
        first, offset = divmod(index, len(places) - 1)
        start, goal = places[first], places[(first + offset + 1) % len(places)]
        if is_reachable(site.building, start, goal):
            yield Trip(site, start, goal, rng.choice((None, rng.randrange(360))))


def _samples(writer: Writer, system: str, trips: list[Trip]) -> Iterator[Record]:
    for n, trip in enumerate(trips[:: max(1, len(trips) // _SAMPLES)][:_SAMPLES]):
        user = USERS[n % 2]
        directions = trip.directions(writer, user)
        title = f"{trip.site.name}: {trip.start} to {trip.goal}, {user} user"
        yield {"kind": "output", "system": system, "source": title, "output": directions.text}
        if system == "hierarchical" and n < _PICTURES:
            steps = [clause.sentence for clause in directions.clauses]
            svg = picture.as_svg(trip.site.building, directions)
            yield {"kind": "route", "system": system, "title": title, "svg": svg, "steps": steps}
