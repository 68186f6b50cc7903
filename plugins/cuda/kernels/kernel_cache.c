#include "kernel_cache.h"

#include "background.h"
#include "hash.h"
#include "provider.h"

#include <stdio.h>
#include <stdlib.h>

/* A trim waits for the device, so it makes room for several kernels, but few enough to be quick. */
enum { BUCKETS = 2048, TRIM_DIVISOR = 8, MOST_TRIMMED_AHEAD = 32 };

enum { RECENT_PLANS = 64 };

typedef struct recent_plan {
    nd_kernel *kernel; /* not held */
    nd_plan_signature signature;
    unsigned char notes[sizeof((nd_kernel_plan){0}.notes)];
} recent_plan;

struct nd_kernel_cache {
    const nd_services *services;
    const nd_device_vtable *device;
    void *device_state;
    nd_compiler compiler;
    nd_background background;
    size_t limit;
    atomic_llong evicted;

    pthread_mutex_t lock; /* over the rest, and over taking a first hold on a kernel */
    size_t count;
    uint64_t clock;
    nd_kernel *buckets[BUCKETS];
    recent_plan recent[RECENT_PLANS];
};

/* It stops at the image: the next caller that wants the kernel loads that. */
static void compile_in_background(void *job) {
    nd_kernel *kernel = job;
    pthread_mutex_lock(&kernel->build_lock);
    if (!kernel->module && !kernel->image.data)
        kernel->failed = nd_compiler_compile(&kernel->cache->compiler, &kernel->compilation,
                                             &kernel->image) != ND_OK;
    pthread_mutex_unlock(&kernel->build_lock);
    nd_kernel_release(kernel);
}

nd_status nd_kernel_cache_open(const nd_services *services, const nd_device_vtable *device,
                               void *device_state, nd_kernel_cache **cache) {
    int64_t limit = 0;
    ND_TRY(nd_read_number(services, "kernels.loaded_max", &limit));
    nd_kernel_cache *self = calloc(1, sizeof *self);
    if (!self) return nd_no_memory(services);
    nd_status status = nd_compiler_open(&self->compiler, services);
    if (status != ND_OK) {
        free(self);
        return status;
    }
    self->services = services;
    self->device = device;
    self->device_state = device_state;
    self->limit = (size_t)limit;
    pthread_mutex_init(&self->lock, NULL);
    nd_background_init(&self->background, compile_in_background);
    *cache = self;
    return ND_OK;
}

/* Frees a list. Unloading fails only on a lost device, where nothing is left to free. */
static void free_kernels(nd_kernel *kernel) {
    for (nd_kernel *next = NULL; kernel; kernel = next) {
        const nd_kernel_cache *cache = kernel->cache;
        void *previous = NULL;
        if (kernel->module && nd_cuda_driver_usable() &&
            cache->device->enter(cache->device_state, kernel->key.device, &previous) == ND_OK) {
            (void)nd_cu.cuModuleUnload(kernel->module);
            cache->device->leave(cache->device_state, previous);
        }
        next = kernel->next;
        nd_compilation_finish(&kernel->compilation);
        pthread_mutex_destroy(&kernel->build_lock);
        free(kernel->image.data);
        free(kernel->entry);
        free(kernel);
    }
}

