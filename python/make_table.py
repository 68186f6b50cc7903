"""Writes the table of ndrt._core's plain functions, from the last section of its stub.

Usage: make_table.py STUB HEADER_FOLDER OUTPUT

The stub's annotations say how each argument is converted. The C compiler then checks the
generated call against the public header.
"""

import ast
import json
import re
import sys
from pathlib import Path

SECTION = "# The build binds each function below"

# An annotation's ndpy_kind, and the members of ndpy_argument that the C function takes.
KINDS = {
    "_Operand": ("OPERAND", "array"),
    "_Compared": ("COMPARED", "array"),
    "_Floated": ("FLOATED", "array"),
    "Array": ("ARRAY", "array"),
    "Sequence[_Operand]": ("OPERANDS", "count arrays"),
    "bool": ("BOOL", "integer"),
    "int": ("INT64", "integer"),
    "_Int": ("INT", "small"),
    "_UInt64": ("UINT64", "natural"),
    "float": ("DOUBLE", "parts[0]"),
    "complex": ("COMPLEX", "parts"),
    "str": ("TEXT", "text"),
    "_Path": ("PATH", "text"),
    "DType": ("DTYPE", "small"),
    "DType | None": ("OPTIONAL_DTYPE", "small"),
    "Device | None": ("DEVICE", "small"),
    "_Shape": ("SHAPE", "count extents"),
    "_Ints": ("INTS", "count axes"),
    "_Axes": ("AXES", "count axes"),
    "_PairedAxes": ("PAIRED_AXES", "axes"),
    "_PairedLengths": ("PAIRED_LENGTHS", "extents"),
}


def c_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def describe_result(annotation: str) -> tuple[int, str, list[str]]:
    """How many arrays come back, where the return value goes, and the output arguments."""
    if annotation == "Array":
        return 1, "call->results[0]", []
    count = annotation.count("Array")
    return count, "call->status", [f"&call->results[{i}]" for i in range(count)]


def bind(function: ast.FunctionDef, headers: dict[str, str]) -> tuple[str, str]:
    """The function's definitions in C, and its row of the method table."""
    name = function.name
    header = next((file for file, text in headers.items() if f"nd_{name}(" in text), None)
    if header is None or function.args.args or function.returns is None:
        sys.exit(f"{name} must be in a public header, positional only, and annotated")
    takes_runtime = bool(re.search(rf"nd_{name}\(\s*nd_runtime", headers[header]))
    parameters = function.args.posonlyargs
    kinds = [KINDS[ast.unparse(each.annotation or each)] for each in parameters]
    result_count, target, outputs = describe_result(ast.unparse(function.returns))

    passed = ["call->rt"] if takes_runtime else []
    for i, (_, members) in enumerate(kinds):
        passed += [f"call->arguments[{i}].{member}" for member in members.split()]
    kind_list = ", ".join(f"NDPY_{kind}" for kind, _ in kinds) or "0"
    definitions = f"""
static void run_{name}(ndpy_call *call) {{ {target} = nd_{name}({", ".join(passed + outputs)}); }}
static PyObject *bound_{name}(PyObject *module, PyObject *const *args, Py_ssize_t count) {{
    (void)module;
    static const ndpy_function function = {{
        "{name}", run_{name}, {int(takes_runtime)}, {result_count}, {len(kinds)}, {{{kind_list}}}}};
    return ndpy_call_function(&function, args, count);
}}
"""
    signature = ", ".join(["$module", *(each.arg for each in parameters), "/"])
    summary = ast.get_docstring(function) or f"Calls nd_{name}, which nd/{header} describes."
    doc = c_string(f"{name}({signature})\n--\n\n{summary}")
    return definitions, f'    {{"{name}", NDPY_METHOD(bound_{name}), METH_FASTCALL, {doc}}},\n'


def main(stub: Path, header_folder: Path, output: Path) -> None:
    headers = {
        path.name: re.sub(r"/\*.*?\*/", "", path.read_text("utf-8"), flags=re.DOTALL)
        for path in sorted(header_folder.glob("*.h"))
    }
    text = stub.read_text("utf-8")
    section = ast.parse(text[text.index(SECTION) :])
    bound = [bind(node, headers) for node in section.body if isinstance(node, ast.FunctionDef)]
    output.write_text(
        '/* Generated from _core.pyi by make_table.py. */\n#include "call.h"\n'
        + "".join(definitions for definitions, _ in bound)
        + "\nPyMethodDef ndpy_functions[] = {\n"
        + "".join(row for _, row in bound)
        + "    {0}};\n",
        "utf-8",
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
