"""Synthetic results of any size with a realistic structure, for timing and inspecting reports."""

from __future__ import annotations

from dataclasses import replace

import moocore
import numpy as np
import pandas as pd

from reports import Results, merge_results

NAMES = ["moead-ei", "qparego-fast", "ImprovedScalarizedEI", "samo-cobra", "nsga3", "rf-lcb-pbi", "rf-parego", "nsga2"]
BASELINES = {"qparego-fast", "samo-cobra", "nsga3", "nsga2", "random"}
CRITERIA = ("exploitation", "informativeness", "diversity", "representativeness")


def generate_results(
    algorithms: int, problems: int, repeats: int, *, single: bool = False, budget: int = 400
) -> Results:
    rng = np.random.default_rng(0)
    names = [*NAMES, *(f"AdaptiveSurrogateSearch_v{n}" for n in range(algorithms))][:algorithms]
    names[-1] = "random"
    runs, curves, fronts, true_fronts, notes = [], [], [], [], []
    seconds = 10 ** (np.linspace(2, -1.5, algorithms) + rng.normal(0, 0.6, algorithms))
    for number in range(problems):
        problem, objective_count = f"problem{number + 1}", 1 if single else 3 if number % 3 == 2 else 2
        scale, optimum = 10 ** rng.uniform(0, 3), rng.uniform(-500, 500)
        if not single and number % 5 != 4:
            true_fronts.append(_tabulate_points(_sample_sphere(rng, 500, objective_count)).assign(problem=problem))
        for index, name in enumerate(names):
            quality = np.clip(0.95 - 0.5 * index / algorithms + rng.normal(0, 0.07), 0.05, 1)
            for repeat in range(1, repeats + 1):
                run = {"algorithm": name, "problem": problem, "repeat": repeat}
                steps = np.unique([1, *rng.integers(1, budget + 1, 20 if single else 150)])
                progress = np.sort(1 - np.exp(-steps * 6 * quality / budget * rng.lognormal(0, 0.2, len(steps))))
                progress *= quality * rng.uniform(0.93, 1)
                values = optimum + repeat + scale * 1e-4**progress if single else scale * progress
                curves.append(pd.DataFrame({**run, "evaluation": steps, "value": values}))
                score = {"best": values[-1], "regret": values[-1] - optimum - repeat} if single else {"hv": values[-1]}
                if single and index == 0 and number < 3:
                    notes += _generate_notes(rng, run)
                    score |= {"model_wait_s": rng.uniform(40, 60), "tokens": 52_000}
                if not single:
                    points = _sample_sphere(rng, 80, objective_count) * (2 - quality + rng.exponential(0.05, (80, 1)))
                    fronts.append(_tabulate_points(moocore.filter_dominated(points)).assign(**run))
                role = "baseline" if name in BASELINES else "candidate"
                settings = {
                    "budget": budget,
                    "dim": 5,
                    "objectives": objective_count,
                    "reference": " ".join(["2.0"] * objective_count) if objective_count > 1 else "",
                }
                time = {"wall_s": seconds[index] * rng.lognormal(0, 0.2), "machine": "made up", "sandbox": "native"}
                runs.append({**run, "status": "ok", "flags": "", "role": role, **score, **settings, **time})
    frames = [
        pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        for parts in (curves, fronts, true_fronts, notes)
    ]
    return Results(pd.DataFrame(runs), *frames, provenance=[{"command": "synthetic_results", "seed": 0}])


def generate_sweep(
    algorithms: int, problems: int, repeats: int, budgets: tuple[int, ...], single: bool = False
) -> Results:
    parts = [generate_results(algorithms, problems, repeats, single=single, budget=budget) for budget in budgets]
    return merge_results(
        [replace(part, runs=part.runs.assign(dim=5 * (1 + part.runs["problem"].factorize()[0] % 2))) for part in parts]
    )