void nd_kernel_cache_close(nd_kernel_cache *cache) {
    if (!cache) return;
    nd_background_finish(&cache->background);
    for (size_t i = 0; i < BUCKETS; i++) free_kernels(cache->buckets[i]);
    nd_compiler_close(&cache->compiler);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static uint64_t hash_key(nd_kernel_key key) {
    return nd_hash((uint64_t)key.device, key.data, key.bytes);
}

static bool has_key(const nd_kernel *kernel, uint64_t hash, nd_kernel_key key) {
    return kernel->hash == hash && kernel->key.device == key.device &&
           kernel->key.bytes == key.bytes && memcmp(kernel->key.data, key.data, key.bytes) == 0;
}

static void insert(nd_kernel_cache *cache, nd_kernel *kernel) {
    kernel->next = cache->buckets[kernel->hash % BUCKETS];
    cache->buckets[kernel->hash % BUCKETS] = kernel;
    cache->count++;
}

static void use(nd_kernel_cache *cache, nd_kernel *kernel) {
    kernel->holders++;
    kernel->last_use = ++cache->clock;
}

/* Holds the kernel that has the key. If there is none, that is `fresh`, which may be NULL. */
static nd_kernel *hold(nd_kernel_cache *cache, uint64_t hash, nd_kernel_key key, nd_kernel *fresh) {
    pthread_mutex_lock(&cache->lock);
    nd_kernel *kernel = cache->buckets[hash % BUCKETS];
    while (kernel && !has_key(kernel, hash, key)) kernel = kernel->next;
    if (!kernel && fresh) {
        insert(cache, fresh);
        kernel = fresh;
    }
    if (kernel) use(cache, kernel);
    pthread_mutex_unlock(&cache->lock);
    return kernel;
}

nd_kernel *nd_kernel_cache_find(nd_kernel_cache *cache, nd_kernel_key key) {
    return hold(cache, hash_key(key), key, NULL);
}

void nd_kernel_release(nd_kernel *kernel) { kernel->holders--; }

static recent_plan *place_of(nd_kernel_cache *cache, const nd_plan_signature *signature) {
    uint64_t hash =
        nd_hash_word(nd_hash_word(0, signature->words[0]), signature->words[signature->count - 1]);
    return &cache->recent[(hash >> 32) % RECENT_PLANS];
}

void nd_kernel_cache_remember(nd_kernel *kernel, const nd_plan_signature *signature,
                              const nd_kernel_plan *plan) {
    recent_plan *recent = place_of(kernel->cache, signature);
    pthread_mutex_lock(&kernel->cache->lock);
    recent->kernel = kernel;
    recent->signature = *signature;
    memcpy(recent->notes, plan->notes, sizeof recent->notes);
    pthread_mutex_unlock(&kernel->cache->lock);
}

bool nd_kernel_cache_recall(nd_kernel_cache *cache, const nd_plan_signature *signature,
                            nd_kernel_plan *plan) {
    const recent_plan *recent = place_of(cache, signature);
    pthread_mutex_lock(&cache->lock);
    bool is_known = recent->signature.count == signature->count;
    for (size_t i = 0; is_known && i < signature->count; i++)
        is_known = recent->signature.words[i] == signature->words[i];
    if (is_known) {
        use(cache, recent->kernel);
        memcpy(plan->notes, recent->notes, sizeof recent->notes);
    }
    pthread_mutex_unlock(&cache->lock);
    return is_known;
}

static nd_status describe_kernel(nd_kernel *kernel, const nd_kernel_source *source) {
    const nd_kernel_cache *cache = kernel->cache;
    nd_device_info info = {.size = sizeof info};
    int major = 0, minor = 0;
    ND_TRY(cache->device->describe(cache->device_state, kernel->key.device, &info));
    ND_TRY(nd_cuda_capability(cache->services, info.ordinal, &major, &minor));
    kernel->shared_bytes = source->shared_bytes;
    kernel->entry = strdup(source->entry);
    if (!kernel->entry) return nd_no_memory(cache->services);
    return nd_compilation_init(cache->services, source, 10 * major + minor, &kernel->compilation);
}

nd_status nd_kernel_cache_add(nd_kernel_cache *cache, nd_kernel_key key,
                              const nd_kernel_source *source, const char *second_entry,
                              nd_kernel **kernel) {
    nd_kernel *fresh = calloc(1, sizeof *fresh + key.bytes);
    if (!fresh) return nd_no_memory(cache->services);
    fresh->cache = cache;
    fresh->hash = hash_key(key);
    fresh->key = (nd_kernel_key){key.device, memcpy(fresh + 1, key.data, key.bytes), key.bytes};
    fresh->second_entry = second_entry;
    pthread_mutex_init(&fresh->build_lock, NULL);
    nd_status status = describe_kernel(fresh, source);
    *kernel = status == ND_OK ? hold(cache, fresh->hash, key, fresh) : NULL;
    if (*kernel != fresh) free_kernels(fresh);
    return status;
}

static nd_status find_functions(const nd_services *services, nd_kernel *kernel) {
    if (!kernel->module) ND_TRY(nd_cuda_load(services, kernel->image.data, &kernel->module));
    ND_TRY(nd_cu_check(services,
                       nd_cu.cuModuleGetFunction(&kernel->main, kernel->module, kernel->entry),
                       kernel->entry));
    if (kernel->second_entry)
        ND_TRY(nd_cu_check(
            services,
            nd_cu.cuModuleGetFunction(&kernel->second, kernel->module, kernel->second_entry),
            kernel->second_entry));
    if (kernel->shared_bytes == 0) return ND_OK;
    int bytes = kernel->shared_bytes < INT32_MAX ? (int)kernel->shared_bytes : INT32_MAX;
    return nd_cu_check(services,
                       nd_cu.cuFuncSetAttribute(
                           kernel->main, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes),
                       "reserving a kernel's shared memory");
}

static nd_status load(nd_kernel *kernel) {
    const nd_kernel_cache *cache = kernel->cache;
    void *previous = NULL;
    ND_TRY(cache->device->enter(cache->device_state, kernel->key.device, &previous));
    nd_status status = find_functions(cache->services, kernel);
    cache->device->leave(cache->device_state, previous);
    ND_TRY(status);
    free(kernel->image.data);
    kernel->image = (nd_blob){0};
    nd_compilation_finish(&kernel->compilation);
    kernel->ready = true;
    return ND_OK;
}

static nd_status compile_now(nd_kernel *kernel) {
    const nd_services *services = kernel->cache->services;
    int64_t begun = services->span_begin(services, "compile");
    nd_status status =
        nd_compiler_compile(&kernel->cache->compiler, &kernel->compilation, &kernel->image);
    services->span_end(services, "compile", begun);
    if (status == ND_OK) kernel->origin = ND_ORIGIN_COMPILER;
    return status;
}

static nd_status advance(nd_kernel *kernel, nd_build_mode mode) {
    nd_kernel_cache *cache = kernel->cache;
    if (kernel->ready) return ND_OK;
    if (!kernel->searched)
        kernel->origin = nd_compiler_find(&cache->compiler, &kernel->compilation, &kernel->image);
    kernel->searched = true;
    if (!kernel->image.data && mode == ND_BUILD_NOW) ND_TRY(compile_now(kernel));
    if (kernel->image.data) return load(kernel);
    if (mode == ND_BUILD_IN_BACKGROUND && !kernel->queued) {
        kernel->holders++;
        kernel->queued = nd_background_submit(&cache->background, kernel);
        if (!kernel->queued) nd_kernel_release(kernel);
    }
    return ND_OK;
}

/* A caller that can do without the kernel does not wait for a thread that is building it. */
nd_status nd_kernel_build(nd_kernel *kernel, nd_build_mode mode) {
    if (kernel->ready) return ND_OK;
    if (mode == ND_BUILD_NOW)
        pthread_mutex_lock(&kernel->build_lock);
    else if (pthread_mutex_trylock(&kernel->build_lock) != 0)
        return ND_OK;
    nd_status status = advance(kernel, mode);
    pthread_mutex_unlock(&kernel->build_lock);
    return status;
}

/* The link that leads to the kernel that was used longest ago among those that nobody holds. */
static nd_kernel **oldest_idle(nd_kernel_cache *cache) {
    nd_kernel **oldest = NULL;
    for (size_t i = 0; i < BUCKETS; i++)
        for (nd_kernel **link = &cache->buckets[i]; *link; link = &(*link)->next)
            if ((*link)->holders == 0 && (!oldest || (*link)->last_use < (*oldest)->last_use))
                oldest = link;
    return oldest;
}

static nd_kernel *take_surplus(nd_kernel_cache *cache) {
    size_t ahead = cache->limit / TRIM_DIVISOR;
    size_t kept = cache->limit - (ahead < MOST_TRIMMED_AHEAD ? ahead : MOST_TRIMMED_AHEAD);
    nd_kernel *surplus = NULL;
    pthread_mutex_lock(&cache->lock);
    bool is_over = cache->count > cache->limit;
    for (nd_kernel **link; is_over && cache->count > kept && (link = oldest_idle(cache));) {
        nd_kernel *kernel = *link;
        *link = kernel->next;
        kernel->next = surplus;
        surplus = kernel;
        cache->count--;
        cache->evicted++;
    }
    if (surplus) memset(cache->recent, 0, sizeof cache->recent);
    pthread_mutex_unlock(&cache->lock);
    return surplus;
}

/* Nobody can launch these again, but they may still be running. Waiting fails only on a lost
 * device, where nothing runs. */
nd_status nd_kernel_cache_trim(nd_kernel_cache *cache, nd_kernel_plan *plan) {
    nd_kernel *surplus = take_surplus(cache);
    nd_status status = surplus ? plan->wait_for_work(plan) : ND_OK;
    free_kernels(surplus);
    return status;
}

/* The kernel is never released, because its function has to stay valid until close. */
nd_status nd_kernel_cache_load(nd_kernel_cache *cache, int device, const nd_kernel_source *source,
                               void **function) {
    char *name = NULL;
    int length = asprintf(&name, "%p %zu %s\n%s", (const void *)source->headers,
                          source->shared_bytes, source->entry, source->text);
    if (length < 0) return nd_no_memory(cache->services);
    nd_kernel_key key = {device, name, (size_t)length};
    nd_kernel *kernel = nd_kernel_cache_find(cache, key);
    nd_status status = kernel ? ND_OK : nd_kernel_cache_add(cache, key, source, NULL, &kernel);
    free(name);
    ND_TRY(status);
    ND_TRY(nd_kernel_build(kernel, ND_BUILD_NOW));
    *function = kernel->main;
    if (source->origin) *source->origin = atomic_exchange(&kernel->origin, ND_ORIGIN_NONE);
    return ND_OK;
}

void nd_kernel_cache_counters(nd_kernel_cache *cache, nd_property_visitor visit, void *user) {
    pthread_mutex_lock(&cache->lock);
    size_t count = cache->count;
    pthread_mutex_unlock(&cache->lock);
    size_t pending = nd_background_pending(&cache->background);
    nd_visit_integer(visit, user, "kernels.compiling", (int64_t)pending);
    nd_visit_integer(visit, user, "kernels.compiled", cache->compiler.compiled);
    nd_visit_integer(visit, user, "kernels.loaded_from_disk", cache->compiler.loaded_from_disk);
    nd_visit_integer(visit, user, "kernels.prebuilt", cache->compiler.prebuilt);
    nd_visit_integer(visit, user, "kernels.cached", (int64_t)count);
    nd_visit_integer(visit, user, "kernels.evicted", cache->evicted);
}
