"""test_contract.py BACKEND: the C programs beside this file, and what the report says of them."""

import launch
from launch import Calls, offloading

HERE = launch.BUILD / "tests/ndblas"
CLIENT, LINKED_CLIENT = HERE / "client", HERE / "linked_client"
FEW = {"dgemm": Calls(3, 0), "dgesv": Calls(1, 0)}


def in_every_type(routines):
    return [name for letter in "sdcz" for name in launch.typed(letter, routines(letter))]


class Contract(launch.Case):
    def check(self, group, routines):
        done = self.succeed([HERE / "contract", group], offloading())
        summary = [line for line in done.stderr.splitlines() if line.startswith("[  PASSED  ]")]
        return self.assert_offloaded(done.stderr, in_every_type(routines), summary)

    def test_level3(self):
        self.check("level3", launch.level3)

    def test_solvers(self):
        self.check("solvers", lambda _: launch.SOLVERS)

    def check_with_queries(self, group, routines):
        """Each call follows a query of its workspace, and only the queries may be forwarded."""
        report = self.check(group, lambda _: routines)
        self.assertEqual({name: n for name, n in report.items() if n.offloaded != n.forwarded}, {})

    def test_factors(self):
        routines = ["geqrf", "orgqr", "ormqr", "gels", "gelsd", "gesvd", "gesdd"]
        self.check_with_queries("factors", routines)

    def test_eigen(self):
        self.check_with_queries("eigen", ["syevd", "syevr", "sygvd", "geev"])

    def test_bad_arguments(self):
        report = self.check("arguments", lambda _: [])
        self.assertEqual([name for name, calls in report.items() if calls.offloaded], [])


class Process(launch.Case):
    def report(self, command, settings):
        done = self.succeed(command, settings)
        self.modules = set(done.stdout.split())
        return self.assert_offloaded(done.stderr, [])

    def test_the_report_is_a_line_for_each_routine_called(self):
        done = self.succeed([CLIENT, "few"], offloading())
        self.assertEqual(
            done.stderr, "dgemm: 3 offloaded, 0 forwarded\ndgesv: 1 offloaded, 0 forwarded\n"
        )
        self.assertIn(f"ndrt-{launch.BACKEND}.so", done.stdout)

    def test_nothing_is_printed_unless_asked(self):
        done = self.succeed([CLIENT, "few"], offloading(ND_NDBLAS_REPORT=None))
        self.assertEqual(done.stderr, "")

    def test_linked_ahead_of_the_system_library(self):
        self.assertEqual(self.report([LINKED_CLIENT, "few"], offloading(LD_PRELOAD=None)), FEW)

    def test_linked_and_preloaded(self):
        self.assertEqual(self.report([LINKED_CLIENT, "few"], offloading()), FEW)

    def test_small_calls_start_no_device(self):
        report = self.report([CLIENT, "threads"], offloading(ND_NDBLAS_THRESHOLD=None))
        self.assertEqual((report["dgemm"], report["dgesv"]), (Calls(0, 200), Calls(0, 200)))
        self.assertNotIn(f"ndrt-{launch.BACKEND}.so", self.modules)

    def test_threads(self):
        report = self.report([CLIENT, "threads"], offloading())
        self.assertEqual(report, {"dgemm": Calls(200, 0), "dgesv": Calls(200, 0)})

    def test_fork_with_calls_in_flight(self):
        self.assertEqual(self.report([CLIENT, "forks"], offloading()), {"dgemm": Calls(4, 0)})


if __name__ == "__main__":
    launch.main()
