"""Builds the compiled kernel where there is a compiler. Without one, tfredit runs on its Python twin."""

import sys
import sysconfig

from Cython.Build import cythonize
from setuptools import Extension, setup

stable_abi = not sysconfig.get_config_var("Py_GIL_DISABLED")
kernel = Extension(
    "tfredit.kernel._native",
    ["tfredit/kernel/_native.pyx"],
    include_dirs=["tfredit/kernel"],
    depends=["tfredit/kernel/crc32c.h", "tfredit/kernel/varint.h"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if stable_abi else [],
    py_limited_api=stable_abi,
    # Here, because CFLAGS in the environment replaces Python's own optimisation flags.
    extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-g0"],
)
extensions = cythonize([kernel], build_dir="build", compiler_directives={"show_performance_hints": False})
for extension in extensions:
    extension.optional = True

setup(ext_modules=extensions, options={"bdist_wheel": {"py_limited_api": "cp311"}} if stable_abi else {})
