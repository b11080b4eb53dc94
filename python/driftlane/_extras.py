"""The packages that only some users need."""

import importlib
from typing import Any

EXTRAS = {
    "awkward": "root",
    "fsspec": "root",
    "uproot": "root",
    "matplotlib": "plots",
    "pyarrow": "arrow",
    "pandas": "pandas",
    "distributed": "dask",
    "tqdm": "dask",
}


class MissingExtraError(ImportError):
    pass


def require(module: str) -> Any:
    """Imports a module, or says which extra brings it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        advice = f"install it with: pip install 'driftlane[{EXTRAS[package]}]'"
        raise MissingExtraError(f"this needs {package}; {advice}", name=package) from error
