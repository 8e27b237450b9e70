"""HSMQ in plain Python: the textbook recursion over lists, on the same declared tasks.

It is also the reference that the tests compare `rlnlg.rl.hsmq` with, so it shares no code with it.
"""

import random
from collections.abc import Iterator

from rlnlg.rl.hierarchy import NOISE, NOISE_BITS, Agent, Task


class Learner:
    def __init__(self, task: Task, settings, seed: int = 0) -> None:
        self.task, self.settings, self.random = task, settings, random.Random(seed)
        # Rows are made as they are met: a row of values and a row of update counts.
        self.rows: dict[str, dict[int, tuple[list[float], list[int]]]] = {
            a.name: {} for a in task.agents
        }
        self.agent_updates = dict.fromkeys(self.rows, 0)
        self.record: list[tuple] | None = None  # set a list to get the entries of a script
        self.total = 0.0

    def episodes(self, count: int) -> Iterator[float]:
        """Learns from each episode, and yields its total reward."""
        rounds = self.task.rounds
        for _ in range(count):
            self.total = 0.0
            state = dict(self.task.start(self._noise()))
            if rounds is None:
                self._call(self.task.root, state)
            while rounds and rounds.allowed(state):
                state[NOISE] = self._noise()
                state.update(rounds.effect(state))
                self._call(self.task.root, state)
            yield self.total

    def _call(self, agent: Agent, state: dict) -> tuple[float, int, bool]:
        """The call's discounted reward, its primitive steps, and whether it explored."""
        settings, discount = self.settings, self.settings.discount
        gain, elapsed, explored = 0.0, 0, False
        view = self._view(agent, state)
        for _ in range(agent.max_steps):
            if view is None:
                break
            values, counts, offered = view
            choice, explores = self._choose(values, counts, offered)
            action = agent.actions[choice]
            state[NOISE] = self._noise(choice, explores)
            reward, steps, child_explored = action.reward(state), 1, False
            self.total += reward
            state.update(action.effect(state))
            if action.calls:
                child_gain, steps, child_explored = self._call(action.calls, state)
                reward, steps = reward + child_gain, steps or 1
            view = self._view(agent, state)
            if not (child_explored and settings.wait_for_children):
                counts[choice] += 1
                self.agent_updates[agent.name] += 1
                best = (
                    max(view[0][i] if view[1][i] else settings.optimism for i in view[2])
                    if view
                    else 0
                )
                age = self.agent_updates[agent.name] if settings.count_per_agent else counts[choice]
                error = reward + discount**steps * best - values[choice]
                values[choice] += max(1 / age, settings.step_floor) * error
            gain += discount**elapsed * reward
            elapsed += steps
            explored = explored or explores or child_explored
        return gain, elapsed, explored

    def _view(self, agent: Agent, state: dict) -> tuple[list[float], list[int], list[int]] | None:
        if agent.done(state):
            return None
        row = 0
        for _, size, read in agent.features:
            row = row * size + read(state)
        table = self.rows[agent.name]
        if row not in table:
            table[row] = [0.0] * len(agent.actions), [0] * len(agent.actions)
        return *table[row], [i for i, action in enumerate(agent.actions) if action.allowed(state)]

    def _choose(self, values, counts, offered) -> tuple[int, bool]:
        if untried := [i for i in offered if not counts[i]]:
            return self.random.choice(untried), True
        if self.random.random() < self.settings.epsilon:
            return self.random.choice(offered), True
        best = max([values[i] for i in offered])
        tied = [i for i in offered if values[i] == best]
        return (tied[0] if len(tied) == 1 else self.random.choice(tied)), False

    def _noise(self, choice: int = 0, explores: bool = False) -> int:
        noise = self.random.getrandbits(NOISE_BITS)
        if self.record is not None:
            self.record.append((choice, explores, noise))
        return noise
