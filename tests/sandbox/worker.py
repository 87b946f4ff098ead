"""A scripted host, and a stub worker process that serves jobs given as JSON lines.

The process can belong to another user, hold secrets, be killed, and import a weakened copy of the package.
"""

import json
import sys
import textwrap
import time
from types import SimpleNamespace

import sandbox

TEMPLATE = """\
import ctypes, os, sys, threading, time
import numpy as np
{top}
class Algorithm:
    def __init__(self, budget, dim{signature}):
        self.arguments = locals()
    def __call__(self, func):
        globals().update(self.arguments)
{body}
"""


class Host:
    def __init__(self, call, delay_s):
        self.call, self.delay_s = call, delay_s
        self.points, self.round_trip_count, self.model_requests, self.notes = [], 0, [], []

    def evaluate(self, points, raw):
        self.round_trip_count += 1
        self.points += points[: max(1, self.call.budget + 1 - len(self.points))].tolist()
        if len(self.points) > self.call.budget:
            raise sandbox.EndRun
        if self.delay_s:
            time.sleep(self.delay_s)
        return [
            [x.sum() + index for index in range(self.call.objectives + (self.call.constraints if raw else 0))]
            for x in points
        ]

    def call_model(self, messages, schema):
        self.model_requests.append((messages, schema))
        time.sleep(self.delay_s)
        return messages[-1]["content"].upper()

    def record_notes(self, values):
        self.notes.append(values)


def make_job(body="pass", *, top="", signature="", source=None, imports=(), program=None, **options):
    source = source or TEMPLATE.format(
        top=textwrap.dedent(top), signature=signature, body=textwrap.indent(textwrap.dedent(body), " " * 8)
    )
    program = program or sandbox.Program({"mine": source}, "mine", "Algorithm", "mine.py", tuple(imports))
    limits = sandbox.Limits(
        options.pop("timeout_s", 60),
        options.pop("memory_mb", 4096) << 20,
        options.pop("disk_mb", 256) << 20,
        options.pop("stall_s", None),
    )
    call_defaults = {
        "budget": 20,
        "lower": (-1.0, -2.0, -3.0),
        "upper": (1.0, 2.0, 3.0),
        "objectives": 2,
        "constraints": 0,
        "kinds": (),
    }
    call = sandbox.Optimise(**{name: options.pop(name, default) for name, default in call_defaults.items()})
    return sandbox.Job(program, limits=limits, **{"call": call, "seed": 7} | options)


def run_algorithm(backend, body="pass", *, delay_s=0, **options):
    job = make_job(body, **options)
    host = Host(job.call, delay_s)
    outcome = backend.run_job(job, host)
    return SimpleNamespace(
        **vars(outcome),
        points=host.points,
        round_trip_count=host.round_trip_count,
        model_requests=host.model_requests,
        notes=host.notes,
    )


def use_container(image, overrides):
    """Start containers from `image` with the Docker options `overrides`, which disable some of their restrictions."""
    import sandbox.docker.container
    import sandbox.docker.image

    restrictions = sandbox.docker.container.build_restrictions
    sandbox.docker.container.build_restrictions = lambda limits: restrictions(limits) | overrides
    sandbox.docker.image.ensure_image = lambda *arguments: image


if __name__ == "__main__":
    name, container = json.loads(sys.argv[1])
    if container:
        use_container(*container)
    backend = sandbox.open_backend(name)
    for line in sys.stdin:
        try:
            reply = vars(run_algorithm(backend, **json.loads(line)))
        except sandbox.SandboxFault as error:
            reply = {"status": "fault", "error": str(error), "output": ""}
        print(json.dumps(reply), flush=True)
    backend.close()
