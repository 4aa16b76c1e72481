"""M7: dependencies are pinned, and the model is the one that was evaluated."""

import re
import sys

from evidence import evaluated_model, path
from reading import files_in, has_sha256, read_text, require, sha256

VERSION = r"===?\s*[\w.!+-]+([\s;\\]|$)"
URL = r"@\s*\S+(@[0-9a-f]{40}|#sha256=)"
PINNED = rf"[\w.-]+(\[.*\])?\s*({VERSION}|{URL})"
# -r and -e bring in packages that this file does not pin. The others say where from.
OTHER_OPTION = r"-(?!r|e|-requirement|-editable)"
OTHER_FORMAT = r".*\.(toml|ya?ml|json|cfg|py)|Pipfile.*"

file = path("requirements")
text = read_text(file, "write it, with a line such as numpy==2.2.1 for each dependency")
# The lock files of uv, Poetry and PDM, and pylock.toml, pin all that they list.
wanted = re.findall(r"(?m)^\[\[packages?\]\]$", text)
if not wanted:
    advice = "name a requirements.txt, uv.lock, poetry.lock, pdm.lock or pylock.toml"
    is_other = re.fullmatch(OTHER_FORMAT, file.name)
    require(not is_other, f"this check cannot read {file}; {advice}")
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]
    wanted = [line for line in lines if line and not re.match(OTHER_OPTION, line)]
    require(wanted, f"{file} lists no dependency; `pip freeze > {file}` writes them")
    loose = [line for line in wanted if not re.match(PINNED, line)]
    require(not loose, f"{file} does not pin {len(loose)}, with ==: {', '.join(loose)}")

model = path("model")
require(model.exists(), f"{model} is missing; train or fetch the model")
parts = files_in(model) if model.is_dir() else [model]
is_filled = any(part.is_file() and part.stat().st_size for part in parts)
require(is_filled, f"{model} is empty; train or fetch the model")
if not has_sha256(model, evaluated := evaluated_model()):
    sys.exit(
        f"{model} is not the model that was evaluated: its sha256 starts "
        f"{sha256(model)[:12]}, and {path('testResults')} has {evaluated[:12]}"
    )
print(f"{len(wanted)} dependencies are pinned, and {model} is the evaluated model")
