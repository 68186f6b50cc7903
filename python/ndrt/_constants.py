"""The namespace's constants and dtypes."""

import math as _math

from ndrt import _core

e = _math.e
inf = _math.inf
nan = _math.nan
pi = _math.pi
newaxis = None

bool = _core.bool_
int8 = _core.int8
int16 = _core.int16
int32 = _core.int32
int64 = _core.int64
uint8 = _core.uint8
uint16 = _core.uint16
uint32 = _core.uint32
uint64 = _core.uint64
float16 = _core.float16
bfloat16 = _core.bfloat16
float32 = _core.float32
float64 = _core.float64
complex64 = _core.complex64
complex128 = _core.complex128
