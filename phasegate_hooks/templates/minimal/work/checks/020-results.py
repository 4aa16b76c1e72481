"""There are results, and they are numbers."""

import json
import math
import sys
from pathlib import Path

path = Path("results.json")
try:
    values = list(json.loads(path.read_bytes()).values())
except (OSError, ValueError, AttributeError):
    values = []
is_number = [type(value) in (int, float) and math.isfinite(value) for value in values]
if not values or not all(is_number):
    example = '{"accuracy": 0.93}'
    sys.exit(f"write {path}, with a finite number for each metric: {example}")
print(f"{path} holds {len(values)} metric(s)")
