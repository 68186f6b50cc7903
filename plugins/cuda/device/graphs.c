/* A graph is the driver's executable graph.
 *
 * Only a green context's stream can capture without harm to other threads. Where the driver has
 * none, and for ndrt's own kernels, graphs are built node by node. */
#include "gpus.h"

#include <string.h>

static _Thread_local struct {
    CUgraph graph; /* NULL unless this thread is building */
    CUstream stream;
    CUgraphNode last;
} building;

nd_status nd_gpu_build_begin(void *state, void *stream) {
    CUgraph graph = NULL;
    ND_TRY(
        nd_cu_check(((nd_gpus *)state)->services, nd_cu.cuGraphCreate(&graph, 0), "cuGraphCreate"));
    building.graph = graph;
    building.stream = stream;
    building.last = NULL;
    return ND_OK;
}

enum { PORTABLE_CLUSTER_BLOCKS = 8 };

/* For a team of several blocks. */
static CUlaunchAttribute team_attribute(const nd_launch_call *launch) {
    if (launch->team == ND_TEAM_GRID)
        return (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value.clusterDim = {1, 1, launch->grid[2]}};
}

/* The node copies the arguments, and runs after the one before it. */
static CUresult add_node(const nd_launch_call *launch) {
    CUDA_KERNEL_NODE_PARAMS kernel = {.func = launch->function,
                                      .gridDimX = launch->grid[0],
                                      .gridDimY = launch->grid[1],
                                      .gridDimZ = launch->grid[2],
                                      .blockDimX = launch->block[0],
                                      .blockDimY = launch->block[1],
                                      .blockDimZ = launch->block[2],
                                      .sharedMemBytes = launch->shared_bytes,
                                      .kernelParams = launch->arguments};
    CUgraphNode before = building.last;
    CUresult result = nd_cu.cuGraphAddKernelNode(&building.last, building.graph,
                                                 before ? &before : NULL, before ? 1 : 0, &kernel);
    if (result != CUDA_SUCCESS || launch->team == ND_TEAM_BLOCK) return result;
    CUlaunchAttribute team = team_attribute(launch);
    return nd_cu.cuGraphKernelNodeSetAttribute(building.last, team.id, &team.value);
}

static CUresult launch_now(CUstream stream, const nd_launch_call *launch) {
    const unsigned *grid = launch->grid, *block = launch->block;
    if (launch->team == ND_TEAM_BLOCK && !launch->starts_early)
        return nd_cu.cuLaunchKernel(launch->function, grid[0], grid[1], grid[2], block[0], block[1],
                                    block[2], launch->shared_bytes, stream, launch->arguments,
                                    NULL);
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {
        grid[0], grid[1],    grid[2], block[0], block[1], block[2], launch->shared_bytes,
        stream,  attributes, 0};
    if (launch->team != ND_TEAM_BLOCK) attributes[config.numAttrs++] = team_attribute(launch);
    if (launch->starts_early)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    return nd_cu.cuLaunchKernelEx(&config, launch->function, launch->arguments, NULL);
}

nd_status nd_gpu_launch(void *state, void *stream, const nd_launch_call *launch) {
    const nd_services *services = ((nd_gpus *)state)->services;
    nd_launch_call own = {.team = ND_TEAM_BLOCK};
    memcpy(&own, launch, launch->size < sizeof own ? launch->size : sizeof own);
    if (own.team == ND_TEAM_CLUSTER && own.grid[2] > PORTABLE_CLUSTER_BLOCKS)
        ND_TRY(
            nd_cu_check(services,
                        nd_cu.cuFuncSetAttribute(
                            own.function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                        "allowing a kernel large clusters"));
    if (building.graph && building.stream == stream)
        return nd_cu_check(services, add_node(&own), "cuGraphAddKernelNode");
    CUresult result = launch_now(stream, &own);
    if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) return ND_DECLINED;
    return nd_cu_check(services, result, "cuLaunchKernel");
}

/* Relaxed, so that neither this thread's nor any other's unrelated calls are refused meanwhile. */
nd_status nd_gpu_capture_begin(void *state, void *stream) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter_stream(state, stream, &previous));
    if (!nd_gpu_is_green(state, stream)) {
        nd_gpu_leave(state, previous);
        return ND_DECLINED;
    }
    return nd_gpu_finish(state, previous,
                         nd_cu.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED),
                         "cuStreamBeginCapture");
}

/* The core has the stream's device current, and a stream that is capturing is not to be asked. */
nd_status nd_gpu_capture_end(void *state, void *stream, void **graph) {
    CUgraph made = building.graph;
    CUgraphExec executable = NULL;
    building.graph = NULL;
    CUresult result = made ? CUDA_SUCCESS : nd_cu.cuStreamEndCapture(stream, &made);
    if (result == CUDA_SUCCESS && graph)
        result = nd_cu.cuGraphInstantiateWithFlags(&executable, made, 0);
    if (made) (void)nd_cu.cuGraphDestroy(made);
    if (!graph) return ND_OK;
    *graph = result == CUDA_SUCCESS ? executable : NULL;
    return nd_cu_check(((nd_gpus *)state)->services, result, "making a graph");
}

nd_status nd_gpu_graph_launch(void *state, void *graph, void *stream) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter_stream(state, stream, &previous));
    return nd_gpu_finish(state, previous, nd_cu.cuGraphLaunch(graph, stream), "cuGraphLaunch");
}

void nd_gpu_graph_destroy(void *state, void *graph) {
    void *previous = NULL;
    if (!nd_gpu_enter_to_free(state, ND_HOST, &previous)) return;
    (void)nd_cu.cuGraphExecDestroy(graph);
    nd_gpu_leave(state, previous);
}
