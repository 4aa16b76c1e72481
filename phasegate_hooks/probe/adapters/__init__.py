"""One module for each library, which turns its calls into the events of `probe/events.py`.

An adapter has `patch(module)`, which gets each of its modules just after the import, and `TESTED`,
the oldest and newest versions that the tests have run on.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType

# By a module's name. `PACKAGE.*` is any module of that package.
_ADAPTERS = {
    "numpy": "numpy_files",
    "pandas": "pandas_frames",
    "polars": "polars_frames",
    "sklearn.*": "scikit_learn",
    "imblearn.*": "scikit_learn",
    "category_encoders.*": "scikit_learn",
    "xgboost.*": "boosters",
    "lightgbm.*": "boosters",
    "catboost.*": "boosters",
    "keras.src.backend.torch.trainer": "keras_models",
    "keras.src.backend.tensorflow.trainer": "keras_models",
    "keras.src.saving.saving_api": "keras_models",
    "datasets.load": "arrow_data_sets",
    "datasets.arrow_dataset": "arrow_data_sets",
    "torch": "pytorch",
    "torchmetrics.*": "pytorch.metrics",
    "safetensors.torch": "pytorch",
    "lightning.fabric.utilities.cloud_io": "pytorch",
    "lightning_fabric.utilities.cloud_io": "pytorch",
}


def patch(name: str) -> Callable[[ModuleType], None] | None:
    adapter = _ADAPTERS.get(name) or _ADAPTERS.get(f"{name.partition('.')[0]}.*")
    return partial(_apply, adapter) if adapter else None


def _apply(adapter: str, module: ModuleType) -> None:
    try:
        # First, since the adapters need it, and its own import applies one of them.
        import numpy  # noqa: F401
    except ImportError:
        return
    import_module(f"{__name__}.{adapter}").patch(module)
