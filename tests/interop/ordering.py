"""The order of ndrt's work and a peer's on shared device memory.

A peer has a `stream`, and works on it with `take`, `make`, `fill`, `copy` and `stall`; `give` hands
its tensor to ndrt, and `values` waits. Each scenario holds up the side that must go first, and
returns whether the right values came out. It is then run with a handoff that lacks the wait, and
has to go wrong, which shows that it tests something.
"""

import ctypes as ct

from c_api import F32, nd
from c_case import races, read, rt, upload
from sharing import NONE, STREAM, STREAM_ONCE

LENGTH = 1024


def stream_of(array):
    """That on which this thread's next work on the array will be."""
    access = nd.access_device(1, ct.byref(ct.c_void_p(array)), ct.byref(ct.c_int(3)))
    stream = nd.access_stream(access)
    nd.access_end(access)
    return stream


def filled(value):
    array = upload([value] * LENGTH)
    nd.sync(rt)
    return array


def assign(array, value):
    nd.assign(array, nd.scalar_int(rt, value))


def plus_one(array):
    return read(nd.add(array, nd.scalar_int(rt, 1)))


def export_is_ready(peer, handoff):
    x = filled(0)
    peer.stall(stream_of(x))
    assign(x, 1)
    tensor = peer.take(x, handoff)
    return all(peer.values(peer.copy(tensor)) == 1)


def later_write_follows_reader(peer, handoff):
    x = filled(1)
    tensor = peer.take(x, handoff)
    peer.stall(peer.stream)
    seen = peer.copy(tensor)
    assign(x, 2)
    return all(peer.values(seen) == 1)


def later_read_follows_writer(peer, handoff):
    x = filled(1)
    tensor = peer.take(x, handoff)
    peer.stall(peer.stream)
    peer.fill(tensor, 3)
    right = all(plus_one(x) == 4)
    peer.values(tensor)
    return right


def reader_follows_later_write(peer, handoff):
    x = filled(1)
    tensor = peer.take(x, handoff)
    peer.stall(stream_of(x))
    assign(x, 4)
    return all(peer.values(peer.copy(tensor)) == 4)


def block_is_reused_after_reader(peer, handoff):
    x = filled(1)
    tensor = peer.take(x, handoff)
    peer.stall(peer.stream)
    seen = peer.copy(tensor)
    del tensor
    nd.release(x)
    for _ in range(4):
        nd.eval(nd.full(rt, F32, 1, ct.byref(ct.c_int64(LENGTH)), 7.0))
    return all(peer.values(seen) == 1)


def import_is_ready(peer, handoff):
    tensor = peer.make(0)
    peer.stall(peer.stream)
    peer.fill(tensor, 1)
    right = all(plus_one(peer.give(tensor, handoff)) == 2)
    peer.values(tensor)
    return right


def producer_follows_write(peer, handoff):
    tensor = peer.make(0)
    x = peer.give(tensor, handoff)
    peer.stall(stream_of(x))
    assign(x, 5)
    return all(peer.values(peer.copy(tensor)) == 5)


def second_import_follows_first(peer, handoff):
    """The second is handed off through no stream, and read on the host."""
    tensor = peer.make(0)
    first, second = peer.give(tensor, handoff), peer.give(tensor, handoff)
    peer.stall(stream_of(first))
    assign(first, 6)
    access = nd.access_host(1, ct.byref(ct.c_void_p(second)), ct.byref(ct.c_int(1)))
    value = ct.c_float.from_address(nd.access_data(access, 0)).value
    nd.access_end(access)
    return value == 6


# The handoffs that order it, and one that does not.
SCENARIOS = [
    (export_is_ready, [STREAM, STREAM_ONCE], NONE),
    (later_write_follows_reader, [STREAM], STREAM_ONCE),
    (later_read_follows_writer, [STREAM], STREAM_ONCE),
    (reader_follows_later_write, [STREAM], STREAM_ONCE),
    (block_is_reused_after_reader, [STREAM], STREAM_ONCE),
    (import_is_ready, [STREAM, STREAM_ONCE], NONE),
    (producer_follows_write, [STREAM], STREAM_ONCE),
    (second_import_follows_first, [NONE], None),
]


def is_ordered(scenario, peer, handoff):
    before = races()
    nd.scope_begin(rt)
    right = scenario(peer, handoff)
    nd.scope_end(rt)
    nd.sync(rt)
    return right and races() == before


def check_ordering(case, peer):
    """A first run loads kernels and allocates, which waits for the device: so there are several."""
    for scenario, sufficient, insufficient in SCENARIOS:
        with case.subTest(scenario.__name__):
            for handoff in sufficient * 3:
                case.assertTrue(is_ordered(scenario, peer, handoff), f"handoff {handoff}")
            if insufficient is not None:
                tries = (is_ordered(scenario, peer, insufficient) for _ in range(8))
                case.assertFalse(all(tries), "it also passes without the wait")
    case.expected_races = races()
