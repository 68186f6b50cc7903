"""The namespace's constants and dtypes."""

import math as _math

from ndrt import _core

e = _math.e  #: The base of the natural logarithm, as a Python float.
inf = _math.inf  #: Positive infinity, as a Python float.
nan = _math.nan  #: Not a number, as a Python float.
pi = _math.pi  #: The ratio of a circle's circumference to its diameter.
newaxis = None  #: In an index, adds an axis of length 1. It is None.

bool = _core.bool_  #: The dtype of True and False, in one byte each.
int8 = _core.int8  #: The dtype of signed integers of 8 bits.
int16 = _core.int16  #: The dtype of signed integers of 16 bits.
int32 = _core.int32  #: The dtype of signed integers of 32 bits.
int64 = _core.int64  #: The dtype of signed integers of 64 bits, which is the default for integers.
uint8 = _core.uint8  #: The dtype of unsigned integers of 8 bits.
uint16 = _core.uint16  #: The dtype of unsigned integers of 16 bits.
uint32 = _core.uint32  #: The dtype of unsigned integers of 32 bits.
uint64 = _core.uint64  #: The dtype of unsigned integers of 64 bits.
float16 = _core.float16  #: The dtype of IEEE 754 half precision.
bfloat16 = _core.bfloat16  #: The dtype of 16 bits that has the range of float32.
float32 = _core.float32  #: The dtype of single precision.
float64 = _core.float64  #: The dtype of double precision, which is the default for floats.
complex64 = _core.complex64  #: The dtype of complex numbers with two float32 parts.
complex128 = _core.complex128  #: The dtype of complex numbers with two float64 parts.
