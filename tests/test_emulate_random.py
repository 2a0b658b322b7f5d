"""A sample of the random programs. bench/random_sweep.py runs a thousand."""

import pytest
from instruction_rig import MACHINES
from random_programs import Batch


@pytest.fixture(
    scope="module", params=[("-O3", range(12)), ("-O0", range(12, 14))], ids=["O3", "O0"]
)
def sample(request, tmp_path_factory):
    level, seeds = request.param
    return level, Batch(seeds, tmp_path_factory.mktemp("random"))


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_random_programs_give_the_results_of_the_host(sample, machine):
    level, batch = sample
    assert list(batch.complaints(machine, level)) == []
