"""N-dimensional arrays and dense linear algebra, on the GPU if there is one.

ndrt is a namespace of the Python array API standard, with the linalg and fft extensions.
Element-wise functions run when their result is needed, fused into one kernel. The functions of
`ndrt.linalg` also take the arrays of NumPy, PyTorch, CuPy and JAX, and return the same kind.
"""

from ndrt import _core
from ndrt import fft as fft
from ndrt import linalg as linalg
from ndrt import random as random
from ndrt._constants import *
from ndrt._control import *
from ndrt._conversion import *
from ndrt._core import Array as Array
from ndrt._core import Device as Device
from ndrt._core import DType as DType
from ndrt._creation import *
from ndrt._dlpack import from_dlpack as from_dlpack
from ndrt._dtypes import *
from ndrt._elementwise import *
from ndrt._errors import FallbackWarning as FallbackWarning
from ndrt._errors import LinAlgError as LinAlgError
from ndrt._inspection import *
from ndrt._installation import get_include as get_include
from ndrt._installation import get_library_dir as get_library_dir
from ndrt._manipulation import *
from ndrt._products import *
from ndrt._runtime import *
from ndrt._selection import *
from ndrt._statistics import *

__version__ = _core.version()
__array_api_version__ = "2025.12"
