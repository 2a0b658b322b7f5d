"""Report each kernel as Triton or FlyDSL compiles it.

    import kernwright.hooks
    kernwright.hooks.install()

Nothing that goes wrong here reaches the compile: a failure prints one line, once.

`kernwright watch` carries a copy of this file into Pythons that lack the package, so it
imports only the standard library.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.abc
import importlib.machinery
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

__all__ = ["Callback", "describe", "find_binary", "install", "uninstall"]

Callback = Callable[[dict[str, Any]], None]
_Undo = Callable[[], None]

_TIMEOUT_SECONDS = 60


def find_binary() -> str:
    """The `kernwright` program: $KERNWRIGHT_BINARY, the one beside this package, or PATH."""
    if chosen := os.environ.get("KERNWRIGHT_BINARY"):
        return chosen
    package = Path(__file__).resolve().parent
    # An installation has <prefix>/lib/pythonX.Y/site-packages, `pip --target` has a bin folder
    # beside the package, and a checkout has its build folder.
    folders = [parent / "bin" for parent in list(package.parents)[3:4]]
    folders += [package.parent / "bin", package.parent.parent / "build" / "bin"]
    folders.append(Path(sysconfig.get_path("scripts")))
    for folder in folders:
        if found := shutil.which("kernwright", path=str(folder)):
            return found
    if found := shutil.which("kernwright"):
        return found
    raise FileNotFoundError("the kernwright program was not found; set KERNWRIGHT_BINARY")


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _say(line: str) -> None:
    # `print` would fall back to standard output where standard error is closed.
    with contextlib.suppress(Exception):
        sys.stderr.write(f"[kernwright] {line}\n")
        sys.stderr.flush()


def describe(kernel: Mapping[str, Any]) -> str:
    """One line for a record of `analyze --json`."""

    def shown(field: str) -> str:
        return "-" if kernel.get(field) is None else f"{kernel[field]:,}"

    if kernel.get("vendor") == "nvidia":
        shared = (kernel.get("shared_bytes") or 0) + (kernel.get("dynamic_shared_bytes") or 0)
        resources = (
            f"{shown('registers_per_thread')} registers, {shown('spills')} spills, "
            f"{shown('stack_bytes')} B stack, "
            f"{shared:,} B shared, occupancy {shown('occupancy_pct')}%"
        )
    else:
        agprs = f" ({shown('agpr_count')} AGPRs)" if kernel.get("agpr_count") else ""
        resources = (
            f"{shown('vgpr_count')} VGPRs{agprs}, {shown('sgpr_count')} SGPRs, "
            f"{shown('spills')} spills, {shown('lds_bytes')} B LDS, "
            f"occupancy {shown('occupancy')}/{shown('max_occupancy')}"
        )
    limiter = kernel.get("occupancy_limiter") or "-"
    name = f"{kernel.get('kernel_name')} {kernel.get('architecture')}"
    return _printable(f"{name}: {resources}, limiter {limiter}")


class _Hooks(importlib.abc.MetaPathFinder):
    """Attaches to each compiler as it is imported, so that none is imported on our account."""

    def __init__(self) -> None:
        self.callback: Callback | None = None
        self.quiet = False
        self.log = os.environ.get("KERNWRIGHT_WATCH_LOG")
        self._attachers: dict[str, Callable[[Any], _Undo]] = {
            "triton.compiler.compiler": self._attach_triton,
            "flydsl.compiler.jit_function": self._attach_flydsl,
        }
        self._undo: list[_Undo] = []
        self._warnings: set[str] = set()

    def start(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self._attachers:
            if name in sys.modules:
                self._attach(sys.modules[name])

    def stop(self) -> None:
        sys.meta_path.remove(self)
        while self._undo:
            self._undo.pop()()

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname not in self._attachers:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = (
                finder.find_spec(fullname, path, target) if hasattr(finder, "find_spec") else None
            )
            if spec is not None and spec.loader is not None:
                with self._guard():
                    self._attach_after_loading(spec.loader, fullname)
                return spec
        return None

    def _attach_after_loading(self, loader: Any, name: str) -> None:
        execute = loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                self._attach(module)

        loader.exec_module = execute_and_attach

    def _attach(self, module: ModuleType) -> None:
        with self._guard():
            self._undo.append(self._attachers[module.__name__](module))

    def _attach_triton(self, compiler: Any) -> _Undo:
        # Every compile, and every load from the cache, ends by making a CompiledKernel from the
        # entry's files. Triton's listener would serve too, but there is one, and users replace it.
        original = compiler.CompiledKernel.__init__

        @functools.wraps(original)
        def create_and_report(kernel: Any, *args: Any, **kwargs: Any) -> None:
            original(kernel, *args, **kwargs)
            with self._guard():
                files = kwargs["metadata_group"] if "metadata_group" in kwargs else args[1]
                for path in map(str, files.values()):
                    if path.endswith((".hsaco", ".cubin")):
                        self._report(path, keep_path=True)

        compiler.CompiledKernel.__init__ = create_and_report
        return lambda: setattr(compiler.CompiledKernel, "__init__", original)

    def _attach_flydsl(self, jit: Any) -> _Undo:
        original = jit.MlirCompiler.__dict__["compile"]

        @functools.wraps(original.__func__)
        def compile_and_report(cls: Any, *args: Any, **kwargs: Any) -> Any:
            module = original.__func__(cls, *args, **kwargs)
            # The lowered module holds both the binary and the launch sizes.
            with self._guard(), tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
                file.write(str(module))
                file.flush()
                self._report(file.name, keep_path=False)
            return module

        jit.MlirCompiler.compile = classmethod(compile_and_report)
        return lambda: setattr(jit.MlirCompiler, "compile", original)

    def _report(self, path: str, *, keep_path: bool) -> None:
        result = subprocess.run(
            [find_binary(), "analyze", "--json", "--", path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            # nvdisasm would add half a second to every compile.
            env={"KERNWRIGHT_NVDISASM": "none", **os.environ},
            check=False,
        )
        for kernel in json.loads(result.stdout or "{}").get("kernels", []):
            if not keep_path:
                kernel["file_path"] = None
            if not self.quiet:
                _say(describe(kernel))
            if self.log:
                # One write to a file opened for appending keeps parallel compiles' lines whole.
                with open(self.log, "ab", buffering=0) as log:
                    log.write(json.dumps({"schema_version": 1, **kernel}).encode() + b"\n")
            if self.callback is not None:
                self.callback(kernel)
        if result.returncode != 0:
            cause = result.stderr.decode(errors="replace").strip()
            raise RuntimeError(cause or f"kernwright ended with status {result.returncode}")

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            warning = _printable(f"{type(error).__name__}: {error}")
            if warning not in self._warnings:
                self._warnings.add(warning)
                _say(f"cannot report a kernel: {warning}")


def _active() -> Any:
    # Looked up by name, because the copy that `watch` loads has a class of its own.
    for finder in sys.meta_path:
        if type(finder).__name__ == "_Hooks" and "kernwright" in type(finder).__module__:
            return finder
    return None


def install(callback: Callback | None = None, *, quiet: bool = False) -> None:
    """Print a line on standard error for each kernel that is compiled from now on.

    `callback` gets the kernel's record, as in `analyze --json`, and `quiet` turns the line off.
    A second call changes these settings, and does not report kernels twice.
    """
    hooks = _active()
    if hooks is None:
        hooks = _Hooks()
        hooks.start()
    hooks.callback = callback
    hooks.quiet = quiet


def uninstall() -> None:
    """Stop reporting."""
    if hooks := _active():
        hooks.stop()
