"""Robot pushing (Wang and Jegelka, 2017): a planar simulation of a hand that pushes a disc across a table."""

from __future__ import annotations

import math

import numpy as np
import pymunk

from ..tasks import OptimisationTask, Problem

_STEP_S = 0.01
_SPEED = 10.0
_COASTING_STEPS = 100


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    """Build the problem over the hand's x, y and angle and the push duration. `repeat` seeds the goal position."""
    goal = np.random.default_rng([2017, repeat]).uniform(-5, 5, 2)
    lower, upper = np.array([-5.0, -5, 0, 1]), np.array([5, 5, 2 * math.pi, 30])
    return Problem(lower, upper, lambda x: math.dist(simulate_push(*x.tolist()), goal))


def simulate_push(x: float, y: float, angle: float, duration: float) -> tuple[float, float]:
    """Return the disc's final position after a push of `duration` by a hand that starts at (`x`, `y`, `angle`)."""
    table = pymunk.Space()
    disc, hand = pymunk.Body(), pymunk.Body(body_type=pymunk.Body.KINEMATIC)  # a kinematic body keeps its velocity
    hand.position, hand.angle = (x, y), angle
    circle, box = pymunk.Circle(disc, 1), pymunk.Poly.create_box(hand, (0.6, 2))
    circle.density, box.density = 0.05, 0.1
    circle.friction = box.friction = 0.2
    table.add(disc, circle, hand, box)
    _add_friction(table, disc, force=5)
    # The direction to the origin is undefined at the origin, so there the hand moves along `angle`.
    hand.velocity = velocity = pymunk.Vec2d.from_polar(_SPEED, math.atan2(-y, -x) if x or y else angle)
    for _ in range(math.floor(10 * duration)):
        table.step(_STEP_S)
    hand.body_type = pymunk.Body.DYNAMIC
    hand.velocity = velocity
    _add_friction(table, hand, force=2)
    for _ in range(_COASTING_STEPS):
        table.step(_STEP_S)
    return disc.position.x, disc.position.y


def _add_friction(table: pymunk.Space, body: pymunk.Body, force: float) -> None:
    """Add friction between `table` and `body`, as joints limited to `force` that resist motion without restoring."""
    sliding = pymunk.PivotJoint(table.static_body, body, (0, 0), (0, 0))
    turning = pymunk.GearJoint(table.static_body, body, 0, 1)
    sliding.max_bias = turning.max_bias = 0
    sliding.max_force, turning.max_force = force, 2
    table.add(sliding, turning)
