import pytest

from phasegate_hooks.lineage.functions import digest

METRICS = """
import numpy as np
import settings
from helpers import ranked as best_first, unused

SCALE = 1
LABELS = ["a"]

def at_top(labels, scores):
    '''Precision in the top tenth.'''
    return SCALE * np.mean(labels[best_first(scores)[: settings.TOP]])  # No ties.

def other(labels):
    return LABELS

if __name__ == "__main__":
    print(other([]))
"""
HELPERS = "def ranked(scores):\n    return (-scores).argsort()\ndef unused(): return 1\n"
SETTINGS = "TOP = 10\nRATE: float = 0.1\nprint('loaded')\n"


def digest_with(old="", new=""):
    sources = [text.replace(old, new).encode() for text in (METRICS, HELPERS, SETTINGS)]
    return digest("at_top", sources)


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        ("SCALE = 1", "SCALE = 2", True),
        ("TOP = 10", "TOP = 5", True),
        ("(-scores)", "(+scores)", True),
        ("ranked as", "unused as", True),
        ("np.mean", "np.max", True),
        ("print('loaded')", "TOP -= 1", True),
        ("import settings", "import settings\nfrom more import *", True),
        ("def other", "def other(", True),
        ("# No ties.", "", False),
        ("top tenth", "first decile", False),
        ("\n", "\r\n", False),
        ("return LABELS", "return None", False),
        ("return 1", "return 2", False),
        ("= 0.1", "= 0.2", False),
        ("other([])", "1", False),
        ("import numpy as np\nimport settings", "import os, settings\nimport numpy as np", False),
    ],
)
def test_only_what_the_function_rests_on_moves_its_digest(old, new, is_change):
    assert (digest_with(old, new) != digest_with()) == is_change
