/* Stands in for the CUDA runtime and for launch.cuh: a launch runs at once on sim's lanes. */
#pragma once
#define ND_CUDA_LAUNCH_CUH

#include "cuda_on_host.cuh"

extern "C" {
#include "lanes.h"
}

using cudaStream_t = nd_lanes *;
enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorLaunchFailure };

struct dim3 : nd_index3 {
    dim3(unsigned width, unsigned height = 1) : nd_index3{width, height, 1} {}
};

namespace nd {

template <typename Kernel, typename... Arguments>
cudaError_t launch(Kernel kernel, cudaStream_t lanes, dim3 grid, dim3 block,
                   Arguments... arguments) {
    auto body = [&] { kernel(arguments...); };
    nd_emulated_kernel entry_points = {
        [](nd_running_block *running, unsigned char) { nd_running = running; },
        [](const void *run) { (*static_cast<const decltype(body) *>(run))(); }, sizeof body};
    nd_grid whole = {&entry_points, &body, grid, block, 0, 1};
    return nd_lanes_run(lanes, &whole) ? cudaErrorLaunchFailure : cudaSuccess;
}

} // namespace nd
