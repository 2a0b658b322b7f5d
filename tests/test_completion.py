import os
import subprocess

import pytest
from helpers import BINARY, run

# Each prints what the shell would offer after the line that it is given.
ASKING = {
    "bash": """source <(kernwright completion bash)
        COMP_LINE=$LINE; COMP_POINT=${#LINE}; _kernwright kernwright; echo "${COMPREPLY[@]}"
    """,
    "fish": 'kernwright completion fish | source; complete -C "$LINE"',
    # zsh completes only in its line editor, so the editor's three functions are stood in for.
    "zsh": """compdef() { :; }; _files() { :; }; compadd() { print -rl -- ${(P)2}; }
        source <(kernwright completion zsh)
        words=("${(@s: :)LINE}"); CURRENT=$#words; _kernwright
    """,
}


@pytest.mark.parametrize("shell", ASKING)
@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("ro", ["roofline"]),
        ("gemm b", ["build"]),
        ("gemm build x y --no-c", ["--no-cache", "--no-compress"]),
        ("gemm build --runtime ", ["2024", "2026"]),
        ("analyze --format=h", ["--format=html"]),
        ("roofline llm m --gpu H200,mi355", ["H200,MI355X"]),
        ("analyze x --sort vgpr_s", ["vgpr_spills"]),
        ("analyze x --table loops --sort min_", ["min_cycles"]),
        ("analyze x --table wait_", ["wait_sites"]),
        ("emulate x --skip-checks bounds,ha", ["bounds,hazards"]),
        ("emulate x --table lines --sort lds_co", ["lds_conflict_cycles"]),
        ("metrics speedup_l", ["speedup_low"]),
        ("eval --target l", ["lab"]),
        ("target probe ", ["lab"]),
        ("analyze ", []),
        ("watch -- python --", []),
    ],
)
def test_completion(shell, line, wanted):
    run("target", "add", "lab", "local")
    os.mkdir("empty")
    path = f"{BINARY.parent}:{os.environ['PATH']}"
    printed = subprocess.check_output(
        [shell, "-c", ASKING[shell]],
        env={**os.environ, "PATH": path, "LINE": f"kernwright {line}"},
        cwd="empty",
        text=True,
    )
    # bash takes "=" for the end of a word.
    assert printed.split() == [w.rpartition("=")[2] if shell == "bash" else w for w in wanted]
