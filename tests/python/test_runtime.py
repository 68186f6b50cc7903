"""Runtimes: configuration, reports, errors, recording, threads, signals, fork and exit."""

import _thread
import functools
import json
import operator
import os
import subprocess
import sys
import textwrap
import threading
import time

import ndrt
import numpy as np
import pytest
from ndrt import _core
from ndrt._numpy import from_numpy

CPU = {"runtime.backend": "cpu"}
SIM = {"runtime.backend": "sim"}


def run_program(backend, text, **environment):
    environment = {**os.environ, "ND_RUNTIME_BACKEND": backend, **environment}
    command = [sys.executable, "-c", textwrap.dedent(text)]
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done


def test_import_opens_nothing_and_configure_comes_first():
    program = """
        import ndrt
        print("ndrt-" in "".join(line.split("/")[-1] for line in open("/proc/self/maps")))
        try:
            ndrt.configure({"runtime.backend": "cpu", "cache.host_mux": 1})
        except ValueError as error:
            print("host_max" in str(error))
        ndrt.configure({"runtime.backend": "sim"})
        print(ndrt.config()["runtime.backend"])
        try:
            ndrt.configure()
        except RuntimeError as error:
            print("already open" in str(error))
    """
    assert run_program("cpu", program).stdout.split() == ["False", "True", "sim", "True"]


def test_threads_that_start_together_share_one_runtime():
    program = """
        import concurrent.futures, ndrt
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            print(sum(pool.map(ndrt.ones, [1] * 8)).item())
    """
    assert run_program("sim", program).stdout == "8.0\n"


def test_options_come_from_a_file_text_and_a_mapping(tmp_path):
    file = tmp_path / "é.ini"
    file.write_text("[runtime]\nbackend = sim\n[sim]\ndevice_count = 3\nseed = 1\n")
    options = {"cache.host_max": "1MiB", "cache.preallocate": False}
    with ndrt.Runtime(options, file=file, text="[sim]\nseed = 2"):
        config = ndrt.config()
        assert (config["sim.seed"], config["cache.host_max"]) == (2, 2**20)
        assert config["cache.preallocate"] is False
        assert [device.index for device in ndrt.devices()] == [0, 1, 2]
    with ndrt.Runtime(config):
        assert ndrt.config() == config


def test_an_array_follows_its_device():
    with ndrt.Runtime({**SIM, "sim.device_count": 2}):
        second = ndrt.devices()[1]
        x = from_numpy([True, False])
        y = x.to_device(second)
        x[0] = False
        for result in (y, True & y, 1.0 * y, np.int8(1) * y, y[[0, 1]]):
            assert result.device is second and result.tolist() == [1, 0]
        assert "device=1" in repr(y)
        with pytest.raises(ValueError):
            x.to_device(_core.Device(2))


def test_runtimes_nest_and_a_closed_one_refuses_clearly():
    with ndrt.Runtime(CPU):
        outer = from_numpy([1.0])
        with ndrt.Runtime(SIM) as inner:
            x = from_numpy([2.0]) + 1
            assert (outer * 2).tolist() == [2] and (outer + np.float32(1))[[0]].tolist() == [2]
            with pytest.raises(ValueError, match="runtime"):
                outer + x
        others = [from_numpy([0.0]) for _ in range(5000)]
        assert x.shape == (1,) and "closed" in repr(x)
        for function in (x.tolist, lambda: x + 1, lambda: x[0], inner.__enter__):
            with pytest.raises(RuntimeError, match="closed"):
                function()
        x = None
        assert (others[-1] + outer).tolist() == [1]


def test_reports(backend):
    ndrt.warm_up()
    assert backend in ndrt.properties()["providers"]["device"]
    before = ndrt.counters()["kernels.launched"]
    x = ndrt.ones(2**18) * 2
    ndrt.evaluate(x)
    assert ndrt.counters()["kernels.launched"] == before + 1
    assert ndrt.memory_counters()["live"] >= 2**21
    del x
    ndrt.trim()
    assert ndrt.memory_counters()["live"] < 2**21


def test_files(backend, tmp_path):
    ndrt.save(tmp_path / "x.npy", from_numpy([1, 2]))
    assert np.load(tmp_path / "x.npy").tolist() == ndrt.load(tmp_path / "x.npy").tolist() == [1, 2]
    with pytest.raises(OSError, match="absent"):
        ndrt.load(tmp_path / "absent")


