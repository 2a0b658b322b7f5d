"""Runs small kernels in the emulator, and says on which of their lines one check reports."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from emulate_helpers import pointer_arguments
from helpers import BINARY, ROOT, assembly, write

SYNCHRONISATION = ROOT / "tests/inputs/synchronisation.hip"
ORDERING_IDS = ("missing_wait", "missing_gap", "lds_race", "deadlock")
BUFFER = "random:u32:16384"

# For assembly: v0 is the thread's number and v1 four times that, and s[4:5] points to a buffer.
PROLOGUE = """s_load_dwordx2 s[4:5], s[0:1], 0
v_and_b32 v0, 0x3ff, v0
v_lshlrev_b32 v1, 2, v0
s_waitcnt lgkmcnt(0)
"""

# Tests are written for gfx9. The assembler knows most of its names for later targets too.
GFX12_SPELLINGS = {
    r"s_barrier$": "s_barrier_signal -1\ns_barrier_wait -1",
    r"s_waitcnt vmcnt\((\d+)\) lgkmcnt\((\d+)\)": r"s_wait_loadcnt \1\ns_wait_dscnt \2",
    r"s_waitcnt vmcnt\((\d+)\)": r"s_wait_loadcnt \1",
    r"s_waitcnt lgkmcnt\((\d+)\)": r"s_wait_dscnt \1",
}


@dataclass
class Report:
    """One finding. `line` and `other` are the text of the lines of its two parties."""

    id: str
    severity: str
    line: str
    other: str | None
    message: str
    suggestion: str
    evidence: dict

    @property
    def mend(self):
        """The instructions that the suggestion names."""
        return "\n".join(re.findall(r"`([^`]+)`", self.suggestion))


def _text_at(source):
    if source is None:
        return None
    path, number = source.rsplit(":", 1)
    return Path(path).read_text().splitlines()[int(number) - 1].strip()


def reports(path, *arguments, threads, kernel=None, grid=1):
    """Of the four checks of this kind. The kernel has to run to its end."""
    words = [path, "--json", "--brief", f"--grid={grid}", f"--workgroup-size={threads}"]
    words += [f"--arg={argument}" for argument in arguments]
    words += [f"--kernel={kernel}"] if kernel else []
    words.append("--skip-checks=bounds,uninitialized,memory_traffic")
    result = subprocess.run([BINARY, "emulate", *words], capture_output=True, text=True)
    assert result.stdout, result.stderr
    document = json.loads(result.stdout)
    assert document["completed"], document["findings"]
    found = [
        Report(
            **{
                key: finding[key] for key in ("id", "severity", "message", "suggestion", "evidence")
            },
            line=_text_at(finding["source"]),
            other=_text_at(finding["evidence"].get("other_source")),
        )
        for finding in document["findings"]
        if finding["id"] in ORDERING_IDS
    ]
    assert result.returncode == int(any(report.severity == "error" for report in found))
    return found


def wave_size(arch):
    return 64 if arch.startswith("gfx9") else 32


def assembly_reports(body, arch="gfx942", *, waves=1, lds=4096, grid=1):
    prologue = PROLOGUE
    if arch.startswith("gfx12"):
        prologue = prologue.replace("s_waitcnt lgkmcnt(0)", "s_wait_kmcnt 0")
        for old, new in GFX12_SPELLINGS.items():
            body = re.sub(old, new, body, flags=re.MULTILINE)
    directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1"
    if wave_size(arch) == 32:
        directives += "\n.amdhsa_wavefront_size32 1"
    source = assembly(
        prologue + body,
        arch=arch,
        vgprs=200,
        sgprs=32,
        lds=lds,
        threads=1024,
        metadata=pointer_arguments(1),
        directives=directives,
    )
    path = write("k.s", source).resolve()
    return reports(path, BUFFER, threads=waves * wave_size(arch), grid=grid)


def summary(found):
    return sorted((report.id, report.severity, report.line) for report in found)


def marked(body, id):
    """What `summary` should be, for assembly whose faulty lines end in `; error` or `; warning`."""
    lines = [line.strip() for line in body.splitlines()]
    return sorted(
        (id, line.rsplit("; ", 1)[1], line)
        for line in lines
        if line.endswith(("; error", "; warning", "; note"))
    )
