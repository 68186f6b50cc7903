/* The steps of nearest.h, which includes this file once for each dtype. */

/* One coordinate of a group's points. */
typedef struct {
    alignas(16) ND_REAL of[ND_NEAREST_GROUP];
} ND_TYPED(nd_coordinates);

/* The first coordinate of a point; the next are a group's length apart. */
ND_NEAREST_STEP ND_REAL *ND_TYPED(nd_packed_point)(const nd_packed_set *set, int64_t matrix,
                                                   int64_t row) {
    int64_t group = (set->given.batch_stride ? matrix * set->groups : 0) + row / ND_NEAREST_GROUP;
    return (ND_REAL *)set->packed + group * set->given.columns * ND_NEAREST_GROUP +
           row % ND_NEAREST_GROUP;
}

/* The last point fills up its group. */
ND_NEAREST_STEP void ND_TYPED(nd_pack_point)(const nd_packed_set *set, int64_t step) {
    const nd_operand *given = &set->given;
    int64_t rows = set->groups * ND_NEAREST_GROUP, matrix = step / rows, row = step % rows;
    const ND_REAL *from = (const ND_REAL *)given->data + matrix * given->batch_stride +
                          (row < given->rows ? row : given->rows - 1) * given->row_stride;
    ND_REAL *to = ND_TYPED(nd_packed_point)(set, matrix, row);
    ND_NEAREST_ROLLED
    for (int64_t i = 0; i < given->columns; i++)
        to[i * ND_NEAREST_GROUP] = from[i * given->column_stride];
}

ND_NEAREST_STEP double ND_TYPED(nd_scaled_square)(const ND_REAL *x, const ND_REAL *y,
                                                  int64_t dimensions, double scale) {
    double sum = 0;
    ND_NEAREST_ROLLED
    for (int64_t i = 0; i < dimensions * ND_NEAREST_GROUP; i += ND_NEAREST_GROUP) {
        double difference = ((double)x[i] - (double)y[i]) * scale;
        sum = fma(difference, difference, sum);
    }
    return sum;
}

ND_NEAREST_STEP nd_neighbour ND_TYPED(nd_measure)(const ND_REAL *x, const ND_REAL *y,
                                                  int64_t dimensions, int64_t index) {
    double sum = ND_TYPED(nd_scaled_square)(x, y, dimensions, 1), distance = sqrt(sum);
    if (sum < 0x1p-900 || sum > DBL_MAX) {
        double scale = sum < 1 ? 0x1p600 : 0x1p-600;
        distance = sqrt(ND_TYPED(nd_scaled_square)(x, y, dimensions, scale)) / scale;
    }
    nd_neighbour neighbour = {UINT64_C(0x7ff8000000000000), index};
    if (!isnan(distance)) memcpy(&neighbour.distance, &distance, sizeof distance);
    return neighbour;
}

/* Offers the points of a group that are in the mask to a query's heap. Returns a bound that the
 * rounded sum of squares of any point that belongs there does not exceed: NaN or infinity if all
 * may.
 */
ND_NEAREST_STEP ND_REAL ND_TYPED(nd_offer_points)(const nd_nearest_search *self, int64_t matrix,
                                                  int64_t query, int64_t part, int64_t group,
                                                  unsigned mask) {
    int64_t dimensions = self->points.given.columns, row = group * ND_NEAREST_GROUP;
    const ND_REAL *x = ND_TYPED(nd_packed_point)(&self->queries, matrix, query);
    const ND_REAL *y = ND_TYPED(nd_packed_point)(&self->points, matrix, row);
    nd_neighbour *heap = nd_heap_of(self, matrix, query, part);
    ND_NEAREST_ROLLED
    for (; mask && row < self->points.given.rows; mask >>= 1, row++, y++) {
        if (!(mask & 1)) continue;
        nd_neighbour next = ND_TYPED(nd_measure)(x, y, dimensions, row);
        if (nd_is_nearer(next, heap[0])) nd_replace_farthest(heap, self->indices.columns, next);
    }
    double farthest = nd_distance_of(heap[0]), terms = (double)dimensions + 4;
    return (ND_REAL)(farthest * farthest * (1 + 2 * terms * ND_REAL_EPSILON) + terms * ND_REAL_MIN);
}

