/* sim's kernel_load and launch: CUDA C++ kernels that take one struct, run on simulated streams. */
#ifndef ND_SIM_EMULATOR_H
#define ND_SIM_EMULATOR_H

#include "machine.h"

/* The most shared memory for a block, and blocks for a cluster, as on an H100. */
enum { ND_SIM_SHARED_BYTES = 227 << 10, ND_SIM_CLUSTER_BLOCKS = 16 };

nd_status nd_emulator_open(nd_machine *m, const nd_services *services);
void nd_emulator_close(nd_machine *m);
void nd_emulator_counters(nd_machine *m, nd_property_visitor visit, void *user);

/* Slots of nd/plugin/device.h. */
nd_status nd_emulator_load(void *state, int device, const nd_kernel_source *source,
                           void **function);
nd_status nd_emulator_launch(void *state, void *stream, const nd_launch_call *launch);

#endif
