"""Serialisation of a job for the runtime. Compilation executes none of the program, and is cached for all its runs."""

from __future__ import annotations

import json
import marshal
import warnings
from functools import lru_cache
from typing import Any

from .job import Job, Optimise, Program
from .params import normalise_params


def get_filenames(program: Program) -> dict[str, str]:
    """Return the path by which tracebacks name each module of `program`."""
    packages = {name.rpartition(".")[0] for name in program.modules}
    paths = {name: name.replace(".", "/") + ("/__init__.py" if name in packages else ".py") for name in program.modules}
    return paths | {program.entry: program.filename}


def is_user_file(filename: str, entry_filename: str) -> bool:
    """Return True for the entry file and the files of its package, and False for shared code that it imports."""
    return filename.partition("/")[0] == entry_filename.partition("/")[0]


def compile_modules(program: Program) -> dict[str, tuple[str, str, bytes, bool]]:
    """Return, for each module of `program`, its filename, source, marshalled code and whether it is a package."""
    packages = {name.rpartition(".")[0] for name in program.modules}
    return {
        name: (filename, program.modules[name], _compile_source(program.modules[name], filename), name in packages)
        for name, filename in get_filenames(program).items()
    }


def pack_job(job: Job) -> bytes:
    """Return `job` as marshalled bytes. Marshal data is only sent into the sandbox, and never read from it."""
    program = job.program
    return marshal.dumps(
        {
            "modules": compile_modules(program),
            "entry": program.entry,
            "target": program.target,
            "optimise": _convert_to_builtins(vars(job.call)) if isinstance(job.call, Optimise) else None,
            "seed": int(job.seed),
            "params": normalise_params(job.params),
            "offers_model": job.offers_model,
            "debug": job.debug and {"profile": job.debug.profile},
            "imports_numba": "numba" in {name.partition(".")[0] for name in program.imports},
        }
    )


def _convert_to_builtins(value: Any) -> Any:
    """Return `value` in built-in types, because marshal would encode a NumPy number as its bytes."""
    return json.loads(json.dumps(value, default=lambda number: number.tolist()))


@lru_cache(maxsize=256)
def _compile_source(source: str, filename: str) -> bytes:
    with warnings.catch_warnings(action="ignore"):
        return marshal.dumps(compile(source, filename, "exec", dont_inherit=True, optimize=0))
