"""Script that starts one of this package's processes: `python -P -S launch.py MODULE SETTINGS_JSON`.

It loads the package from this file's directory, so neither the checkout nor the working directory is on `sys.path`.
"""

import importlib
import importlib.util
import json
import os
import sys

if __name__ == "__main__":
    settings = json.loads(sys.argv[2])
    sys.path += settings["site"]
    spec = importlib.util.spec_from_file_location("sandbox", os.path.join(os.path.dirname(__file__), "__init__.py"))
    assert spec and spec.loader
    sys.modules["sandbox"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sandbox"])
    importlib.import_module(f"sandbox.{sys.argv[1]}").main(settings)
