/* Included by jobs.h once for each dtype. Within a job a lane touches only its own columns of what
 * is written, so lanes meet only in sums and between jobs. */

ND_SCALAR ND_T *ND_FN(job_row)(const nd_aggregate_call *call, const nd_packed_operand *operand,
                               int64_t row) {
    return (ND_T *)call->addresses[operand->buffer] + (operand->offset + row * operand->row_stride);
}

/* Every lane gets the total. */
ND_SCALAR ND_WIDE ND_FN(job_total)(ND_WIDE *parts) {
    for (int half = ND_SUM_PARTS / 2; half > 0; half /= 2) {
#ifdef __CUDACC__
        parts[0] += __shfl_xor_sync(0xffffffffU, parts[0], half);
#else
        for (int i = 0; i < half; i++) parts[i] += parts[i + half];
#endif
    }
    return parts[0];
}

/* Kahan's summation of the blocks of a long sum, so that errors do not grow with its length. */
ND_SCALAR void ND_FN(job_add_block)(ND_WIDE *total, ND_WIDE *excess, ND_WIDE block) {
    ND_WIDE corrected = block - *excess, next = *total + corrected;
    ND_WIDE gained = (next - *total) - corrected;
    *excess = isfinite(gained) ? gained : 0;
    *total = next;
}

ND_SCALAR void ND_FN(job_axpy)(const nd_aggregate_call *call, const nd_packed_job *job) {
    const ND_T *x = ND_FN(job_row)(call, &job->x, 0);
    ND_T *y = ND_FN(job_row)(call, &job->y, 0);
    const int64_t n = job->n, x_stride = job->x.stride, y_stride = job->y.stride;
    const ND_WIDE alpha = (ND_WIDE)job->alpha;
    for (int64_t i = ND_LANE; i < n; i += ND_LANES)
        y[i * y_stride] = ND_STORED(ND_LOAD(y[i * y_stride]) + alpha * ND_LOAD(x[i * x_stride]));
}

ND_SCALAR ND_WIDE ND_FN(job_dot_block)(const ND_T *x, int64_t x_stride, const ND_T *y,
                                       int64_t y_stride, int64_t n) {
    ND_WIDE parts[ND_OWN_PARTS] = {0};
    for (int64_t first = ND_LANE; first < n; first += ND_SUM_PARTS) {
        int64_t count = n - first < ND_OWN_PARTS ? n - first : (int64_t)ND_OWN_PARTS;
        for (int64_t i = 0; i < count; i++)
            parts[i] += ND_LOAD(x[(first + i) * x_stride]) * ND_LOAD(y[(first + i) * y_stride]);
    }
    return ND_FN(job_total)(parts);
}

ND_SCALAR void ND_FN(job_dot)(const nd_aggregate_call *call, const nd_packed_job *job) {
    const ND_T *x = ND_FN(job_row)(call, &job->x, 0), *y = ND_FN(job_row)(call, &job->y, 0);
    const int64_t n = job->n, x_stride = job->x.stride, y_stride = job->y.stride;
    const int64_t block = (int64_t)ND_SUM_BLOCK * ND_SUM_PARTS;
    ND_WIDE total = 0, excess = 0;
    for (int64_t at = 0; at < n; at += block) {
        ND_WIDE sum = ND_FN(job_dot_block)(x + at * x_stride, x_stride, y + at * y_stride, y_stride,
                                           n - at < block ? n - at : block);
        ND_FN(job_add_block)(&total, &excess, sum);
    }
    if (ND_LANE == 0) *ND_FN(job_row)(call, &job->z, 0) = ND_STORED(total);
}

/* The block of terms from `first` on, for `width` columns of a row. */
ND_SCALAR void ND_FN(job_strip_block)(const nd_packed_job *job, const ND_T *a, const ND_T *b,
                                      int64_t first, int64_t width, ND_WIDE *sums) {
    const int64_t end = job->k - first < ND_SUM_BLOCK ? job->k : first + ND_SUM_BLOCK;
    const int64_t a_stride = job->x.stride;
    const int64_t b_row_stride = job->y.row_stride, b_stride = job->y.stride;
    for (int64_t k = first; k < end; k++) {
        ND_WIDE factor = ND_LOAD(a[k * a_stride]);
        for (int64_t j = 0; j < width; j++)
            sums[j] += factor * ND_LOAD(b[k * b_row_stride + j * b_stride]);
    }
}

ND_SCALAR void ND_FN(job_strip)(const nd_aggregate_call *call, const nd_packed_job *job,
                                int64_t row, int64_t column, int64_t width) {
    const ND_T *a = ND_FN(job_row)(call, &job->x, row);
    const ND_T *b = ND_FN(job_row)(call, &job->y, 0) + column * job->y.stride;
    ND_WIDE sums[ND_STRIP] = {0}, excess[ND_STRIP] = {0};
    ND_FN(job_strip_block)(job, a, b, 0, width, sums);
    for (int64_t first = ND_SUM_BLOCK; first < job->k; first += ND_SUM_BLOCK) {
        ND_WIDE block[ND_STRIP] = {0};
        ND_FN(job_strip_block)(job, a, b, first, width, block);
        for (int64_t j = 0; j < width; j++) ND_FN(job_add_block)(&sums[j], &excess[j], block[j]);
    }
    for (int64_t j = 0; j < width; j++) {
        ND_T *c = ND_FN(job_row)(call, &job->z, row) + (column + j) * job->z.stride;
        ND_WIDE product = (ND_WIDE)job->alpha * sums[j];
        *c = ND_STORED(job->beta == 0 ? product : product + (ND_WIDE)job->beta * ND_LOAD(*c));
    }
}

