/* Reductions. Lane groups stride over the folded packs; where there are too few kept packs to
 * fill the device, rows of the grid split the work and a second kernel joins their partial results.
 * Nothing depends on timing, so results repeat. */
#pragma once

#include "refold.cuh"

/* The running results of one kept pack. */
template <class P> struct nd_results {
    using fold = typename P::fold;
    using state = typename fold::state;
    static constexpr int width = P::lane_space == 0 ? P::lanes : 1;
    typename P::index kept;
    typename P::point at;
    nd_total<fold> totals[width];

    ND_DEVICE void start(const typename P::parameters &p, typename P::index pack) {
        kept = pack;
        at = P::template locate<0>(p, {}, pack);
    }

    ND_DEVICE state *partials(const nd_geometry &geometry, unsigned split) const {
        return (state *)geometry.partials + (split * geometry.counts[0] + kept) * width;
    }

    /* Adds the packs of a batch from `first` up to `end`. */
    ND_DEVICE void add(const typename P::parameters &p, const nd_batch<P> &batch, int first,
                       int end) {
#pragma unroll
        for (int w = 0; w < width; w++) {
            state sum = fold::identity();
            ND_UNROLL_PACKS
            for (int u = first; u < end; u++) {
                state part = fold_pack(p, batch, u, w);
                if (u == first)
                    sum = part;
                else if (batch.points[u].live)
                    sum = fold::merge(sum, part);
            }
            totals[w].add(sum);
        }
    }

    static ND_DEVICE typename P::value term(const typename P::parameters &p, typename P::value x) {
        if constexpr (fold::refolds) x = fold::term(p.geometry, x);
        return x;
    }

    static ND_DEVICE state fold_pack(const typename P::parameters &p, const nd_batch<P> &batch,
                                     int u, int w) {
        const typename P::point &pack = batch.points[u];
        state sum = fold::lift(term(p, batch.evaluate(p, u, w)), pack.position);
        ND_UNROLL_PACKS
        for (int lane = 1; lane < P::lanes_in(p) / width; lane++) {
            state next = fold::lift(term(p, batch.evaluate(p, u, lane)), pack.position + lane);
            if (lane < pack.count) sum = fold::merge(sum, next);
        }
        return sum;
    }

    /* Returns a bit for each result that is not sound, and is the same for all of a group. */
    ND_DEVICE unsigned deliver(const typename P::parameters &p, const nd_fold_group &group,
                               bool partial) {
        state sums[width];
        unsigned unsound = 0;
#pragma unroll
        for (int w = 0; w < width; w++) {
            sums[w] = group.scan<fold>(totals[w].value).all;
            if constexpr (fold::refolds) unsound |= !fold::is_sound(p.geometry, sums[w]) << w;
        }
        if (group.member == 0 && at.live) store(p, sums, partial);
        return at.live ? unsound : 0;
    }

    ND_DEVICE void store(const typename P::parameters &p, const state (&sums)[width],
                         bool partial) const {
        typename fold::result values[width];
#pragma unroll
        for (int w = 0; w < width; w++) {
            if (partial)
                partials(p.geometry, blockIdx.y)[w] = sums[w];
            else if constexpr (fold::refolds)
                values[w] = nd_canonical(nd_finish_sum(sums[w], fold::rule(p.geometry)));
            else
                values[w] = nd_canonical(fold::finish(sums[w]));
        }
        if (!partial) P::output::store(p, at, values);
    }

    /* This member's share of the packs, as nd_reduce_batches deals them out. */
    ND_DEVICE nd_extended extend_share(const typename P::parameters &p, const nd_fold_group &group,
                                       unsigned depth, int w) const {
        nd_extended total = fold::extended::identity();
#pragma unroll 1
        for (nd_u64 step = 0;; step++) {
            nd_u64 batch = step / depth * gridDim.y + blockIdx.y;
            nd_u64 index = (batch * depth + step % depth) * group.size + group.member;
            if (index >= p.geometry.counts[1]) break;
            nd_lone_pack<P> pack(p, at, (typename P::index)index);
            int end = P::lane_space == 0 ? w + 1 : pack.at.count;
#pragma unroll 1
            for (int lane = w; lane < end; lane++)
                total = fold::extended::merge(
                    total, fold::extend_term(p.geometry, pack.evaluate(p, lane)));
        }
        return total;
    }

    ND_DEVICE void store_extended(const typename P::parameters &p, int w, nd_extended total,
                                  bool partial) const {
        if (partial)
            fold::extended_partial(p.geometry, width,
                                   (blockIdx.y * p.geometry.counts[0] + kept) * width + w) = total;
        else if (w == 0 || w < at.count)
            ((state *)p.places[0].data)[P::lane_offset(p, at, 0, w)] =
                fold::narrow(p.geometry, total);
    }
};

