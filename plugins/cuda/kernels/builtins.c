#include "builtins.h"

#include "embedded.h"
#include "provider.h"

#include <stdio.h>

enum { FILL_PACKED, FILL_STRIDED, COPY_PACKED, COPY_STRIDED, COPY_TILED };

static const char *const job_names[ND_BUILTIN_JOBS] = {"fill_packed", "fill_strided", "copy_packed",
                                                       "copy_strided", "copy_tiled"};

void nd_builtins_init(nd_builtins *builtins, const nd_services *services, int device) {
    *builtins =
        (nd_builtins){.services = services, .device = device, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void nd_builtins_finish(nd_builtins *builtins) {
    nd_cuda_unload(builtins->services, builtins->device, builtins->module);
    pthread_mutex_destroy(&builtins->lock);
}

static int job_of(const nd_kernel_form *form) {
    if (form->skeleton == ND_SKELETON_TILES) return COPY_TILED;
    return (form->input_count ? COPY_PACKED : FILL_PACKED) + (form->access[0] != ND_ACCESS_PACKED);
}

static nd_status load(nd_builtins *self, const nd_kernel_form *form, CUfunction *function) {
    const nd_services *services = self->services;
    pthread_mutex_lock(&self->lock);
    nd_status status =
        self->module ? ND_OK : nd_cuda_load(services, nd_builtin_kernels[0].data, &self->module);
    pthread_mutex_unlock(&self->lock);
    ND_TRY(status);
    char name[64];
    (void)snprintf(name, sizeof name, "nd_%s_%d_%s", job_names[job_of(form)], form->builtin_bytes,
                   form->indexing == ND_INDEXING_GENERAL ? "GENERAL" : "NESTED");
    return nd_cu_check(services, nd_cu.cuModuleGetFunction(function, self->module, name), name);
}

nd_status nd_builtins_find(nd_builtins *builtins, const nd_kernel_form *form,
                           CUfunction *function) {
    _Atomic(CUfunction) *known =
        &builtins->functions[job_of(form)][__builtin_ctz(form->builtin_bytes)]
                            [form->indexing == ND_INDEXING_GENERAL];
    *function = *known;
    if (*function) return ND_OK;
    const nd_services *services = builtins->services;
    void *previous = NULL;
    ND_TRY(services->device->enter(services->device_state, builtins->device, &previous));
    nd_status status = load(builtins, form, function);
    services->device->leave(services->device_state, previous);
    if (status == ND_OK) *known = *function;
    return status;
}