ND_SCALAR void ND_FN(job_gemm)(const nd_aggregate_call *call, const nd_packed_job *job) {
    const int64_t strips = (job->n + ND_STRIP - 1) / ND_STRIP;
    for (int64_t i = ND_LANE; i < job->m * strips; i += ND_LANES) {
        int64_t row = i / strips, column = i % strips * ND_STRIP;
        if (ND_STRIP == 1 || job->n - column >= ND_STRIP) /* a known width stays in registers */
            ND_FN(job_strip)(call, job, row, column, ND_STRIP);
        else
            ND_FN(job_strip)(call, job, row, column, job->n - column);
    }
}

ND_SCALAR void ND_FN(job_train)(ND_T *row, int64_t stride, int64_t n, ND_WIDE label, ND_WIDE rate,
                                const ND_WIDE *input, ND_WIDE *error) {
    ND_WIDE parts[ND_OWN_PARTS] = {0};
    for (int64_t first = ND_LANE; first < n; first += ND_SUM_PARTS) {
        int64_t count = n - first < ND_OWN_PARTS ? n - first : (int64_t)ND_OWN_PARTS;
        for (int64_t i = 0; i < count; i++)
            parts[i] += input[first + i] * ND_LOAD(row[(first + i) * stride]);
    }
    ND_WIDE gradient = rate * (label - 1 / (1 + ND_EXP(-ND_FN(job_total)(parts))));
    for (int64_t i = ND_LANE; i < n; i += ND_LANES) {
        ND_WIDE weight = ND_LOAD(row[i * stride]);
        error[i] += gradient * weight;
        row[i * stride] = ND_STORED(weight + gradient * input[i]);
    }
}

ND_SCALAR void ND_FN(job_add_error)(ND_T *row, int64_t stride, int64_t n, const ND_WIDE *error) {
    for (int64_t i = ND_LANE; i < n; i += ND_LANES)
        row[i * stride] = ND_STORED(ND_LOAD(row[i * stride]) + error[i]);
}

ND_SCALAR void ND_FN(job_embed)(const nd_aggregate_call *call, const nd_packed_job *job,
                                ND_WIDE *slot) {
    const int64_t n = job->n, stride = job->x.stride;
    const int64_t *context = call->items + job->first_item, *steps = context + job->m;
    ND_WIDE *input = slot, *error = slot + n;
    for (int64_t i = ND_LANE; i < n; i += ND_LANES) input[i] = error[i] = 0;
    for (int64_t word = 0; word < job->m; word++) {
        const ND_T *row = ND_FN(job_row)(call, &job->x, context[word]);
        for (int64_t i = ND_LANE; i < n; i += ND_LANES) input[i] += ND_LOAD(row[i * stride]);
    }
    for (int64_t i = ND_LANE; i < n; i += ND_LANES) input[i] /= (ND_WIDE)job->m;

    for (int64_t s = 0; s < job->k; s++) {
        const nd_packed_operand *table = steps[s] & ND_STEP_IN_Z ? &job->z : &job->y;
        ND_T *row = ND_FN(job_row)(call, table, steps[s] / ND_STEP_ROW);
        ND_WIDE label = (ND_WIDE)(steps[s] & ND_STEP_LABEL);
        ND_FN(job_train)(row, table->stride, n, label, (ND_WIDE)job->alpha, input, error);
    }

    if (call->kind == ND_PACKED_EMBED_ERROR) {
        ND_FN(job_add_error)(ND_FN(job_row)(call, &job->z, 0), job->z.stride, n, error);
        return;
    }
    for (int64_t word = 0; word < job->m; word++)
        ND_FN(job_add_error)(ND_FN(job_row)(call, &job->x, context[word]), stride, n, error);
}

/* Every lane of the group calls it, and no other group has that scratch meanwhile. */
ND_SCALAR void ND_FN(run_chain)(const nd_aggregate_call *call, uint32_t chain, uint32_t slot) {
    uint32_t index = call->chains[chain];
    do {
        const nd_packed_job *job = &call->jobs[index];
        switch (call->kind) {
        case ND_PACKED_AXPY: ND_FN(job_axpy)(call, job); break;
        case ND_PACKED_DOT: ND_FN(job_dot)(call, job); break;
        case ND_PACKED_GEMM: ND_FN(job_gemm)(call, job); break;
        default:
            ND_FN(job_embed)(call, job, (ND_WIDE *)((char *)call->seats + slot * call->seat_bytes));
        }
        ND_LANES_BARRIER();
        index = job->next;
    } while (index != 0);
}

#undef ND_T
#undef ND_WIDE
#undef ND_FN
#undef ND_LOAD
#undef ND_STORED
#undef ND_EXP
