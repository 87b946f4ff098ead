from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.config.strategy import Strategy
from harness.workflows.search.candidate import Candidate, GeneratedProgram, Score
from harness.workflows.search.population import Population, rank_candidates


def create_candidate(number, fitness, source="code"):
    score = Score("error", "", source=source) if fitness is None else Score("ok", "", fitness=fitness)
    return Candidate(number, 0, GeneratedProgram("initial"), score)


def test_failures_rank_below_every_valid_candidate():
    candidates = [
        create_candidate(0, None),
        create_candidate(1, 0.0),
        create_candidate(2, 0.5),
        create_candidate(3, 0.5),
        create_candidate(4, None),
    ]
    assert [candidate.number for candidate in rank_candidates([*candidates, create_candidate(5, None, source="")])] == [
        2,
        3,
        1,
        4,
        0,
        5,
    ]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(1, 5), st.integers(1, 7), st.booleans(), st.integers(0, 7), st.randoms(use_true_random=False))
def test_parents_selected_early_survive_the_complete_generation(parents, offspring, elitist, start_count, rng):
    strategy = Strategy(parents, offspring, elitist or offspring < parents)
    generations = strategy.split_generations(20, start_count)
    candidates = [
        create_candidate(number, rng.choice([None, 0.0, 0.1, 0.2, 0.3, 0.4])) for number in range(generations[-1].stop)
    ]
    population, parents_by_number = Population(strategy, generations, 0.6, seed=0), {}
    for candidate in candidates:
        for number in range(len(candidates)):
            parents_by_number[number] = parents_by_number.get(number) or population.get_parents(number)
        assert (
            parents_by_number[candidate.number] is not None and candidate.number in generations[population.generation]
        )
        population.add_candidate(candidate)
    survivors = []
    for numbers in generations:
        assert all(parent in survivors for number in numbers for parent in parents_by_number[number])
        survivors = rank_candidates((survivors if strategy.elitist else []) + candidates[numbers.start : numbers.stop])[
            :parents
        ]


def test_parents_are_drawn_uniformly_and_some_before_their_generation_ends():
    strategy = Strategy.from_string("(4 + 1000)")
    population = Population(strategy, strategy.split_generations(1004), 0.6, seed=0)
    for number in range(3):
        population.add_candidate(create_candidate(number, number / 10))
    assert population.get_parents(4) and population.get_parents(1003) is None
    population.add_candidate(create_candidate(3, 0.3))
    draws = Counter(tuple(parent.number for parent in population.get_parents(number)) for number in range(4, 1004))
    assert len(draws) == 4 + 6 and all(70 < count < 130 for count in draws.values())
