"""Each handoff of nd/dlpack.h, against the streams of PyTorch and CuPy."""

from c_case import Case, rt

# isort: split
import numpy as np
import sharing
from case import main
from ordering import LENGTH, check_ordering
from peers import CupyPeer, TorchPeer


class Handoffs:
    def take(self, array, handoff):
        managed = sharing.export(array, handoff=handoff, stream=self.stream)
        return self.library.from_dlpack(sharing.Offered(managed))

    def give(self, tensor, handoff):
        managed = sharing.take_from(tensor.__dlpack__(stream=self.stream, max_version=(1, 0)))
        return sharing.adopt(rt, managed, handoff, self.stream)

    def make(self, value):
        tensor = self.upload(np.full(LENGTH, value, np.float32))
        self.values(tensor)
        return tensor


class Checks:
    def test_order_on_the_default_stream(self):
        check_ordering(self, self.Peer())

    def test_order_on_another_stream(self):
        peer = self.Peer()
        with peer.new_stream():
            check_ordering(self, peer)


class Torch(Checks, Case):
    class Peer(Handoffs, TorchPeer):
        pass


class Cupy(Checks, Case):
    class Peer(Handoffs, CupyPeer):
        pass


main()