/* Computes again the results of `Kept` packs that have a bit in `unsound`: from the operands, or if
 * `Joins` from the partial results. */
template <class P, int Kept, bool Joins>
ND_SELDOM void nd_refold(const typename P::parameters &p, unsigned unsound) {
    using fold = typename P::fold;
    constexpr int width = nd_results<P>::width;
    nd_fold_group group(p.geometry);
#pragma unroll 1
    for (int i = 0; i < Kept * width; i++) {
        bool is_mine = unsound >> i & 1;
        if (!group.any(is_mine)) continue;
        int w = i % width;
        nd_results<P> results;
        results.start(p, ((typename P::index)blockIdx.x * Kept + i / width) * group.groups +
                             group.number);
        nd_extended total = fold::extended::identity();
        if constexpr (Joins)
            total =
                fold::extend_partials(p.geometry, group, width, (nd_u64)results.kept * width + w,
                                      is_mine ? p.geometry.splits : 0);
        else if (is_mine)
            total = results.extend_share(p, group, P::unroll_in(p) / Kept, w);
        total = fold::extended::scan(group, total).all;
        if (is_mine && group.member == 0)
            results.store_extended(p, w, total, Kept == 1 && gridDim.y > 1);
    }
}

/* A batch spans one kept pack and several folded ones, or `Kept` kept packs and one folded. */
template <class P, int Kept> ND_DEVICE void nd_reduce_batches(const typename P::parameters &p) {
    using index = typename P::index;
    const int depth = P::unroll_in(p) / Kept;
    nd_fold_group group(p.geometry);
    nd_results<P> results[Kept];
#pragma unroll
    for (int k = 0; k < Kept; k++)
        results[k].start(p, ((index)blockIdx.x * Kept + k) * group.groups + group.number);
    index count = (index)p.geometry.counts[1], reach = group.size * depth;
#pragma unroll 1
    for (index first = blockIdx.y * reach + group.member; first < count;
         first += gridDim.y * reach) {
        nd_batch<P> batch;
        ND_UNROLL_PACKS
        for (int u = 0; u < P::unroll_in(p); u++)
            batch.points[u] = Kept == 1
                                  ? P::template locate<1>(p, results[0].at, first + u * group.size)
                                  : P::template locate<1>(p, results[u].at, first);
        batch.load(p);
#pragma unroll
        for (int k = 0; k < Kept; k++) results[k].add(p, batch, k * depth, (k + 1) * depth);
    }
    static_assert(Kept * nd_results<P>::width <= 32, "each result has a bit");
    unsigned unsound = 0;
#pragma unroll
    for (int k = 0; k < Kept; k++)
        unsound |= results[k].deliver(p, group, Kept == 1 && gridDim.y > 1)
                   << k * nd_results<P>::width;
    if constexpr (P::fold::refolds)
        if (group.any(unsound)) nd_refold<P, Kept, false>(p, unsound);
}

template <class P> ND_DEVICE void nd_reduce_long(const typename P::parameters &p) {
    nd_reduce_batches<P, 1>(p);
}

/* For folds too short to keep several loads in flight. They are never split. */
template <class P> ND_DEVICE void nd_reduce_short(const typename P::parameters &p) {
    nd_reduce_batches<P, P::unroll>(p);
}

template <class P> ND_DEVICE void nd_reduce_partials(const typename P::parameters &p) {
    nd_fold_group group(p.geometry);
    nd_results<P> results;
    results.start(p, (typename P::index)blockIdx.x * group.groups + group.number);
    unsigned splits = results.at.live ? p.geometry.splits : 0;
    ND_UNROLL_SPLITS
    for (unsigned split = group.member; split < splits; split += group.size)
#pragma unroll
        for (int w = 0; w < results.width; w++)
            results.totals[w].add(results.partials(p.geometry, split)[w]);
    unsigned unsound = results.deliver(p, group, false);
    if constexpr (P::fold::refolds)
        if (group.any(unsound)) nd_refold<P, 1, true>(p, unsound);
}
