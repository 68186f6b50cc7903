"""Each whole C program in the manual builds, and prints the text that the page shows under it."""

import re
from pathlib import Path

from example_case import compile_program
from ndrun_case import SOURCE, Case, main, run


def programs():
    """Yields the page, the source and the expected output of each."""
    for page in sorted(SOURCE.glob("docs/*.md")):
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        for (language, source), (after, output) in zip(blocks, [*blocks[1:], ("", "")]):
            if language == "c" and "int main(void)" in source:
                yield page.name, source, output if after == "text" else None


class Manual(Case):
    def test_programs(self):
        found = list(programs())
        self.assertTrue(found)
        for page, source, output in found:
            with self.subTest(page):
                Path("program.c").write_text(source)
                compile_program("program.c", "program", "cc", "-Wall", "-Wextra")
                self.assertEqual(self.succeeded(run("./program")), output)


if __name__ == "__main__":
    main()
