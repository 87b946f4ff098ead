from .config.options import Options as Options
from .errors import HarnessFault as HarnessFault
from .errors import UsageError as UsageError
from .results.comparison import Comparison as Comparison
from .workflows.debug import DebuggedRun as DebuggedRun
from .workflows.debug import debug as debug
from .workflows.evolve.result import Evolution as Evolution
from .workflows.evolve.workflow import evolve as evolve
from .workflows.gate.verdicts import GateResult as GateResult
from .workflows.gate.workflow import gate as gate
from .workflows.phases import phases as phases
from .workflows.report import export as export
from .workflows.report import report as report
from .workflows.run import run as run
from .workflows.tune.workflow import Tuning as Tuning
from .workflows.tune.workflow import tune as tune

__version__: str
