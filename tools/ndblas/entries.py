#!/usr/bin/env python3
"""Prints the C entry points of libndblas, for every routine and naming in routines.py. Each
forwards a small call itself, and has any other packed into an ndblas_call."""

import re
from dataclasses import dataclass

from routines import FAMILIES, NAMINGS, NUMPY_WHEEL, Family

DTYPES = {"s": "ND_F32", "d": "ND_F64", "c": "ND_C64", "z": "ND_C128"}
# CBLAS numbers each kind of flag from its own base, in the order of these letters.
CBLAS_FLAGS = {
    "layout": '101, "RC"',
    "trans": '111, "NTC"',
    "transb": '111, "NTC"',
    "uplo": '121, "UL"',
    "diag": '131, "NU"',
    "side": '141, "LR"',
}
FLAGS = {*CBLAS_FLAGS, "jobz", "jobvl", "jobvt", "range"}
LENGTHS = {"lwork", "lrwork", "liwork"}
PITCHES = {"lda", "ldb", "ldc", "ldu", "ldvl", "ldvt", "ldz"}
INTEGERS = {"m", "n", "k", "nrhs", "itype", *PITCHES, *LENGTHS}

packers: dict[tuple[object, ...], str] = {}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    value: str  # for its member of the call


def fortran_parameter(name: str, bits: int) -> Parameter:
    if name in FLAGS:
        return Parameter(name, "const char *", f"ndblas_upper_case(*{name}_)")
    if name in INTEGERS:
        return Parameter(name, f"const int{bits}_t *", f"*{name}_")
    return Parameter(name, "void *", f"{name}_")


def cblas_parameter(name: str, bits: int, letter: str, is_real: bool) -> Parameter:
    if name in FLAGS:
        return Parameter(name, "int ", f"ndblas_letter({name}_, {CBLAS_FLAGS[name]})")
    if name in INTEGERS:  # The whole register or slot is passed on, in case all of it counts.
        return Parameter(name, "intptr_t ", f"(int{bits}_t){name}_")
    if name in ("alpha", "beta") and (is_real or letter in "sd"):
        return Parameter(name, "float " if letter in "sc" else "double ", f"&{name}_")
    return Parameter(name, "void *", f"{name}_")


def declared(parameters: list[Parameter]) -> str:
    return ", ".join(f"{each.type}{each.name}_" for each in parameters)


def passed_on(parameters: list[Parameter]) -> list[str]:
    return [f"{each.name}_" for each in parameters]


def system_call(function: str, parameters: list[Parameter], arguments: list[str]) -> str:
    """Callers in C often leave out the hidden lengths of flags, so they are never read, only
    supplied."""
    hidden = sum(parameter.type == "const char *" for parameter in parameters)
    types = [parameter.type.strip() for parameter in parameters] + ["size_t"] * hidden
    return f"((void (*)({', '.join(types)})){function})({', '.join(arguments + ['1'] * hidden)});"


def extents(family: Family, parameters: list[Parameter]) -> str:
    values = {each.name: each.value for each in parameters}
    return re.sub(r"[a-z]+", lambda word: f"({values[word[0]]})", family.extents)


def query(name: str, bits: int, parameters: list[Parameter]) -> str:
    def argument(member: str) -> str:
        if member in INTEGERS:
            value = "-1" if member in LENGTHS else f"(int{bits}_t)call->{member}"
            return f"&(int{bits}_t){{{value}}}"
        if member in ("work", "rwork", "iwork", "info"):
            return f"&needs->{member}"
        return f"&call->{member}" if member in FLAGS else f"call->{member}"

    return f"""
static void {name}(ndblas_function system, const ndblas_call *call, ndblas_needs *needs) {{
    {system_call("system", parameters, [argument(each.name) for each in parameters])}
}}"""


