#include "two_stage.h"

#include "band_stages.h"
#include "forms.h"
#include "grid_stages.h"
#include "householder/steps.h"
#include "householder/tiles.h"
#include "stages.h"

#include <nd/plugin/blas.h>

enum { WIDTH = ND_BAND_WIDTH, PAIR = 2 * WIDTH };

/* W is kept without the matrix's headroom, and so at about the size of V. */
static const double lift = 1 << ND_GRID_HEADROOM;

static int64_t positions_in(int64_t n) { return nd_blocks_for(n - 1, WIDTH); }
static int64_t span_of(const nd_two_stage *self) { return self->sizes.tile_positions * WIDTH; }

static int64_t chunks_in(const nd_two_stage *self) {
    return nd_blocks_for(self->n - 1, span_of(self));
}

bool nd_two_stage_fits(const nd_device_info *device, int64_t n) {
    return nd_cluster_tile_variant(n, device->cluster_blocks) < ND_CLUSTER_TILE_SHAPES &&
           positions_in(n) <= (int64_t)device->multiprocessors * ND_CHASE_BLOCKS_AT_ONCE;
}

void nd_two_stage_take_zeros(nd_two_stage *self, bool with_vectors) {
    int64_t chunks = chunks_in(self), span = span_of(self);
    self->messages =
        nd_walk_take(self->walk, self->dtype, ND_CHASE_MESSAGE_ROWS, 2 * positions_in(self->n));
    self->tiles =
        with_vectors ? nd_walk_take(self->walk, self->dtype, span * span, chunks * (chunks + 1) / 2)
                     : ND_NO_OPERAND;
}

void nd_two_stage_take_room(nd_two_stage *self) {
    int64_t terms = self->sizes.delayed_panels * PAIR;
    self->terms = nd_walk_take_aligned(self->walk, self->dtype, self->n, terms);
    self->twins = nd_walk_take_aligned(self->walk, self->dtype, self->n, terms);
    self->products = nd_walk_take(self->walk, self->dtype, terms, WIDTH);
    self->exponents = nd_walk_take(self->walk, ND_I32, WIDTH, 1);
}

/* Brings so many columns from `first` on up to date with the pending terms. */
static nd_status update(const nd_two_stage *self, nd_operand a, int64_t pending, int64_t first,
                        int64_t columns) {
    int64_t rows = self->n - first;
    if (pending == 0) return ND_OK;
    return nd_walk_multiply_to(
        self->walk, ND_ACCURACY_NORMWISE, nd_view_block(a, first, first, rows, columns), -1 / lift,
        nd_view_block(self->terms, first, 0, rows, pending),
        nd_view_transposed(nd_view_block(self->twins, first, 0, columns, pending)), 1,
        ND_BLAS_CONJUGATE_B);
}

static nd_status project(const nd_two_stage *self, nd_operand x, nd_operand y,
                         nd_operand *products) {
    *products = nd_view_packed(self->products.data, self->dtype, x.columns, y.columns);
    return nd_walk_multiply_to(self->walk, ND_ACCURACY_NORMWISE, *products, 1,
                               nd_view_transposed(x), y, 0, ND_BLAS_CONJUGATE_A);
}

/* Leaves R in the panel, and V in `v` and in `kept`. */
static nd_status factor_panel(const nd_two_stage *self, nd_operand panel, nd_operand v,
                              nd_operand gains, nd_operand kept) {
    nd_reflectors q = {v, nd_view_block(gains, 0, 0, nd_smaller(v.rows, WIDTH), 1),
                       .exponents = self->exponents};
    ND_TRY(nd_walk_factor_in_clusters(self->walk, panel, ND_NO_OPERAND, &q, 0, WIDTH));
    return nd_walk_launch(
        self->walk,
        &(nd_kernel_launch){.name.id = ND_KERNEL_BAND_PANEL_STEP,
                            .grid = {nd_blocks_for(v.rows, ND_BAND_PANEL_THREADS), WIDTH},
                            .starts_early = true,
                            .integers = {ND_CLOSE_PANEL},
                            .operands = {[ND_PANEL_V_AND_W] = v,
                                         [ND_PANEL_GAINS] = nd_view_read(gains),
                                         [ND_PANEL_R] = panel,
                                         [ND_PANEL_R_EXPONENTS] = nd_view_read(self->exponents),
                                         [ND_PANEL_KEPT] = kept}});
}

/* Adds W to the V that follows the pending terms. `rest` is the matrix from row and column `top`.
 */
