"""Stream ordering, judged by sim's checker. The peer is a second thread's stream, with raw copies
for its work, of which the flow knows nothing."""

import ctypes as ct
from concurrent.futures import ThreadPoolExecutor

from c_case import Case, rt, upload

# isort: split
import numpy as np
import sharing
from c_api import Error, nd
from case import main
from ordering import LENGTH, check_ordering, stream_of

BYTES = 4 * LENGTH


class Block(ct.Structure):
    """An nd_block, over any device memory."""

    _fields_ = (("data", ct.c_void_p), ("bytes", ct.c_size_t), ("device", ct.c_int))


class Taken(Block):
    def __del__(self):
        sharing.delete(self.managed)


class Peer:
    def __init__(self, thread):
        self.call = lambda function, *arguments: thread.submit(function, *arguments).result()
        self.stream = self.call(lambda: stream_of(upload([0])))
        self.sources = {value: self.make(value) for value in (1, 3)}
        self.result = self.make(0)
        self.shape = ct.c_int64(LENGTH)
        self.given = []

    def make(self, value):
        block = Block.from_address(nd.block_alloc(rt, 0, BYTES))
        values = np.full(LENGTH, value, np.float32)
        self.call(nd.block_write, rt, ct.byref(block), 0, values.ctypes.data, BYTES)
        return block

    def take(self, array, handoff):
        managed = sharing.export(array, handoff=handoff, stream=self.stream)
        taken = Taken(managed.tensor.data, BYTES, 0)
        taken.managed = managed
        return taken

    def give(self, block, handoff):
        device = (sharing.EXTENSION, 0)
        tensor = sharing.Tensor(block.data, device, 1, (2, 32, 1, 0), ct.pointer(self.shape))
        self.given.append(sharing.Legacy(tensor))
        return sharing.adopt(rt, self.given[-1], handoff, self.stream)

    def transfer(self, target, source):
        ends = ct.addressof(target), 0, ct.addressof(source), 0
        nd.event_release(self.call(nd.block_copy_async, rt, *ends, BYTES))
        return target

    def fill(self, block, value):
        self.transfer(block, self.sources[value])

    def copy(self, block):
        return self.transfer(self.result, block)

    def stall(self, stream):
        """Every stream runs late."""

    def values(self, block):
        values = np.empty(LENGTH, np.float32)
        self.call(nd.block_read, rt, ct.addressof(block), 0, values.ctypes.data, BYTES)
        return values


class Order(Case):
    def test_scenarios(self):
        with ThreadPoolExecutor(1) as thread:
            check_ordering(self, Peer(thread))

    def test_the_default_stream_is_refused(self):
        x = upload([0])
        with self.assertRaisesRegex(Error, "no default stream"):
            sharing.export(x, handoff=sharing.STREAM)
        nd.move(x, -1)


main()
