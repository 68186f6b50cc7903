"""N-dimensional arrays and dense linear algebra, on the GPU if there is one."""
