"""Build each ``csrc/AREA/AREA.pyx``, with its folder's C, once for each vector path.

The result is ``randset/_native/PATH/AREA``, and ``randset._native`` picks one PATH when it loads.
"""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

FLAGS = ["-O3", "-g0", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-Wall"]
# For clang: it leaves some loops scalar, and our & between comparisons avoids a branch on purpose.
FLAGS += ["-Wno-pass-failed", "-Wno-bitwise-instead-of-logical"]
FLAGS += ["-fno-wrapv", "-fvisibility=hidden", *os.environ.get("RANDSET_CFLAGS", "").split()]
# numpy's random functions bring in Python.h late, where it may redefine the C library's macros.
FLAGS += ["-isystem", sysconfig.get_path("include")]
# These test products for equality, which fails if only one of two is fused with a sum.
UNFUSED = {"assertions", "geometry"}

# csrc/common/cpu.h asks the processor for the same features.
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512cd", "-mavx512dq", "-mavx512vl"]
PATHS: dict[str, list[str]] = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
    PATHS |= {"avx2": AVX2, "avx512": AVX512}

SOURCES = Path("csrc")
AREAS = sorted(pyx.stem for pyx in SOURCES.glob("*/*.pyx") if pyx.stem == pyx.parent.name)


def files(area: str, pattern: str) -> list[str]:
    return sorted(str(path) for path in (SOURCES / area).glob(pattern))


class BuildEveryPath(build_ext):
    """Compile the kernels for each path, and link them to bindings that are compiled once."""

    def run(self) -> None:
        self.parallel = self.parallel or min(os.cpu_count() or 1, 8)
        for path in PATHS if self.inplace else ():
            Path("randset/_native", path).mkdir(exist_ok=True)
        super().run()

    def compile_one(self, source: str, area: str, path: str) -> str:
        folder = os.path.join(self.build_temp, path)
        [made] = self.compiler.object_filenames([source], output_dir=folder)
        needs = [source, __file__, *files(area, "*.h"), *files("common", "*.h")]
        if self.force or newer_group(needs, made):
            self.compiler.compile(
                [source],
                output_dir=folder,
                macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
                include_dirs=[str(SOURCES), numpy.get_include()],
                extra_postargs=FLAGS + PATHS[path] + ["-ffp-contract=off"] * (area in UNFUSED),
            )
        return made

    def build_extensions(self) -> None:
        jobs = [(c, name, "baseline") for name, c in BINDINGS.items()]
        jobs += [(c, a, p) for a in ["common", *AREAS] for c in files(a, "*.c") for p in PATHS]
        with ThreadPoolExecutor(self.parallel) as pool:
            made = dict(zip(jobs, pool.map(lambda job: self.compile_one(*job), jobs), strict=True))

        def kernels(area: str, path: str) -> list[str]:
            return [made[c, area, path] for c in files(area, "*.c")]

        for path in PATHS:
            self.compiler.create_static_lib(kernels("common", path), path, self.build_temp)
        for module in self.extensions:
            path, name = module.name.split(".")[-2:]
            objects = [made[BINDINGS[name], name, "baseline"]]
            if path in PATHS:
                common = self.compiler.library_filename(path, output_dir=self.build_temp)
                objects += [*kernels(name, path), common]
            module.extra_objects = module.depends = objects
        super().build_extensions()


def translate(name: str, area: str) -> str:
    """The C that Cython makes of a binding."""
    [module] = cythonize(
        Extension(f"randset._native.{name}", [f"{SOURCES}/{area}/{name}.pyx"]),
        build_dir="build/cython",
        include_path=[str(SOURCES)],
        compiler_directives={"boundscheck": False, "wraparound": False, "cdivision": True},
    )
    return module.sources[0]


BINDINGS = {"cpu": translate("cpu", "common")} | {area: translate(area, area) for area in AREAS}
setup(
    cmdclass={"build_ext": BuildEveryPath},
    ext_modules=[
        Extension(
            f"randset._native.{name}",
            sources=[],
            library_dirs=[str(Path(numpy.__file__).parent / "random" / "lib")],
            libraries=["npyrandom", "m"],
        )
        for name in ["cpu", *(f"{path}.{area}" for path in PATHS for area in AREAS)]
    ],
)
