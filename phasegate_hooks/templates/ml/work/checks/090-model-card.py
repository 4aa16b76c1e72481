"""M8: the model card's sections are filled in, and it names the evaluated model."""

import re

from evidence import SETTINGS, evaluated_model, names, path
from reading import read_text, require

PLACEHOLDER = r"\b(TODO|TBD|FIXME)\b|(?i:lorem ipsum|more information needed)"

file, wanted = path("modelCard"), names("modelCardSections")
require(wanted, f'{SETTINGS} needs a list of "modelCardSections"')
headings = ", ".join(f'"## {title}"' for title in wanted)
card = read_text(file, f"write it, with {headings} and the model's sha256")
card = re.sub(r"(?s)<!--.*?-->", "", card)

for title in wanted:
    # A section runs to the next heading that is no deeper than its own.
    pattern = rf"(?ims)^(#+) +{re.escape(title)}[ #:]*$(.*?)(?=^(?!\1#)#+ |\Z)"
    section = re.search(pattern, card)
    require(section, f'{file} has no section "## {title}"')
    body = re.sub(r"(?m)^#.*", "", section[2] if section else "")
    is_filled = re.search(r"\w", body) and not re.search(PLACEHOLDER, body)
    require(is_filled, f'the section "{title}" of {file} is not filled in')

model = evaluated_model()
is_named = model[:12] in card.lower()
require(is_named, f"{file} does not name the evaluated model: add {model}")
print(f"{file} has its {len(wanted)} sections, and names model {model[:12]}")
