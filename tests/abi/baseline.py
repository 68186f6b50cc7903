"""Records the interface of a build in baseline.json, and freezes the plugin headers of a revision
that has no frozen copy yet. Refuses if anything that was recorded before is broken."""

import argparse
import json
import sys
from pathlib import Path

from frozen import FROZEN, freeze
from interface import all_facts

SOURCE = Path(__file__).resolve().parents[2]
BASELINE = Path(__file__).with_name("baseline.json")
REVISION = "constant ND_PLUGIN_REVISION"

# An old module looks for unknown values of these only under a core of a later revision.
VOCABULARY = ("nd_op", "nd_dtype", "nd_kernel_kind", "nd_reduction")


def number(value):
    return int(value.split()[0])


def may_grow(facts, struct):
    """Rows of options have their size in their table."""
    return facts.get(f"member {struct}.size") == "0 size_t" or struct == "nd_option"


def judge_change(old, key, value):
    kind, _, name = key.partition(" ")
    grows = key == REVISION or (kind == "struct" and may_grow(old, name))
    if value is None:
        return None if kind == "released" else "is gone"
    if value != old[key] and not (grows and number(value) > number(old[key])):
        return f"was '{old[key]}' and is '{value}'"
    return None


def judge_addition(old, new, key):
    kind, _, name = key.partition(" ")
    struct = name.partition(".")[0]
    if kind == "member" and f"struct {struct}" in old:
        if not may_grow(old, struct):
            return "is added to a struct that has no size"
        if number(new[key]) < number(old[f"struct {struct}"]):
            return "lies within the old size, where older code leaves anything"
    if kind == "constant" and new[key].endswith(VOCABULARY) and new[REVISION] == old[REVISION]:
        return "needs a higher ND_PLUGIN_REVISION"
    if kind == "export" and f"function {name}" not in new:
        return "is in no header"
    if kind == "export" and f"released {new[key]}" in old:
        return f"needs a new node in core/exports.map, since {new[key]} is released"
    return None


def find_breaks(old, new):
    verdicts = {key: judge_change(old, key, new.get(key)) for key in old}
    verdicts |= {key: judge_addition(old, new, key) for key in new.keys() - old.keys()}
    return sorted(f"{key} {verdict}" for key, verdict in verdicts.items() if verdict)


def releases_in(facts):
    return {key: "" for key in facts if key.startswith("released ")}


def as_released(facts):
    nodes = {node for key, node in facts.items() if key.startswith("export ")}
    return facts | {f"released {node}": "" for node in nodes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="an up-to-date build directory")
    parser.add_argument(
        "--release", action="store_true", help="close today's version nodes to new functions"
    )
    arguments = parser.parse_args()
    recorded = json.loads(BASELINE.read_text())
    facts = all_facts(SOURCE, arguments.build.resolve()) | releases_in(recorded)
    if arguments.release:
        facts = as_released(facts)
    if breaks := find_breaks(recorded, facts):
        sys.exit("\n".join(["Nothing was recorded, because of these breaks:", *breaks]))
    BASELINE.write_text(json.dumps(facts, indent=0, sort_keys=True) + "\n")
    print(f"Recorded {len(facts)} facts in {BASELINE}")
    folder = FROZEN / facts[REVISION]
    if not folder.exists():
        freeze(SOURCE / "core/include", folder)
        print(f"Froze the plugin headers in {folder}")


if __name__ == "__main__":
    main()
