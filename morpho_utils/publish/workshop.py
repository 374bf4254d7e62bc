"""Make a kit for a room with no network, and check that a laptop is ready for it."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement

from morpho_utils.data.download import cache_folder, fetch
from morpho_utils.data.manifest import entries
from morpho_utils.errors import MorphoError, suggest
from morpho_utils.paths import PACKAGE, SOURCE
from morpho_utils.publish import lessons
from morpho_utils.publish.book import build_book, planned_pages
from morpho_utils.publish.execute import Progress

# For each platform: pip's tags, then what requirements' markers call its system and machine.
PLATFORMS = {
    "linux": (
        ["manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(5, 35))],
        {"sys_platform": "linux", "os_name": "posix", "platform_machine": "x86_64"},
    ),
    "macos": (
        ["macosx_14_0_arm64"],
        {"sys_platform": "darwin", "os_name": "posix", "platform_machine": "arm64"},
    ),
    "windows": (
        ["win_amd64"],
        {"sys_platform": "win32", "os_name": "nt", "platform_machine": "AMD64"},
    ),
}
_BUILT_FROM = (
    "pyproject.toml README.md LICENSE _config.yml data_manifest.yaml notebooks book binder"
)


def _pip(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", *map(str, arguments), "--no-deps"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise MorphoError(f"pip could not gather the wheels:\n{done.stderr[-1500:]}")


def pinned_for(platform: str, python: str) -> list[str]:
    """List what Morpho and JupyterLab need there. pip would read markers for this machine."""
    target = PLATFORMS[platform][1] | {
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    lines = (SOURCE / "binder" / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = [
        Requirement(line) for line in lines if line.strip() and not line.lstrip().startswith("#")
    ]
    return [f"{p.name}{p.specifier}" for p in pins if not p.marker or p.marker.evaluate(target)]


def build_wheel(folder: Path) -> None:
    """Build Morpho's own wheel, from a checkout or from what an installed wheel carries."""
    with tempfile.TemporaryDirectory() as name:
        tree, litter = Path(name), shutil.ignore_patterns("_source", "__pycache__")
        shutil.copytree(PACKAGE, tree / PACKAGE.name, ignore=litter)
        (tree / "benchmarks").mkdir()
        for part in (*_BUILT_FROM.split(), "benchmarks/results.json"):
            if (SOURCE / part).is_dir():
                shutil.copytree(SOURCE / part, tree / part, ignore=litter)
            else:
                shutil.copyfile(SOURCE / part, tree / part)
        _pip("wheel", tree, "--wheel-dir", folder)


def _open_cohorts(folder: Path) -> None:
    terms = ["# Terms of the open cohorts\n\nBy using these files you accept their terms."]
    for name, entry in entries().items():
        if entry.kind == "open":
            for path in fetch(name):
                target = folder / path.relative_to(cache_folder())
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
            terms.append(f"## {name}\n\n{entry.terms}\n\n{entry.credit}\n\nCite: {entry.citation}")
    (folder / "TERMS.md").write_text("\n\n".join(terms) + "\n", encoding="utf-8")


def make_kit(
    out: Path,
    *,
    build: Path = Path("_build"),
    platform: str = "",
    python: str = "",
    open_data: bool = False,
    commands: Sequence[dict] = (),
    progress: Progress = print,
) -> None:
    """Write the kit into a new folder. Runs in `build` are reused, apart from the reader's own."""
    from morpho_utils.data.simulate import simulate
    from morpho_utils.data.simulate.export import export

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise MorphoError(f"{out} is not empty. Give --out a new folder.")
    if platform and platform not in PLATFORMS:
        raise MorphoError(f"There are no wheels for {platform!r}. {suggest(platform, PLATFORMS)}")
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".kit-", dir=out.resolve().parent) as work:
        kit, book, pages = Path(work, "kit"), Path(work, "build"), planned_pages()
        shutil.copytree(PACKAGE / "publish" / "kit", kit, ignore=shutil.ignore_patterns("__py*"))
        if open_data:
            _open_cohorts(kit / "open-data")
        if platform:
            python = python or "{}.{}".format(*sys.version_info)
            progress(f"Gathering wheels for Python {python} on {platform}")
            tags = [f"--platform={tag}" for tag in PLATFORMS[platform][0]]
            options = ["--python-version", python, "--only-binary=:all:", *tags]
            _pip("download", *pinned_for(platform, python), *options, "--dest", kit / "wheels")
            build_wheel(kit / "wheels")
        (book / "runs").mkdir(parents=True)
        (book / ".morpho-book").touch()
        for name in ("lessons", *(page.name for page in pages)):
            if (build / "runs" / name).is_dir():
                shutil.copytree(build / "runs" / name, book / "runs" / name)
        build_book(book, commands=commands, progress=progress).parent.replace(kit / "book")
        for name in lessons.names():
            lessons.write_copies(name, lessons.solved(name, book / "runs"), kit)
        export(simulate("simulated", n_people=300), kit / "simulated-data")
        if out.exists():
            out.rmdir()
        kit.replace(out)


def check_installation(progress: Progress = print) -> None:
    """Run the lesson that first uses UMAP, from kernel to chart."""
    from importlib.util import find_spec

    progress("Running a lesson.")
    lessons.run(lessons.read("making_a_map"))
    if find_spec("jupyterlab") is None:
        raise MorphoError("Morpho works, but JupyterLab is missing: pip install jupyterlab")
    progress("Ready for the workshop.")