def generate_beam_results(repeats: int = 5) -> Results:
    """Return a race on a constrained user problem with a maximised objective.

    One algorithm is flagged, one crashes, one is dropped, and one has a run with no feasible point.
    """
    rng = np.random.default_rng(0)
    base_results = generate_results(6, 1, repeats, budget=60)
    runs = base_results.runs.assign(
        seed=base_results.runs["repeat"] + 70,
        evaluations=60,
        constraints=1,
        feasible=rng.integers(5, 50, len(base_results.runs)),
        first_feasible=rng.integers(1, 9, len(base_results.runs)),
        failed_evaluations=0,
        automatic_reference=True,
        reference="2.0 -2.0",
        objective_names='["cost", "stiffness"]',
        objective_signs="1 -1",
    )
    flagged_mask, _, crashed_mask, _, dropped_mask, infeasible_mask = (
        runs["algorithm"] == name for name in runs["algorithm"].unique()
    )
    first_repeat_mask = runs["repeat"] == 1
    runs.loc[flagged_mask, "flags"] = "memorised"
    debug = "harness debug mine.py --problem problem1 --repeat 1"
    runs.loc[crashed_mask & first_repeat_mask, ["status", "hv", "error", "debug"]] = [
        "error",
        0.0,
        "ValueError: not positive definite",
        debug,
    ]
    runs.loc[dropped_mask, "dropped_after"] = repeats
    runs.loc[infeasible_mask & first_repeat_mask, ["hv", "feasible", "first_feasible", "failed_evaluations"]] = [
        0.0,
        0,
        np.nan,
        2,
    ]
    scored = runs.loc[runs["hv"] > 0, ["algorithm", "problem", "repeat"]]
    fronts = base_results.fronts.merge(scored)
    best = fronts[moocore.is_nondominated(fronts[["f1", "f2"]].to_numpy())].reset_index(drop=True)
    designs = best[["algorithm", "repeat"]].assign(
        evaluation=rng.integers(1, 61, len(best)),
        height=rng.uniform(0.1, 5, len(best)),
        plies=rng.integers(1, 40, len(best)),
        material=rng.choice(["steel", "alloy"], len(best)),
        cost=best["f1"],
        stiffness=-best["f2"],
        stress=-rng.random(len(best)),
    )
    designs.attrs["objectives"] = ["cost", "stiffness"]
    run = {"algorithm": "random", "problem": "problem1", "repeat": 1}
    failures = {
        "evaluation": [4, 9],
        "reason": ["No mesh at 0.13", "No mesh at 0.2"],
        "point": ["height=0.13", "height=0.2"],
    }
    check = {"algorithm": NAMES[0], "rival": NAMES[1], "public_lead": 0.31, "secret_lead": -0.04, "runs": 6}
    return Results(
        runs,
        curves=base_results.curves.merge(scored),
        fronts=fronts,
        provenance=base_results.provenance,
        designs={"problem1": designs},
        evaluation_failures=pd.DataFrame(run | failures),
        secret=pd.DataFrame([check | {"memorised": True}]),
        sources={"mine.py": "class Mine: ...\n"},
    )


def generate_task_results(repeats: int = 6) -> Results:
    """Return task results in which the heuristics differ much less than the instances."""
    rng = np.random.default_rng(0)
    sizes = rng.normal(2000, 40, repeats).round()
    rows = [
        {
            "algorithm": name,
            "problem": "packing",
            "repeat": repeat,
            "best": size + extra + rng.integers(3),
            "role": role,
        }
        for name, role, extra in (("mine", "candidate", 0), ("best-fit", "baseline", 9), ("first-fit", "baseline", 15))
        for repeat, size in enumerate(sizes)
    ]
    published = pd.DataFrame([{"problem": "packing", "name": "A paper", "value": 1950.0}])
    return Results(pd.DataFrame(rows).assign(paired=True, flags=""), published=published)


def _sample_sphere(rng: np.random.Generator, size: int, objectives: int) -> np.ndarray:
    points = np.abs(rng.normal(size=(size, objectives)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _tabulate_points(points: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(points, columns=[f"f{n + 1}" for n in range(points.shape[1])])


def _generate_notes(rng: np.random.Generator, run: dict) -> list[pd.DataFrame]:
    steps = np.arange(6, 31)
    weights = np.array([rng.dirichlet([step, 30 - step / 2, 35 - step, 6]) for step in steps])
    series = {f"weight_{name}": weights[:, n] for n, name in enumerate(CRITERIA)}
    series |= {name: weights[:, n] + rng.uniform(0, 0.4, len(steps)) for n, name in enumerate(CRITERIA)}
    series["retries"] = rng.poisson(0.1, len(steps))
    return [pd.DataFrame({**run, "evaluation": steps, "name": name, "value": value}) for name, value in series.items()]


def generate_search(label: str, parents: int, offspring: int, candidates: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    rows: list[dict] = []
    for number in range(candidates):
        generation = 0 if number < parents else (number - parents) // offspring + 1
        pool = sorted((row for row in rows if row["generation"] < generation), key=lambda row: -row["fitness"])[
            :parents
        ]
        selected_parents = list(rng.permutation(pool)[: 1 + (rng.random() < 0.6)])
        fitness = np.mean([row["fitness"] for row in selected_parents] or [0.4]) + rng.normal(-0.02, 0.04) / (
            1 + generation / 20
        )
        failed = number > 0 and rng.random() < 0.2
        rows.append(
            {
                "search": label,
                "strategy": f"{parents}+{offspring}",
                "candidate": number,
                "name": f"{rng.choice(['Adaptive', 'Batch', 'Trust'])}{rng.choice(['ParEGO', 'ForestLCB', 'HVI'])}",
                "generation": generation,
                "operator": ["initial", "mutation", "crossover"][len(selected_parents)],
                "parents": " ".join(str(row["candidate"]) for row in selected_parents),
                "status": "error" if failed else "ok",
                "flags": "",
                "fitness": 0.0 if failed else fitness,
                "fitness_sd": 0.01,
                "wall_s": rng.lognormal(1, 1.2),
                "tokens": 4000,
                "description": "A made-up candidate.",
            }
        )
    return pd.DataFrame(rows)
