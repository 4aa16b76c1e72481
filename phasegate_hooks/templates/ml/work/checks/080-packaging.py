"""M7: dependencies are pinned, and the model is the one that was evaluated."""

import re

from evidence import evaluated_model, path, read_text, require, sha256

PINNED = r"[\w.-]+(\[.*\])?\s*(===?\s*[\w.!+-]+(\s|;|$)|@\s*\S+(@[0-9a-f]{40}|#sha256=))"
# These options bring in packages that this file does not pin. The others only say where from.
OTHER_OPTION = r"-(?!r|e|-requirement|-editable)"

file = path("requirements")
text = read_text(file, "a line such as scikit-learn==1.6.1 for each dependency")
lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]
wanted = [line for line in lines if line and not re.match(OTHER_OPTION, line)]
require(wanted, f"{file} lists no dependency; `pip freeze > {file}` writes them")
loose = [line for line in wanted if not re.match(PINNED, line)]
require(not loose, f"{file} does not pin, with ==: {', '.join(loose)}")

model = path("model")
require(model.is_file() and model.stat().st_size, f"{model} is missing; train or fetch the model")
digest, evaluated = sha256(model), evaluated_model()
mismatch = f"its sha256 starts {digest[:12]}, and {path('testResults')} has {evaluated[:12]}"
require(digest == evaluated, f"{model} is not the model that was evaluated: {mismatch}")
print(f"{len(wanted)} dependencies are pinned, and {model} is the evaluated model")
