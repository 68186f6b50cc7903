/* Scans. A lane group walks along a chunk of a row, a pack for each member at a time. When rows are
 * split into several chunks, the kernel runs twice, and the first time only totals each chunk. */
#pragma once

#include "refold.cuh"

template <class P> struct nd_row_scan {
    using index = typename P::index;
    using value = typename P::value;
    using fold = typename P::fold;
    const typename P::parameters &p;
    nd_fold_group group;
    index kept;
    typename P::point row;
    nd_total<fold> carry;
    bool is_sound = true; /* all that this thread has stored */

    ND_DEVICE explicit nd_row_scan(const typename P::parameters &parameters)
        : p(parameters), group(p.geometry), kept((index)blockIdx.x * group.groups + group.number),
          row(P::template locate<0>(p, {}, kept)) {}

    ND_DEVICE value &chunk_total(unsigned chunk) const {
        return ((value *)p.geometry.partials)[chunk * p.geometry.counts[0] + kept];
    }

    ND_DEVICE void carry_earlier_chunks() {
        nd_total<fold> earlier;
        for (unsigned chunk = group.member; row.live && chunk < blockIdx.y; chunk += group.size)
            earlier.add(chunk_total(chunk));
        carry.add(group.scan<fold>(earlier.value).all);
    }

    /* A step waits for its loads and then for its group, so the next one's are started early. */
    ND_DEVICE void step(index pack, index next) {
        nd_batch<P> batch;
        const typename P::point &at = batch.points[0] = P::template locate<1>(p, row, pack);
        batch.load(p);
        if (next != pack)
            batch.inputs[0].each(
                [&](auto &input) { input.prefetch(p, P::template locate<1>(p, row, next)); });
        value running[P::lanes];
        running[0] = batch.evaluate(p, 0, 0);
        ND_UNROLL_PACKS
        for (int lane = 1; lane < P::lanes_in(p); lane++)
            running[lane] = fold::merge(running[lane - 1], batch.evaluate(p, 0, lane));
        /* Spare lanes and packs come after the row's end, so nothing that is stored sees them. */
        if (p.geometry.totals_only) return carry.add(running[P::lanes_in(p) - 1]);
        nd_group_scan<value> scan = group.scan<fold>(running[P::lanes_in(p) - 1]);
        value before = fold::merge(carry.value, scan.before);
        ND_UNROLL_PACKS
        for (int lane = 0; lane < P::lanes_in(p); lane++)
            if (pack > 0) running[lane] = fold::merge(before, running[lane]);
        P::output::store_in_pairs(p, at, running);
        if constexpr (fold::refolds) {
            ND_UNROLL_PACKS
            for (int lane = 0; lane < P::lanes_in(p); lane++)
                is_sound &=
                    !at.live || lane >= at.count || fold::is_sound(p.geometry, running[lane]);
        }
        carry.add(scan.all);
    }
};

/* Goes over a chunk again in an extended range. The threads with `is_mine` store what they find. */
template <class P>
ND_SELDOM void nd_rescan(const typename P::parameters &p, typename P::index begin,
                         typename P::index end, bool is_mine) {
    using fold = typename P::fold;
    using extended = typename fold::extended;
    const nd_geometry &geometry = p.geometry;
    const nd_row_scan<P> scan(p);
    const nd_fold_group &group = scan.group;
    unsigned earlier = scan.row.live && !geometry.totals_only ? blockIdx.y : 0;
    nd_extended carry =
        extended::scan(group, fold::extend_partials(geometry, group, 1, scan.kept, earlier)).all;
#pragma unroll 1
    for (typename P::index first = begin; first < end; first += group.size) {
        nd_lone_pack<P> pack(p, scan.row, first + group.member);
        typename P::value values[P::lanes];
        nd_extended running = extended::identity();
#pragma unroll 1
        for (int lane = 0; lane < P::lanes_in(p); lane++) {
            values[lane] = pack.evaluate(p, lane);
            running = extended::merge(running, fold::extend_term(geometry, values[lane]));
        }
        nd_group_scan<nd_extended> sums = extended::scan(group, running);
        running = extended::merge(carry, sums.before);
        carry = extended::merge(carry, sums.all);
        if (!is_mine || geometry.totals_only) continue;
#pragma unroll 1
        for (int lane = 0; lane < P::lanes_in(p); lane++) {
            running = extended::merge(running, fold::extend_term(geometry, values[lane]));
            values[lane] = fold::narrow(geometry, running);
        }
        P::output::store(p, pack.at, values);
    }
    if (is_mine && geometry.totals_only)
        fold::extended_partial(geometry, 1, blockIdx.y * geometry.counts[0] + scan.kept) = carry;
}

template <class P> ND_DEVICE void nd_scan(const typename P::parameters &p) {
    using index = typename P::index;
    nd_row_scan<P> scan(p);
    if (!p.geometry.totals_only && blockIdx.y > 0) scan.carry_earlier_chunks();
    index begin = blockIdx.y * (index)p.geometry.chunk;
    index end = nd_least(begin + (index)p.geometry.chunk, (index)p.geometry.counts[1]);
    /* The totals are taken backwards, which leaves in the L2 cache what the second launch reads
     * first. */
    const index size = scan.group.size, stride = p.geometry.totals_only ? -size : size;
    index pack = (p.geometry.totals_only ? end - size : begin) + scan.group.member;
#pragma unroll 1
    for (index first = begin; first < end; first += size, pack += stride)
        scan.step(pack, first + size < end ? pack + stride : pack);
    if (p.geometry.totals_only) {
        auto total = scan.group.template scan<typename P::fold>(scan.carry.value).all;
        if (scan.group.member == 0 && scan.row.live) {
            scan.chunk_total(blockIdx.y) = total;
            if constexpr (P::fold::refolds) scan.is_sound = P::fold::is_sound(p.geometry, total);
        }
    }
    if constexpr (P::fold::refolds)
        if (scan.group.any(!scan.is_sound)) nd_rescan<P>(p, begin, end, !scan.is_sound);
}