ND_NEAREST_STEP void ND_TYPED(nd_search_part)(const nd_nearest_search *self, int64_t step) {
    enum { QUERIES = ND_NEAREST_QUERIES_AT_ONCE, GROUP = ND_NEAREST_GROUP };
    int64_t first = step % self->steps_in_part * QUERIES, parts = self->parts;
    int64_t part = step / self->steps_in_part % parts, matrix = step / self->steps_in_part / parts;
    int64_t groups = self->points.groups, dimensions = self->points.given.columns;
    int64_t queries = self->queries.given.rows - first;
    const ND_REAL *x = ND_TYPED(nd_packed_point)(&self->queries, matrix, first);
    const ND_TYPED(nd_coordinates) *points =
        (const ND_TYPED(nd_coordinates) *)ND_TYPED(nd_packed_point)(&self->points, matrix, 0);

    const nd_neighbour nobody = {UINT64_MAX, INT64_MAX};
    ND_REAL bounds[QUERIES];
    ND_NEAREST_UNROLLED
    for (int q = 0; q < QUERIES; q++) {
        bounds[q] = INFINITY;
        ND_NEAREST_ROLLED
        for (int64_t i = 0; q < queries && i < self->indices.columns; i++)
            nd_heap_of(self, matrix, first + q, part)[i] = nobody;
    }
    int64_t group = part * self->group_step % groups, hop = parts * self->group_step % groups;
    for (int64_t left = groups - part; left > 0; left -= parts) {
        ND_REAL squares[QUERIES][GROUP] = {{0}};
        const ND_TYPED(nd_coordinates) *next = points + group * dimensions;
        const ND_REAL *own = x;
        for (int i = (int)dimensions; i > 0; i--, own += GROUP) {
            ND_TYPED(nd_coordinates) y = *next++;
            ND_NEAREST_UNROLLED
            for (int q = 0; q < QUERIES; q++) {
                ND_NEAREST_UNROLLED
                for (int j = 0; j < GROUP; j++)
                    squares[q][j] = ND_ADD_SQUARE(squares[q][j], own[q] - y.of[j]);
            }
        }
        ND_NEAREST_UNROLLED
        for (int q = 0; q < QUERIES; q++) {
            int all_beyond = 1;
            ND_NEAREST_UNROLLED
            for (int j = 0; j < GROUP; j++) all_beyond &= squares[q][j] > bounds[q];
            if (all_beyond || q >= queries) continue;
            unsigned mask = 0;
            ND_NEAREST_UNROLLED
            for (int j = 0; j < GROUP; j++) mask |= (squares[q][j] > bounds[q] ? 0U : 1U) << j;
            bounds[q] = ND_TYPED(nd_offer_points)(self, matrix, first + q, part, group, mask);
        }
        group += group < groups - hop ? hop : hop - groups;
    }
}

ND_NEAREST_STEP void ND_TYPED(nd_merge_parts)(const nd_nearest_search *self, int64_t step) {
    const nd_operand *distances = &self->distances, *indices = &self->indices;
    int64_t k = indices->columns, matrix = step / indices->rows, query = step % indices->rows;
    nd_neighbour *heap = nd_heap_of(self, matrix, query, 0);
    ND_NEAREST_ROLLED
    for (int64_t i = k; i < k * self->parts; i++)
        if (nd_is_nearer(heap[i], heap[0])) nd_replace_farthest(heap, k, heap[i]);
    ND_REAL *distance = (ND_REAL *)distances->data + matrix * distances->batch_stride +
                        query * distances->row_stride;
    int64_t *index =
        (int64_t *)indices->data + matrix * indices->batch_stride + query * indices->row_stride;
    ND_NEAREST_ROLLED
    for (int64_t last = k - 1; last >= 0; last--) {
        distance[last * distances->column_stride] = (ND_REAL)nd_distance_of(heap[0]);
        index[last * indices->column_stride] = heap[0].index;
        nd_replace_farthest(heap, last, heap[last]);
    }
}

ND_NEAREST_STEP void ND_TYPED(nd_nearest_step)(const nd_nearest_search *self, nd_nearest_pass pass,
                                               int64_t step) {
    if (pass == ND_SEARCH_PARTS)
        ND_TYPED(nd_search_part)(self, step);
    else if (pass == ND_MERGE_PARTS)
        ND_TYPED(nd_merge_parts)(self, step);
    else
        ND_TYPED(nd_pack_point)(pass == ND_PACK_POINTS ? &self->points : &self->queries, step);
}

#undef ND_REAL
#undef ND_REAL_EPSILON
#undef ND_REAL_MIN
#undef ND_TYPED
