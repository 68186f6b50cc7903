"""The pages of the Python reference, which autodoc fills from the docstrings."""

import importlib
import inspect
import pkgutil
import re
from types import ModuleType

import ndrt
from sphinx.application import Sphinx
from sphinx.ext.autodoc.mock import mock
from sphinx.pycode import ModuleAnalyzer

# What only ndrt's adapters import. Stand-ins serve, so the site needs none of them installed.
OPTIONAL_IMPORTS = ["torch", "dask", "distributed"]

# The top level has a section for each private module that it takes names from.
SECTIONS = {
    "_core": "Classes",
    "_dlpack": "DLPack",
    "_dtypes": "Data types",
    "_elementwise": "Element-wise functions",
}
SPECIAL_METHODS = "__array__, __array_namespace__, __dlpack__, __dlpack_device__"


def public_modules() -> list[ModuleType]:
    names = [each.name for each in pkgutil.iter_modules(ndrt.__path__) if each.name[0] != "_"]
    with mock(OPTIONAL_IMPORTS):
        return [ndrt, *(importlib.import_module(f"ndrt.{name}") for name in names)]


def public_names(module: ModuleType) -> list[str]:
    names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
    return [name for name in names if not inspect.ismodule(getattr(module, name))]


def entry(module: ModuleType, name: str, source: ModuleType) -> str:
    """The directive for one of the module's names, which `source` defines."""
    value = getattr(module, name)
    if inspect.isclass(value):
        # The methods of an adapter are for the other library to call, and are described there.
        if any(base.__module__.partition(".")[0] in OPTIONAL_IMPORTS for base in value.__bases__):
            return f".. autoclass:: {name}()\n"
        kind = "exception" if issubclass(value, Exception) else "class"
        special = f"   :special-members: {SPECIAL_METHODS}\n" if value is ndrt.Array else ""
        return f".. auto{kind}:: {name}\n   :members:\n   :undoc-members:\n{special}"
    if callable(value):
        return f".. autofunction:: {name}\n"
    comments = ModuleAnalyzer.for_module(source.__name__).find_attr_docs()
    return f".. data:: {name}\n\n   {' '.join(comments.get(('', name), []))}\n"


def returned_classes(source: ModuleType, names: list[str]) -> list[str]:
    """Directives for the classes that users meet only as the results of these functions."""
    results = [
        getattr(getattr(source, name), "__annotations__", {}).get("return") for name in names
    ]
    wanted = {getattr(result, "__name__", result) for result in results} - set(names)
    return [
        f".. autoclass:: {source.__name__}.{name}\n   :members:\n   :undoc-members:\n"
        for name, value in inspect.getmembers(source, inspect.isclass)
        if name in wanted and value.__module__ == source.__name__
    ]


def top_level_sections() -> list[str]:
    imports = re.findall(r"^from ndrt\.(_\w+) import (\S+)", inspect.getsource(ndrt), re.MULTILINE)
    blocks = []
    for file in sorted(dict(imports), key=lambda file: (file != "_core", file)):
        source = importlib.import_module(f"ndrt.{file}")
        names = [name for origin, name in imports if origin == file]
        names = public_names(source) if names == ["*"] else names
        title = SECTIONS.get(file, file[1:].capitalize())
        blocks.append(f"{title}\n{'-' * len(title)}\n")
        if file != "_core":
            blocks.append(f".. automodule:: {source.__name__}\n   :no-index:\n")
        blocks.append(".. currentmodule:: ndrt\n")
        blocks += [entry(ndrt, name, source) for name in names] + returned_classes(source, names)
    return blocks


def python_page(module: ModuleType) -> str:
    name = module.__name__
    if module is ndrt:
        blocks = top_level_sections()
    else:
        functions_first = sorted(public_names(module), key=lambda each: (each[0].isupper(), each))
        blocks = [entry(module, each, module) for each in functions_first]
    return "\n".join([f"{name}\n{'=' * len(name)}\n", f".. automodule:: {name}\n", *blocks])


def as_plain_text(*arguments: object) -> None:
    """Docstrings are written for help(), where | and * are mathematics and not markup."""
    lines = arguments[-1]
    assert isinstance(lines, list)
    in_example = False
    for i, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line.strip()))
        if not in_example:
            lines[i] = re.sub(r"(`+.*?`+)|([|*])", lambda found: found[1] or "\\" + found[2], line)


def skip_tuple_field(
    _app: Sphinx, _kind: str, _name: str, member: object, *_: object
) -> bool | None:
    """A named tuple's own docstring describes its fields."""
    return True if type(member).__name__ == "_tuplegetter" else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", as_plain_text)
    app.connect("autodoc-skip-member", skip_tuple_field)
