"""Build each ``csrc/AREA/NAME.pyx``, with its folder's C, as ``randset._native.NAME``."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FLAGS = ["-O3", "-g0", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-Wall"]
# For clang: it leaves some loops scalar, and our & between comparisons avoids a branch on purpose.
FLAGS += ["-Wno-pass-failed", "-Wno-bitwise-instead-of-logical"]
FLAGS += ["-fno-wrapv", "-fvisibility=hidden", *os.environ.get("RANDSET_CFLAGS", "").split()]
INCLUDES = ["csrc", numpy.get_include()]
COMMON = Path("csrc/common")


def files(folder: Path, pattern: str) -> list[str]:
    return sorted(str(path) for path in folder.glob(pattern))


def extension(binding: Path) -> Extension:
    return Extension(
        f"randset._native.{binding.stem}",
        [str(binding), *files(binding.parent, "*.c")],
        depends=files(binding.parent, "*.h") + files(COMMON, "*.[ch]"),
        include_dirs=INCLUDES,
        library_dirs=[str(Path(numpy.__file__).parent / "random" / "lib")],
        libraries=["randset_common", "npyrandom", "m"],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=FLAGS,
    )


class BuildAfterCommon(build_ext):
    """An in-place build needs the shared C library too."""

    def run(self) -> None:
        self.run_command("build_clib")
        self.parallel = self.parallel or min(os.cpu_count() or 1, 8)
        super().run()


common = {
    "sources": files(COMMON, "*.c"),
    "obj_deps": {"": files(COMMON, "*.h")},
    "include_dirs": INCLUDES,
    "cflags": FLAGS,
}
setup(
    libraries=[("randset_common", common)],
    cmdclass={"build_ext": BuildAfterCommon},
    ext_modules=cythonize(
        [extension(binding) for binding in sorted(Path("csrc").glob("*/*.pyx"))],
        build_dir="build/cython",
        include_path=["csrc"],
        compiler_directives={"boundscheck": False, "wraparound": False, "cdivision": True},
    ),
)
