"""Metadata of the built-in algorithms. Importing this module imports no algorithm."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Builtin:
    name: str
    module: str
    class_name: str
    summary: str
    extra: str | None = None  # the pip extra that it needs
    slow: bool = False  # may take hours
    needs_model: bool = False  # calls a language model
    single_objective_only: bool = False
    function_name: str = ""  # a heuristic's function, which is also its `class_name`; empty for an optimiser
    max_default_budget: float = float("inf")  # the maximum budget at which it is fast enough to be a default baseline
    typical_s: float = 2.0  # roughly, for 400 evaluations; only the progress bar uses it
    version: int = 1  # increment when any point changes, also through a shared helper, to invalidate stored runs


def _define_heuristic(name: str, function: str, summary: str, version: int = 1) -> Builtin:
    module = f"baselines.{name.replace('-', '_')}"
    return Builtin(name, module, function, summary, function_name=function, typical_s=0.3, version=version)


BUILTINS: dict[str, Builtin] = {
    builtin.name: builtin
    for builtin in (
        Builtin("random", "baselines.random_search", "RandomSearch", "Uniform sampling", typical_s=0.02),
        Builtin(
            "nsga2", "baselines.nsga", "Nsga2", "pymoo's NSGA-II, with a population to suit the budget", typical_s=0.1
        ),
        Builtin("nsga3", "baselines.nsga", "Nsga3", "pymoo's NSGA-III on Das-Dennis directions", typical_s=0.1),
        Builtin("sms-emoa", "baselines.sms_emoa", "SmsEmoa", "pymoo's SMS-EMOA", typical_s=0.1),
        Builtin("moead", "baselines.moead", "Moead", "pymoo's MOEA/D", typical_s=0.3),
        Builtin(
            "samo-cobra",
            "baselines.samo_cobra",
            "SamoCobra",
            "IOC-SAMO-COBRA: self-selecting RBF models",
            typical_s=0.4,
            max_default_budget=1000,
        ),
        Builtin(
            "qparego", "baselines.qparego", "Qparego", "BoFire's qParEGO", extra="torch", slow=True, typical_s=1500
        ),
        Builtin(
            "qparego-fast",
            "baselines.qparego_fast",
            "QparegoFast",
            "qParEGO on our own Gaussian process",
            typical_s=0.5,
            max_default_budget=1000,
        ),
        Builtin(
            "qlognehvi",
            "baselines.qlognehvi",
            "QLogNehvi",
            "BoTorch's qLogNEHVI",
            extra="torch",
            slow=True,
            typical_s=5000,
        ),
        Builtin("moead-ei", "baselines.moead_ei", "MoeadEi", "MOEAD-EI Hybrid, from LLaMEA-MOBO"),
        Builtin(
            "scalarized-ei",
            "baselines.scalarized_ei",
            "ScalarizedEi",
            "Improved-Scalarized-EI, from LLaMEA-MOBO",
            typical_s=7,
        ),
        Builtin("rf-lcb-pbi", "baselines.rf_lcb_pbi", "RfLcbPbi", "RF-LCB-PBI, from LLaMEA-MOBO", typical_s=9),
        Builtin("rf-parego", "baselines.rf_parego", "RfParego", "RF-ParEGO-Batch, from LLaMEA-MOBO", typical_s=0.8),
        Builtin("gp-hvi", "baselines.gp_hvi", "GpHvi", "Gaussian processes and greedy hypervolume gain"),
        Builtin(
            "gp-ei",
            "baselines.gp_ei",
            "GpEi",
            "Expected improvement",
            single_objective_only=True,
            max_default_budget=1000,
        ),
        Builtin(
            "gp-ucb",
            "baselines.gp_ucb",
            "GpUcb",
            "Confidence bound",
            single_objective_only=True,
            max_default_budget=1000,
        ),
        Builtin(
            "gp-hybrid",
            "baselines.gp_hybrid",
            "GpHybrid",
            "Global Gaussian-process steps, and a trust region that learns the curvature",
            single_objective_only=True,
            max_default_budget=1000,
            typical_s=0.4,
        ),
        Builtin(
            "cma-es",
            "baselines.cma_es",
            "CmaEs",
            "pycma's CMA-ES, with restarts",
            single_objective_only=True,
            typical_s=0.05,
        ),
        Builtin(
            "lq-cma-es",
            "baselines.lq_cma_es",
            "LqCmaEs",
            "pycma's CMA-ES with a quadratic model",
            single_objective_only=True,
            max_default_budget=1000,
            typical_s=0.5,
        ),
        Builtin(
            "de",
            "baselines.de",
            "DifferentialEvolution",
            "SciPy's differential evolution",
            single_objective_only=True,
            typical_s=0.03,
        ),
        Builtin(
            "cobyqa",
            "baselines.cobyqa",
            "Cobyqa",
            "SciPy's COBYQA, with restarts",
            single_objective_only=True,
            max_default_budget=1000,
            typical_s=0.7,
        ),
        Builtin("tpe", "baselines.tpe", "Tpe", "Optuna's tree-structured Parzen estimator", extra="optuna"),
        Builtin(
            "optuna-gp",
            "baselines.optuna_gp",
            "OptunaGp",
            "Optuna's Gaussian process",
            extra="optuna",
            slow=True,
            typical_s=100,
        ),
        Builtin(
            "llm-multi-agent",
            "baselines.llm_multi_agent",
            "LlmMultiAgent",
            "One language-model agent weighs the search criteria; another proposes points",
            needs_model=True,
            single_objective_only=True,
        ),
        Builtin(
            "llm-single-agent",
            "baselines.llm_single_agent",
            "LlmSingleAgent",
            "One language-model agent both chooses a strategy and proposes points",
            needs_model=True,
            single_objective_only=True,
        ),
        _define_heuristic("first-fit", "priority", "Bin packing: the first bin with room"),
        _define_heuristic("best-fit", "priority", "Bin packing: the bin left fullest"),
        _define_heuristic("nearest-neighbour", "select_next_node", "Tours: the closest unvisited city"),
        _define_heuristic("grid-packing", "run_packing", "Circle packing: a square grid"),
        _define_heuristic("slsqp-packing", "run_packing", "Circle packing: SciPy's SLSQP from five starts"),
    )
}

MULTI_OBJECTIVE_BASELINES = ("random", "nsga2", "nsga3", "samo-cobra", "qparego-fast")
PAPER_BASELINES = ("random", "nsga2", "nsga3", "samo-cobra", "qparego")
SINGLE_OBJECTIVE_BASELINES = ("random", "de", "cma-es", "lq-cma-es", "cobyqa", "gp-hybrid")


def get_default_baselines(objectives: int, budget: int, function_names: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Return the default baseline names for `objectives` and `budget`, or for a task's `function_names`."""
    if function_names:
        return tuple(builtin.name for builtin in BUILTINS.values() if builtin.function_name in function_names)
    names = SINGLE_OBJECTIVE_BASELINES if objectives == 1 else MULTI_OBJECTIVE_BASELINES
    return tuple(name for name in names if budget <= BUILTINS[name].max_default_budget)


def get_paper_params(name: str, objectives: int) -> dict[str, int]:
    """Return the LLaMEA-MOBO paper's population or batch size for the baseline `name` with `objectives` objectives."""
    return {
        "nsga2": {"population": 5},
        "nsga3": {"population": 6 if objectives == 3 else 5},
        "samo-cobra": {"batch": 5},
    }.get(name, {})
