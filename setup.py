"""Compiles the per-packet code with mypyc. Everything else about the package is in pyproject.toml."""

from pathlib import Path

from mypyc.build import mypycify
from setuptools import find_packages, setup

COMPILED = [
    "edgeids/bounded.py",
    "edgeids/catalogue.py",
    "edgeids/decode/*.py",
    "edgeids/protocols/*.py",
    "edgeids/features/*.py",
    "edgeids/sources/frames/*.py",
    "edgeids/exports/meter.py",
    "edgeids/evidence/buffer.py",
]
DATA_FOLDERS = {"edgeids.profiles": "firmware-profiles", "edgeids_trainer.recipes": "trainer/recipes"}

modules = sorted(str(path) for pattern in COMPILED for path in Path().glob(pattern) if path.name != "__init__.py")
data = {package: folder for package, folder in DATA_FOLDERS.items() if Path(folder).is_dir()}
extensions = mypycify(modules, opt_level="3", debug_level="0", group_name="edgeids._native")
for extension in extensions:  # without these, no function of a shared library may be inlined into another
    extension.extra_compile_args += [
        "-fvisibility=hidden",
        "-fno-semantic-interposition",
        "-fno-plt",
        "-finline-limit=1000",
    ]

setup(
    packages=[*find_packages(include=["edgeids", "edgeids.*"]), *find_packages("trainer"), *data],
    package_dir={"edgeids_trainer": "trainer/edgeids_trainer", **data},
    package_data={
        "": ["*.yaml", "*.conf", "py.typed"],
        "edgeids.models": ["bundles/*/*"],
        "edgeids.console": ["templates/*"],
    },
    ext_modules=extensions,
)
