"""Counts the test cases in Meson's testlog.json.

Meson counts programs, so one that skips some of its cases would show only as a pass.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

PYTEST_SUMMARY = re.compile(r"^(\d+ \w+(?:, \d+ [\w ]+?)*) in [\d.]+s", re.MULTILINE)


def total(pattern: str, output: str) -> int:
    return sum(int(number) for number in re.findall(pattern, output, re.MULTILINE))


def count_cases(result: str, output: str) -> Counter[str]:
    """Reads the summaries that cmocka, unittest and pytest print; any other program is one case."""
    unittest_skipped = total(r"^(?:OK|FAILED) \(.*skipped=(\d+)", output)
    unittest_failed = total(r"^FAILED \(failures=(\d+)", output)
    unittest_failed += total(r"^FAILED \(.*errors=(\d+)", output)
    unittest_passed = total(r"^Ran (\d+) tests? in", output) - unittest_skipped - unittest_failed
    cases = Counter(
        passed=total(r"^\[  PASSED  \] (\d+) test", output) + max(unittest_passed, 0),
        failed=total(r"^\[  FAILED  \] (?:\S+: )?(\d+) test", output) + unittest_failed,
        skipped=total(r"^\[  SKIPPED \] (?:\S+: )?(\d+) test", output) + unittest_skipped,
    )
    for summary in PYTEST_SUMMARY.findall(output):
        cases.update(
            passed=total(r"(\d+) x?passed", summary),
            failed=total(r"(\d+) (?:failed|error)", summary),
            skipped=total(r"(\d+) (?:skipped|xfailed)", summary),
        )
    if result == "SKIP":
        return Counter(skipped=max(cases["skipped"], 1))
    if result not in ("OK", "EXPECTEDFAIL"):
        cases["failed"] = max(cases["failed"], 1)
    elif cases.total() == 0:
        ran_nothing = re.search(r"^(Ran 0 tests|\[  PASSED  \] 0 test)", output, re.MULTILINE)
        cases["skipped" if ran_nothing else "passed"] = 1
    return cases


def main() -> int:
    cases: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_text(errors="replace").splitlines():
        test = json.loads(line)
        output = f"{test.get('stdout') or ''}\n{test.get('stderr') or ''}"
        cases += count_cases(test["result"], output)
        output = PYTEST_SUMMARY.sub("", output)
        reasons.update(re.findall(r"(?:\bskipped:?|SKIPPED \[\d+\] \S+) (.{1,100})", output))
    for reason, count in reasons.most_common():
        print(f"skipped ({count}x): {reason}")
    print(f"{cases['passed']} passed, {cases['failed']} failed, {cases['skipped']} skipped")
    return int(cases["failed"] > 0 or cases["passed"] == 0)


if __name__ == "__main__":
    sys.exit(main())