def test_a_bad_matrix_raises_when_it_is_read(backend):
    inverses = _core.inv(from_numpy([[[2.0]], [[0.0]]]))
    with pytest.raises(np.linalg.LinAlgError, match="singular") as caught:
        ndrt.check(inverses)
    assert (caught.value.status, caught.value.index) == (_core.ERROR_SINGULAR, 1)
    ndrt.clear_failure(inverses)
    assert inverses[0].item() == 0.5


def test_too_much_memory_is_a_memory_error():
    with ndrt.Runtime({**CPU, "memory.host_limit": "16MiB"}), pytest.raises(MemoryError):
        from_numpy(np.zeros(2**22))


def test_a_replay_works_on_new_contents(backend):
    x = from_numpy([[1.0, 2.0], [3.0, 4.0]])
    recording = ndrt.record(lambda a, scale: (a @ a + True) * scale, x, scale=2)
    assert recording.result.tolist() == [[16, 22], [32, 46]]
    x[...] = 1.0
    assert recording.replay() is recording.result
    assert recording.result.tolist() == [[6, 6], [6, 6]]


def test_a_failed_recording_raises_the_bodys_error(backend):
    x = from_numpy([1.0])
    with pytest.raises(ZeroDivisionError):
        ndrt.record(lambda: x + 1 / 0)
    with pytest.raises(NotImplementedError, match="record"):
        ndrt.record(x.item)
    assert x.item() == 1


@pytest.mark.parametrize("wait", [_core.Array.item, _core.check, _core.format, _core.sync])
def test_ctrl_c_ends_a_wait_and_loses_nothing(wait):
    with ndrt.Runtime(SIM):
        x = _core.inv(from_numpy([[4.0]]))
        call = wait if wait is _core.sync else functools.partial(wait, x)
        returned = []
        time.sleep(0.06)  # waits look for a signal only so often
        # No bytecode runs between the two calls, so only the wait itself can notice the signal.
        with pytest.raises(KeyboardInterrupt):
            returned.extend(map(operator.call, [_thread.interrupt_main, call]))
        assert len(returned) == 1
        assert x.item() == 0.25


def test_a_call_that_blocks_lets_other_threads_run(backend, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=ndrt.save, args=(pipe, from_numpy(np.arange(2**17))))
    writer.start()
    assert len(pipe.read_bytes()) > 2**20
    writer.join()


def test_a_runtime_closes_under_busy_threads():
    errors, started = [], threading.Barrier(4)

    def work(x):
        started.wait()
        try:
            while True:
                assert (x @ x + 1)[0, 0].item() == 2
        except RuntimeError as error:
            errors.append(str(error))

    with ndrt.Runtime(SIM):
        threads = [threading.Thread(target=work, args=(from_numpy(np.eye(8)),)) for _ in range(3)]
        for thread in threads:
            thread.start()
        started.wait()
    for thread in threads:
        thread.join()
    assert len(errors) == 3 and all("closed" in error for error in errors)


def test_a_forked_child_is_told_why_it_cannot_go_on(backend):
    program = """
        import os, sys, ndrt
        x = ndrt.ones(3)
        if os.fork() == 0:
            for function in (x.tolist, lambda: ndrt.ones(3)):
                try:
                    function()
                except RuntimeError as error:
                    print("fork" in str(error))
            del x
            ndrt.configure({"runtime.backend": "cpu"})
            sys.exit(ndrt.ones(1).item() != 1)
        print(os.wait()[1], x.tolist() == [1, 1, 1])
    """
    assert run_program(backend, program).stdout.split() == ["True", "True", "0", "True"]


@pytest.mark.parametrize("traced", [False, True])
def test_exit_is_clean_with_live_arrays_and_daemon_threads(backend, traced, tmp_path):
    program = """
        import threading, ndrt
        x = ndrt.ones((64, 64))
        recording = ndrt.record(lambda: x + 1)
        started = threading.Event()
        def work():
            try:
                while True:
                    (x @ x)[0, 0].item()
                    started.set()
            except RuntimeError:
                pass
        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """
    file = tmp_path / "trace.json"
    environment = {"ND_TRACE_FILE": str(file), "ND_TRACE_SUMMARY": "1"} if traced else {}
    done = run_program(backend, program, **environment)
    if traced:
        assert "gemm" in json.dumps(json.loads(file.read_text())) and "gemm" in done.stderr
    else:
        assert done.stderr == ""