def packer(name: str, bits: int, family: Family, parameters: list[Parameter]) -> str:
    """It is a function apart, so that a small call does not pay for its frame."""
    members = [f".{each.name} = {each.value}" for each in parameters]
    before = ""
    if any(each.name == "lwork" for each in parameters):
        before = query(f"{name}_query", bits, parameters)
        members.append(f".query = {name}_query")
    return f"""{before}
__attribute__((noinline, cold))
static void {name}({declared(parameters)}, ndblas_entry *entry, const void *caller) {{
    ndblas_call call = {{.extents = {{{extents(family, parameters)}}}, {", ".join(members)}}};
    ndblas_ticket ticket;
    if (ndblas_offload(entry, &call, caller, &ticket)) return;
    {system_call("ticket.system", parameters, passed_on(parameters))}
    ndblas_forwarded(&ticket);
}}"""


def entry_point(
    symbol: str, entry: str, parameters: list[Parameter], is_small: str, otherwise: str
) -> str:
    return f"""
ND_API void {symbol}({declared(parameters)});
void {symbol}({declared(parameters)}) {{
    static ndblas_entry entry = {{.symbol = "{symbol}", {entry}}};
    const ndblas_binding *binding = ndblas_binding_of(&entry, __builtin_return_address(0));
    if (binding && {is_small})
        {system_call("binding->function", parameters, passed_on(parameters))}
    else
        {otherwise}({", ".join(passed_on(parameters))}, &entry, __builtin_return_address(0));
}}"""


def print_entry_points(
    symbols: list[str], index: int, bits: int, family: Family, parameters: list[Parameter]
) -> None:
    """Routines with the same parameters share a packer, which keeps the build short."""
    key = (bits, family.extents, *parameters)
    if key not in packers:
        packers[key] = f"pack_like_{symbols[0]}"
        print(packer(packers[key], bits, family, parameters))
    entry = f".integer = ND_I{bits}, .routine = &ndblas_routines[{index}]"
    is_small = f"ndblas_volume({extents(family, parameters)}) < entry.gate"
    for symbol in symbols:
        print(entry_point(symbol, entry, parameters, is_small, packers[key]))


def print_routine(name: str, index: int, family: Family, bits: int) -> None:
    letter = name[0]
    marks = dict(word.partition(":")[::2] for word in family.parameters.split())
    marks = {key: mark for key, mark in marks.items() if mark in ("", "r") or letter in mark}
    namings = [naming for naming in NAMINGS if naming.bits == bits]
    fortran = [fortran_parameter(key, bits) for key in marks]
    print_entry_points([naming.fortran(name) for naming in namings], index, bits, family, fortran)
    if "info" not in marks:
        cblas = [
            cblas_parameter(key, bits, letter, marks.get(key) == "r") for key in ["layout", *marks]
        ]
        print_entry_points([naming.cblas(name) for naming in namings], index, bits, family, cblas)


def print_copy(letter: str) -> None:
    """Only NumPy's own name is taken, since LAPACK makes millions of short copies by the others."""
    count = "const int64_t *"
    parameters = [
        Parameter(name, "void *" if name in ("x", "y") else count, "")
        for name in ("n", "x", "incx", "y", "incy")
    ]
    symbol = NUMPY_WHEEL.fortran(f"{letter}copy")
    entry = f".integer = ND_I64, .routine = &copy_{letter}"
    print(f"\nstatic ndblas_routine copy_{letter} = {{.dtype = {DTYPES[letter]}}};")
    print(entry_point(symbol, entry, parameters, "*n_ < NDBLAS_LEAST_SHARED_COPY", "ndblas_copy"))


def main() -> None:
    print('/* Generated by entries.py. */\n#include "copy.h"\n#include "route.h"')
    for operation in dict.fromkeys(family.operation for family in FAMILIES):
        print(f"extern const ndblas_operation ndblas_{operation};")
    rows: list[str] = []
    for family in FAMILIES:
        for letter in "sdcz" if family.real else "cz":
            name = letter + (family.real if letter in "sd" else family.complex)
            for bits in 32, 64:
                print_routine(name, len(rows), family, bits)
            rows.append(
                f'    {{.name = "{name}", .operation = &ndblas_{family.operation}, '
                f".dtype = {DTYPES[letter]}, .hermitian = {int(family.hermitian and letter in 'cz')}}},"
            )
    for letter in DTYPES:
        print_copy(letter)
    print("\nndblas_routine ndblas_routines[] = {", *rows, "};", sep="\n")
    print(f"const size_t ndblas_routine_count = {len(rows)};")


if __name__ == "__main__":
    main()
