"""Finds every tool in this package."""

import importlib
import inspect
import pkgutil
from functools import cache
from typing import Any

from spadework import tools
from spadework.tools.base import Tool


@cache
def tools_by_name() -> dict[str, Tool[Any, Any]]:
    modules = [
        importlib.import_module(f"{tools.__name__}.{found.name}") for found in pkgutil.iter_modules(tools.__path__)
    ]
    classes = [member for module in modules for _, member in inspect.getmembers(module, inspect.isclass)]
    return {kind.name: kind() for kind in classes if issubclass(kind, Tool) and not inspect.isabstract(kind)}
