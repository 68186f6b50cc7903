#include "launcher.h"

#include "embedded.h"
#include "provider.h"

#include <nd/plugin/dtype_table.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { EARLY_START_ARCHITECTURE = 90 };

nd_status nd_launcher_open(const nd_services *services, nd_launcher **launcher) {
    if (!ND_HAS(services->device, kernel_load) || !services->device->kernel_load)
        return services->fail(ND_ERROR_CONFIG,
                              "fastsolve needs a device that runs CUDA kernels, such as cuda or "
                              "sim, and the back end '%s' does not",
                              services->backend);
    nd_launcher *self =
        calloc(1, sizeof *self + (size_t)services->device_count * sizeof self->devices[0]);
    if (!self) return nd_no_memory(services);
    self->services = services;
    nd_status status = nd_read_number(services, "fastsolve.split_products", &self->splits);
    if (status == ND_OK)
        status = nd_read_number(services, "fastsolve.thresholds", &self->lowers_thresholds);
    if (status == ND_OK && strcmp(services->backend, "cuda") == 0)
        status = nd_read_number(services, "cuda.tf32", &self->may_round);
    for (int device = 0; device < services->device_count && status == ND_OK; device++) {
        nd_device_info *info = &self->devices[device].info;
        info->size = sizeof *info;
        status = services->device->describe(services->device_state, device, info);
    }
    if (status == ND_OK)
        *launcher = self;
    else
        free(self);
    return status;
}

bool nd_launcher_has(const nd_launcher *launcher, int device, nd_kernel_name name) {
    const struct nd_device_kernels *own = &launcher->devices[device];
    int type = nd_kernel_dtype_index(name.dtype);
    if (type >= 0 && name.variant < ND_MOST_VARIANTS && own->functions[name.id][type][name.variant])
        return true; /* it has been loaded, which is the quicker test */
    return nd_kernel_exists(name) &&
           nd_kernel_form_of(name).shared_bytes <= own->info.block_shared_bytes;
}

static bool is_short(int64_t count) { return count >= -INT32_MAX && count <= INT32_MAX; }

bool nd_launcher_can_address(const nd_call *call) {
    for (const nd_operand *x = call->operands; x < call->operands + ND_MAX_OPERANDS; x++)
        if (x->dtype != ND_DTYPE_NONE && !(is_short(x->rows) && is_short(x->columns) &&
                                           is_short(x->row_stride) && is_short(x->column_stride)))
            return false;
    return is_short(call->batch);
}

static _Atomic(void *) *function_of(nd_launcher *self, int device, nd_kernel_name name) {
    return &self->devices[device]
                .functions[name.id][nd_kernel_dtype_index(name.dtype)][name.variant];
}

/* Threads that want the same kernel wait for one build, in the device's cache. */
nd_status nd_launcher_prepare(nd_launcher *launcher, int device, nd_kernel_name name) {
    _Atomic(void *) *known = function_of(launcher, device, name);
    if (atomic_load(known)) return ND_OK;
    const nd_services *services = launcher->services;
    nd_kernel_source source;
    if (!nd_kernel_source_of(name, &source)) return nd_no_memory(services);
    source.prebuilt = nd_prebuilt_kernels;
    nd_kernel_origin origin = ND_ORIGIN_NONE;
    source.origin = &origin;
    void *function = NULL;
    nd_status status =
        services->device->kernel_load(services->device_state, device, &source, &function);
    free((void *)source.text);
    ND_TRY(status);
    atomic_store(known, function);
    if (origin < ND_COUNT(launcher->loads)) launcher->loads[origin]++;
    return ND_OK;
}

/* Returns how many pointers there are. */
static int describe_operands(const nd_operand *operands, nd_parameters *parameters,
                             nd_launch_pointer *pointers) {
    int count = 0;
    for (int i = 0; i < ND_KERNEL_OPERANDS; i++) {
        const nd_operand *x = &operands[i];
        if (x->dtype == ND_DTYPE_NONE) continue;
        nd_matrix_parameter *matrix = &parameters->operands[i];
        *matrix = (nd_matrix_parameter){
            x->data,      x->batch_stride, (int)x->row_stride, (int)x->column_stride,
            (int)x->rows, (int)x->columns};
        pointers[count++] =
            (nd_launch_pointer){(size_t)((char *)&matrix->data - (char *)parameters),
                                nd_dtype_describe(x->dtype)->bytes,
                                x->mode != ND_ACCESS_READ,
                                {x->rows, x->columns, parameters->batch},
                                {x->row_stride, x->column_stride, x->batch_stride}};
    }
    return count;
}

nd_status nd_launcher_run(nd_launcher *launcher, const nd_context *context,
                          const nd_kernel_launch *launch) {
    const nd_services *services = launcher->services;
    void *function = atomic_load(function_of(launcher, context->device, launch->name));
    if (!function)
        return services->fail(ND_ERROR_MODULE, "fastsolve's kernel %d was not prepared",
                              (int)launch->name.id);
    nd_parameters parameters = {.batch = launch->batch ? launch->batch : 1};
    memcpy(parameters.numbers, launch->numbers, sizeof parameters.numbers);
    memcpy(parameters.integers, launch->integers, sizeof parameters.integers);
    nd_launch_pointer pointers[ND_KERNEL_OPERANDS];
    void *arguments[] = {&parameters};
    nd_kernel_form form = nd_kernel_form_of(launch->name);
    nd_launch_call call = {.size = sizeof call,
                           .function = function,
                           .block = {launch->threads ? launch->threads : form.threads, 1, 1},
                           .shared_bytes = form.shared_bytes,
                           .arguments = arguments,
                           .pointers = pointers,
                           .team = launch->team};
    call.starts_early =
        launch->starts_early &&
        launcher->devices[context->device].info.architecture >= EARLY_START_ARCHITECTURE;
    call.pointer_count = describe_operands(launch->operands, &parameters, pointers);
    for (size_t d = 0; d < ND_COUNT(call.grid); d++)
        call.grid[d] = launch->grid[d] ? launch->grid[d] : 1;
    return services->device->launch(services->device_state, context->stream, &call);
}
