/* Every function that the cuda module asks for, as a weak symbol that only succeeds. */
#include "driver.h"
#include "mock_driver.h"

#define DEFAULT(function)                                                                          \
    __attribute__((weak)) CUresult default_##function(void) __asm__(ND_CUDA_TEXT(function));       \
    CUresult default_##function(void) { return mock_call(); }

ND_CUDA_DRIVER_FUNCTIONS(DEFAULT)
