"""The problem is written down, with a number to reach."""

import re
import sys
from pathlib import Path

problem = Path("PROBLEM.md")
if not problem.is_file() or not re.search(rb"[0-9]", problem.read_bytes()):
    sys.exit(f"write {problem}: what the model is for, and the number to reach")
print(f"{problem} names a target")
