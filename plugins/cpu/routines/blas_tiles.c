#include "blas_tiles.h"

/* Each tile packs its own copy of the factors, which costs little from this side on. Smaller tiles
 * are one to a thread, and larger ones are cut further, for a thread that falls behind. */
enum { AMPLE_SIDE = 512, MOST_TILES_PER_THREAD = 4 };

/* The result is taken as `rows` x `columns`, and an extent of 1 is not cut. */
typedef struct tiling {
    const nd_host_library *library;
    nd_form_runner *run;
    const nd_blas_form *form;
    int64_t matrix;
    int64_t rows, columns, height, width;
    int64_t down; /* the tiles in a column of them */
} tiling;

static void skip_rows(nd_blas_matrix *x, int64_t count) {
    x->offset += count * (x->transposition == ND_AS_STORED ? 1 : x->pitch);
}

static void skip_columns(nd_blas_matrix *x, int64_t count) {
    x->offset += count * (x->transposition == ND_AS_STORED ? x->pitch : 1);
}

/* A vector that runs backwards is pointed at by its last element. */
static void take_elements(nd_blas_matrix *x, int64_t length, int64_t first, int64_t count) {
    x->offset += (x->pitch < 0 ? first + count - length : first) * x->pitch;
}

static void measure(tiling *self) {
    const nd_blas_form *form = self->form;
    self->rows = self->columns = 1;
    switch (form->entry) {
    case ND_ENTRY_GEMM: self->rows = form->m, self->columns = form->n; break;
    case ND_ENTRY_GEMV:
        self->rows = form->a.transposition == ND_AS_STORED ? form->m : form->n;
        break;
    case ND_ENTRY_GER:
    case ND_ENTRY_GERC: self->columns = form->n; break;
    case ND_ENTRY_SYMM:
    case ND_ENTRY_HEMM:
    case ND_ENTRY_TRMM:
    case ND_ENTRY_TRSM:
        if (form->right)
            self->rows = form->m;
        else
            self->columns = form->n;
        break;
    default: break;
    }
}

static void keep_rows(nd_blas_form *form, int64_t of, int64_t first, int64_t count) {
    bool is_gemv = form->entry == ND_ENTRY_GEMV;
    *(is_gemv && form->a.transposition != ND_AS_STORED ? &form->n : &form->m) = count;
    if (is_gemv || form->entry == ND_ENTRY_GEMM) skip_rows(&form->a, first);
    if (form->entry == ND_ENTRY_SYMM || form->entry == ND_ENTRY_HEMM) skip_rows(&form->b, first);
    if (is_gemv)
        take_elements(&form->c, of, first, count);
    else
        skip_rows(&form->c, first);
}

static void keep_columns(nd_blas_form *form, int64_t first, int64_t count) {
    if (form->entry == ND_ENTRY_GER || form->entry == ND_ENTRY_GERC)
        take_elements(&form->b, form->n, first, count);
    else if (form->entry != ND_ENTRY_TRMM && form->entry != ND_ENTRY_TRSM)
        skip_columns(&form->b, first);
    skip_columns(&form->c, first);
    form->n = count;
}

static void run_tile(void *shared, int slot, int64_t index) {
    (void)slot;
    const tiling *self = shared;
    nd_blas_form tile = *self->form;
    int64_t i = index % self->down * self->height, j = index / self->down * self->width;
    if (self->rows > 1) keep_rows(&tile, self->rows, i, nd_smaller(self->height, self->rows - i));
    if (self->columns > 1) keep_columns(&tile, j, nd_smaller(self->width, self->columns - j));
    tile.a.offset += self->matrix * tile.a.operand->batch_stride;
    tile.c.offset += self->matrix * tile.c.operand->batch_stride;
    if (tile.entry != ND_ENTRY_TRMM && tile.entry != ND_ENTRY_TRSM)
        tile.b.offset += self->matrix * tile.b.operand->batch_stride;
    self->run(self->library, &tile, 1);
}

/* Of the grids of at most `tiles`, the one whose tiles have the least to compute and to pack. */
static void choose_grid(tiling *self, int64_t tiles) {
    enum { PACKING_COST = 24 };
    double least = -1;
    for (int64_t down = 1; down <= tiles; down++) {
        int64_t height = nd_smaller(nd_part_length(self->rows, down), self->rows);
        int64_t width = nd_smaller(nd_part_length(self->columns, tiles / down), self->columns);
        double cost = (double)(height + PACKING_COST) * (double)(width + PACKING_COST);
        if (least >= 0 && cost >= least) continue;
        least = cost;
        self->height = height;
        self->width = width;
    }
}

static int64_t tiles_per_thread(const tiling *self, int threads) {
    int64_t ample =
        nd_part_count(self->rows, AMPLE_SIDE) * nd_part_count(self->columns, AMPLE_SIDE);
    return ample / threads < 1 ? 1 : nd_smaller(ample / threads, MOST_TILES_PER_THREAD);
}

/* The team was chosen for the whole call, of which a block of a long sum may be a small part. */
static int threads_for(nd_host_team team, const nd_blas_form *form) {
    if (team.threads == 1 || form->entry != ND_ENTRY_GEMV) return team.threads;
    double bytes =
        (double)(form->m * form->n) * (double)nd_dtype_describe(form->a.operand->dtype)->bytes;
    return (int)nd_smaller(
        team.threads, nd_thread_pool_deserved(team.library->pool, bytes / ND_BYTES_PER_NANOSECOND));
}

void nd_blas_run_in_tiles(nd_host_team team, nd_form_runner *run, const nd_blas_form *form,
                          int64_t batch) {
    tiling self = {team.library, run, form, .rows = 1, .columns = 1};
    team.threads = threads_for(team, form);
    if (team.threads > 1) measure(&self);
    if (self.rows == 1 && self.columns == 1) {
        run(team.library, form, batch);
        return;
    }
    choose_grid(&self, team.threads * tiles_per_thread(&self, team.threads));
    self.down = nd_part_count(self.rows, self.height);
    int64_t tiles = self.down * nd_part_count(self.columns, self.width);
    for (; self.matrix < batch; self.matrix++) nd_host_team_run(team, run_tile, &self, tiles);
}
