/* Maps and scatters. */
#pragma once

#include "operands.cuh"

template <class P> ND_DEVICE nd_batch<P> nd_load_share(const typename P::parameters &p) {
    auto first = (typename P::index)blockIdx.x * (ND_BLOCK_THREADS * P::unroll) + threadIdx.x;
    nd_batch<P> batch;
#pragma unroll
    for (int u = 0; u < P::unroll; u++)
        batch.points[u] = P::template locate<0>(p, {}, first + u * ND_BLOCK_THREADS);
    batch.load(p);
    return batch;
}

template <class P> ND_DEVICE void nd_map(const typename P::parameters &p) {
    nd_load_share<P>(p).evaluate_and_store(p);
}

template <class P> ND_DEVICE void nd_scatter(const typename P::parameters &p) {
    nd_batch<P> batch = nd_load_share<P>(p);
#pragma unroll
    for (int u = 0; u < P::unroll; u++) {
        nd_i64 by;
        auto value = P::evaluate(p, batch.inputs[u], batch.points[u], 0, by);
        auto *target = P::template displaced<typename P::value>(p, batch.points[u], 0, 0, by);
        if (!batch.points[u].live) continue;
        if constexpr (P::keeps_largest)
            atomicMax((long long *)target, (long long)value);
        else
            *target = value;
    }
}

/* A square of a plane whose x is fastest in the output, and whose y is fastest in the tiled inputs.
 * Space 1 is the plane, with divisors that count tiles; space 0 holds the other dimensions. */
template <class P> struct nd_tile {
    using index = typename P::index;
    static constexpr int side = P::tile_side, rows = ND_BLOCK_THREADS / side, turns = side / rows;
    typename P::point corner;
    int width, height;

    ND_DEVICE explicit nd_tile(const typename P::parameters &p) {
        index flat = blockIdx.x;
        width = cut(p, 0, flat);
        height = cut(p, 1, flat);
        corner = P::template walk<0>(p, corner, flat);
    }

    ND_DEVICE int cut(const typename P::parameters &p, int d, index &flat) {
        const auto &along = P::dimension_of(p, 1, d);
        index rest = P::divide(flat, along.divisor);
        index first = (flat - rest * (index)along.divisor.extent) * side;
        P::advance(corner, along, first);
        flat = rest;
        return (int)nd_least<index>((index)p.geometry.counts[d] - first, side);
    }

    ND_DEVICE typename P::point at(const typename P::parameters &p, int x, int y) const {
        typename P::point point = corner;
        point.live = x < width && y < height;
        P::advance(point, P::dimension_of(p, 1, 0), nd_least(x, width - 1));
        P::advance(point, P::dimension_of(p, 1, 1), nd_least(y, height - 1));
        return point;
    }

    /* The padding spreads a column over the banks. */
    template <class Input> static ND_DEVICE auto &cell(int x, int y) {
        __shared__ typename Input::element cells[side][side + 1];
        return cells[x][y];
    }

    template <class Input> ND_DEVICE void stage(const typename P::parameters &p, Input &) const {
        if constexpr (Input::access == ND_ACCESS_TILED) {
            const auto *data = (const typename Input::element *)p.places[Input::operand].data;
            int x = threadIdx.x / side, y = threadIdx.x % side;
            typename Input::element column[turns];
#pragma unroll
            for (int i = 0; i < turns; i++)
                column[i] = data[at(p, x + i * rows, y).offsets[Input::operand]];
#pragma unroll
            for (int i = 0; i < turns; i++) cell<Input>(x + i * rows, y) = column[i];
        }
    }

    template <class Input> static ND_DEVICE void fetch(Input &input, int x, int y) {
        if constexpr (Input::access == ND_ACCESS_TILED) input.lanes[0] = cell<Input>(x, y);
    }
};

template <class P> ND_DEVICE void nd_map_tiles(const typename P::parameters &p) {
    nd_tile<P> tile(p);
    nd_batch<P> batch;
    batch.inputs[0].each([&](auto &input) { tile.stage(p, input); });
    __syncthreads();
    int x = threadIdx.x % tile.side;
#pragma unroll 1
    for (int top = threadIdx.x / tile.side; top < tile.height; top += P::unroll * tile.rows) {
#pragma unroll
        for (int u = 0; u < P::unroll; u++) {
            int y = top + u * tile.rows;
            batch.points[u] = tile.at(p, x, y);
            batch.inputs[u].each([&](auto &input) { tile.fetch(input, x, y); });
        }
        batch.load(p);
        batch.evaluate_and_store(p);
    }
}