static nd_status complete_terms(const nd_two_stage *self, nd_operand rest, int64_t pending,
                                int64_t top, nd_operand gains) {
    nd_walk *walk = self->walk;
    nd_operand both = nd_view_block(self->terms, top, pending, rest.rows, PAIR), products;
    nd_operand v = nd_view_block(both, 0, 0, rest.rows, WIDTH), y = nd_view_from(both, 0, WIDTH);
    ND_TRY(nd_walk_multiply_to(walk, ND_ACCURACY_NORMWISE, y, lift, rest, v, 0, 0));
    if (pending > 0) {
        ND_TRY(project(self, nd_view_block(self->twins, top, 0, rest.rows, pending), v, &products));
        ND_TRY(nd_walk_multiply_to(walk, ND_ACCURACY_NORMWISE, y, -1,
                                   nd_view_block(self->terms, top, 0, rest.rows, pending), products,
                                   1, 0));
    }
    ND_TRY(project(self, v, both, &products));
    nd_operand twin = nd_view_block(self->twins, top, pending, rest.rows, PAIR);
    return nd_walk_launch(
        walk, &(nd_kernel_launch){.name.id = ND_KERNEL_BAND_PANEL_STEP,
                                  .grid = {nd_blocks_for(rest.rows, ND_BAND_PANEL_ROWS)},
                                  .starts_early = true,
                                  .integers = {ND_FINISH_PANEL},
                                  .operands = {[ND_PANEL_V_AND_W] = both,
                                               [ND_PANEL_GAINS] = nd_view_read(gains),
                                               [ND_PANEL_TWIN] = twin,
                                               [ND_PANEL_PRODUCTS] = nd_view_read(products)}});
}

/* Several panels are applied together, so that each of them reads the matrix only once. */
static nd_status reduce_to_band(const nd_two_stage *self, nd_operand a, nd_operand reflectors,
                                nd_operand gains) {
    int64_t first = 0, pending = 0;
    for (; first + WIDTH + 1 < self->n; first += WIDTH, pending += PAIR) {
        int64_t top = first + WIDTH, rows = self->n - top;
        bool is_full = pending == self->terms.columns;
        ND_TRY(update(self, a, pending, first, is_full ? self->n - first : WIDTH));
        if (is_full) pending = 0;
        nd_operand own_gains = nd_view_block(gains, first, 0, WIDTH, 1);
        ND_TRY(factor_panel(self, nd_view_block(a, top, first, rows, WIDTH),
                            nd_view_block(self->terms, top, pending, rows, WIDTH), own_gains,
                            nd_view_block(reflectors, top, first, rows, WIDTH)));
        ND_TRY(complete_terms(self, nd_view_from(a, top, top), pending, top, own_gains));
    }
    return update(self, a, pending, first, self->n - first);
}

nd_status nd_two_stage_reduce(const nd_two_stage *self, nd_operand a, nd_operand reflectors,
                              nd_operand gains, nd_operand band) {
    ND_TRY(reduce_to_band(self, a, reflectors, gains));
    return nd_walk_launch(self->walk,
                          &(nd_kernel_launch){.name.id = ND_KERNEL_CHASE_BULGES,
                                              .grid = {(unsigned)positions_in(self->n)},
                                              .team = ND_TEAM_GRID,
                                              .integers = {(int)self->sizes.tile_positions},
                                              .operands = {[ND_CHASE_MATRIX] = nd_view_read(a),
                                                           [ND_CHASE_TILES] = self->tiles,
                                                           [ND_CHASE_BAND] = band,
                                                           [ND_CHASE_MESSAGES] = self->messages}});
}

/* A tile follows those of later sweeps and of earlier positions, so each launch takes a wavefront.
 */
nd_status nd_two_stage_undo_chase(const nd_two_stage *self, nd_operand vectors) {
    int positions = (int)self->sizes.tile_positions, last = (int)chunks_in(self) - 1;
    int columns = ND_SWEEP_THREADS / positions * ND_PACKET_BYTES / nd_spectral_bytes(self->dtype);
    for (int front = 0; front <= 2 * last; front++) {
        int pass = front > last ? front - last : 0;
        ND_TRY(nd_walk_launch(
            self->walk,
            &(nd_kernel_launch){
                .name.id = ND_KERNEL_APPLY_SWEEPS,
                .grid = {nd_blocks_for(vectors.columns, columns), (unsigned)(front / 2 - pass + 1)},
                .integers = {[ND_TILE_POSITIONS] = positions,
                             [ND_TILE_CHUNK] = last - front + pass,
                             [ND_TILE_PASS] = pass},
                .operands = {
                    [ND_SWEEP_VECTORS] = vectors, [ND_SWEEP_TILES] = nd_view_read(self->tiles)}}));
    }
    return ND_OK;
}
