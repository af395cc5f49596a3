"""Run every program in course/ with whatever `import torch` gives, and print their outputs as JSON.

They share one process because importing PyTorch takes longer than running them all.
"""

import contextlib
import io
import json
import runpy
import sys
import traceback
import warnings
from pathlib import Path

import torch

folder = Path(__file__).with_name("course")
sys.path.insert(0, str(folder))
if hasattr(torch, "MistakeWarning"):
    warnings.simplefilter("error", torch.MistakeWarning)

results = {}
for name in sys.argv[1:]:
    failure = None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            runpy.run_path(str(folder / name), run_name="__main__")
        except Exception:
            failure = traceback.format_exc()
    results[name] = {"printed": output.getvalue(), "failure": failure}
print(json.dumps({"library": torch.__name__, "results": results}))
