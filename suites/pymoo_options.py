"""The constructor arguments of pymoo's named problems. pymoo does not limit them, and ignores unknown ones."""

import re

from .options import (
    BOOLEAN,
    NUMBER,
    NUMBER_LIST,
    STRING,
    OptionType,
    make_choice_type,
    make_integer_type,
    make_union_type,
)
from .spec import MAX_CONSTRAINTS, MAX_DIM, MAX_OBJECTIVES

_SIZE, _PERIOD = make_integer_type(1, MAX_DIM), make_integer_type(1, 1_000_000)
_BOUND = make_union_type(NUMBER, NUMBER_LIST)
_DIFFICULTY = make_union_type(make_integer_type(1, 16), NUMBER_LIST)

# Arguments of pymoo's base class. Each becomes an attribute, which shows whether the problem used it.
BASE_OPTION_TYPES = {
    "n_var": _SIZE,
    "n_obj": make_integer_type(1, MAX_OBJECTIVES),
    "n_ieq_constr": make_integer_type(0, MAX_CONSTRAINTS),
    "xl": _BOUND,
    "xu": _BOUND,
}
# By a regular expression for the problem's name.
_FAMILY_OPTION_TYPES = {
    "ackley": dict.fromkeys(("a", "b", "c"), NUMBER),
    "rastrigin": {"A": NUMBER},
    "knp": {"n_items": _SIZE, "W": NUMBER_LIST, "P": NUMBER_LIST, "C": NUMBER},
    r"ctp\d": {"option": make_choice_type("linear", "multimodal")},
    "dascmop[1-6]": {"difficulty": _DIFFICULTY},
    "dascmop[7-9]": {"difficulty_factors": _DIFFICULTY},
    r"df\d+": {"nt": _PERIOD, "taut": _PERIOD, "tau": make_integer_type(0, 1_000_000), "time": NUMBER},
    "(convex_|c3)?dtlz4": {"alpha": NUMBER, "d": NUMBER},
    "sdtlz1": {"scale_factor": NUMBER},
    "c1dtlz3|c2dtlz2": {"r": NUMBER},
    r"wfg\d": {"k": _SIZE, "l": _SIZE},
    # It has 30 + n * (m - 1) variables.
    "zdt5": {"m": make_integer_type(1, 100), "n": make_integer_type(1, 100), "normalize": BOOLEAN},
    r"zcat\d+": {
        "level": make_integer_type(1, 6),
        **dict.fromkeys(("complicated_pareto_set", "bias", "imbalance"), BOOLEAN),
    },
    "modact": {"function": STRING},
    "bbob-.*": {"pf_from_file": BOOLEAN},
}


def get_option_types(problem_name: str) -> dict[str, OptionType]:
    for pattern, option_types in _FAMILY_OPTION_TYPES.items():
        if re.fullmatch(pattern, problem_name):
            return option_types | BASE_OPTION_TYPES
    return BASE_OPTION_TYPES
