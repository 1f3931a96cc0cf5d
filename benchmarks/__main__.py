"""python -m benchmarks DATA [SECTION ...]"""

import argparse
import os
import platform
import subprocess
import sys
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

SECTIONS = (
    "words",
    "text",
    "parallel",
    "transfer",
    "documents",
    "terms",
    "workflows",
    "speed",
    "interfaces",
    "scale",
    "ablation",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "data", type=Path, help="holds xling, muse, xl-wa, pud, multi30k and online-retail"
)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
arguments = parser.parse_args()
sections = arguments.sections or SECTIONS
if unknown := set(sections) - set(SECTIONS):
    parser.error(f"unknown sections: {', '.join(unknown)}")

if len(sections) == 1:
    warnings.simplefilter("ignore")
    import_module(f"benchmarks.{sections[0]}").run(arguments.data)
else:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "gensim", "spacy"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}", flush=True)
    for section in sections:  # a process each, so that memory starts clean
        subprocess.run([sys.executable, "-m", "benchmarks", arguments.data, section], check=True)
