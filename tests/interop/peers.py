"""PyTorch and CuPy behind one interface. Each works on its library's current stream."""

import numpy as np
import sharing
from case import BACKEND

STALL_CYCLES = 10**8


class TorchPeer:
    def __init__(self):
        import torch

        self.library = torch

    @property
    def stream(self):
        handle = self.library.cuda.current_stream().cuda_stream if BACKEND == "cuda" else 0
        return handle or sharing.LEGACY_STREAM

    def new_stream(self):
        return self.library.cuda.stream(self.library.cuda.Stream())

    def upload(self, values):
        return self.library.tensor(values, device=BACKEND)

    def fill(self, tensor, value):
        tensor.fill_(value)

    def copy(self, tensor):
        return tensor.clone()

    def stall(self, stream):
        cuda = self.library.cuda
        with cuda.stream(None if stream == self.stream else cuda.ExternalStream(stream)):
            cuda._sleep(STALL_CYCLES)

    def values(self, tensor):
        return tensor.cpu().numpy()


class CupyPeer:
    def __init__(self):
        import cupy

        self.library = cupy
        self.upload, self.copy, self.values = cupy.asarray, cupy.copy, cupy.asnumpy
        self.spin = cupy.RawKernel(
            """extern "C" __global__ void spin(long long cycles) {
                for (long long start = clock64(); clock64() - start < cycles;) {}
            }""",
            "spin",
        )

    @property
    def stream(self):
        return self.library.cuda.get_current_stream().ptr or sharing.LEGACY_STREAM

    def new_stream(self):
        self.kept = self.library.cuda.Stream(non_blocking=True)
        return self.kept

    def fill(self, tensor, value):
        tensor.fill(value)

    def stall(self, stream):
        cuda = self.library.cuda
        with cuda.get_current_stream() if stream == self.stream else cuda.ExternalStream(stream):
            self.spin((1,), (1,), (np.int64(STALL_CYCLES),))
