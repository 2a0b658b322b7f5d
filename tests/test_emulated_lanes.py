"""The VALU instructions that move data between lanes and registers, and DPP.

The lane that each lane reads is found here by slicing and rolling an array of lane numbers.
"""

import itertools

import numpy as np
import pytest
from instruction_rig import MACHINES, Case
from valu_helpers import Operands, bit, check_all, mask_of, put_half, rows, under

NO_LANE = -1


def shifted(grid, count):
    """Towards the higher lanes of each row."""
    padded = np.pad(grid, ((0, 0), (16, 16)), constant_values=NO_LANE)
    return padded[:, 16 - count : 16 - count + grid.shape[1]]


def dpp_controls(machine):
    lanes = np.arange(machine.wave_size)
    grid = lanes.reshape(-1, 16)
    controls = {
        "quad_perm:[2,0,3,3]": lanes.reshape(-1, 4)[:, [2, 0, 3, 3]],
        "row_mirror": grid[:, ::-1],
        "row_half_mirror": lanes.reshape(-1, 8)[:, ::-1],
    }
    share = "row_newbcast" if machine.generation == 9 else "row_share"
    for count in (1, 6, 15):
        controls[f"row_shl:{count}"] = shifted(grid, -count)
        controls[f"row_shr:{count}"] = shifted(grid, count)
        controls[f"row_ror:{count}"] = np.roll(grid, count, axis=1)
        controls[f"{share}:{count}"] = grid[:, [count] * 16]
        if machine.generation >= 11:
            controls[f"row_xmask:{count}"] = grid ^ count
    if machine.generation == 9:
        controls |= {
            "wave_shl:1": shifted(lanes[None], -1),
            "wave_shr:1": shifted(lanes[None], 1),
            "wave_rol:1": np.roll(lanes, -1),
            "wave_ror:1": np.roll(lanes, 1),
            "row_bcast:15": np.r_[0:16, [15] * 16, [31] * 16, [47] * 16],
            "row_bcast:31": np.r_[0:32, [31] * 32],
        }
    return {name: sources.ravel().tolist() for name, sources in controls.items()}


def fetched(values, sources, exec_mask, fi=False, bound_ctrl=False):
    """What each lane reads, and the mask of those that go on to write."""
    valid = [source != NO_LANE and (fi or bit(exec_mask, source)) for source in sources]
    got = [
        values[source] if is_valid else 0 for source, is_valid in zip(sources, valid, strict=True)
    ]
    return got, exec_mask if bound_ctrl else exec_mask & mask_of(valid)


def enabled_lanes(row_mask, bank_mask):
    return mask_of(
        bit(row_mask, row) & bit(bank_mask, bank)
        for row in range(4)
        for bank in range(4)
        for _ in range(4)
    )


def subtraction(machine):
    return "v_sub_u32" if machine.generation == 9 else "v_sub_nc_u32"


def dpp_cases(operands):
    machine = operands.machine
    fi_choices = (False, True) if machine.generation >= 11 else (False,)
    for (control, sources), bound_ctrl, fi, is_partial in itertools.product(
        dpp_controls(machine).items(), (False, True), fi_choices, (False, True)
    ):
        a, b = operands.words(), operands.words()
        exec_mask = operands.mask() if is_partial else machine.all_lanes
        row_mask, bank_mask = (
            operands.random.choice([(0xD, 0xF), (0x6, 0xB), (0xF, 0x7)])
            if is_partial
            else (0xF, 0xF)
        )
        got, written = fetched(a, sources, exec_mask, fi, bound_ctrl)
        new = [x - y for x, y in zip(got, b, strict=True)]
        text = f"{subtraction(machine)}_dpp v0, v0, v1 {control} row_mask:{row_mask} bank_mask:{bank_mask}"
        yield Case(
            f"{text} {'bound_ctrl:1' * bound_ctrl} {'fi:1' * fi}",
            {"v0": rows(a), "v1": rows(b), "exec": exec_mask},
            {"v0": rows(under(written & enabled_lanes(row_mask, bank_mask), new, a))},
        )


def dpp_form_cases(operands):
    """DPP together with other kinds of operands."""
    machine = operands.machine
    a, b, old = operands.words(), operands.words(), operands.words()
    exec_mask, vcc = operands.mask() | operands.mask(), operands.mask()
    inputs = {
        "v0": rows(old),
        "v1": rows(a),
        "v2": rows(b),
        "s4": 77,
        "vcc": vcc,
        "exec": exec_mask,
    }
    got, written = fetched(a, dpp_controls(machine)["row_shr:1"], exec_mask)

    def case(text, new):
        return Case(f"{text} row_shr:1", inputs, {"v0": rows(under(written, new, old))})

    yield case("v_mov_b32_dpp v0, v1", got)
    yield case(
        f"v_cndmask_b32_dpp v0, -v1, v2, {machine.vcc}", under(vcc, b, [x ^ 1 << 31 for x in got])
    )
    sums = [got[lane] + b[lane] + bit(vcc, lane) for lane in operands.lanes]
    add = "v_addc_co_u32" if machine.generation == 9 else "v_add_co_ci_u32"
    carrying = case(f"{add}_dpp v0, {machine.vcc}, v1, v2, {machine.vcc}", sums)
    carrying.expected["vcc"] = mask_of(x >> 32 for x in sums) & written | vcc & exec_mask & ~written
    yield carrying
    if machine.generation == 9:
        return
    yield case(
        "v_add3_u32_e64_dpp v0, v1, v2, s4", [x + y + 77 for x, y in zip(got, b, strict=True)]
    )
    yield case(
        "v_mov_b16_dpp v0.l, v1.h",
        [put_half(word, x >> 16, False) for word, x in zip(old, got, strict=True)],
    )
    less = mask_of(x < y for x, y in zip(got, b, strict=True)) & written & enabled_lanes(0xF, 0xD)
    yield Case(
        f"v_cmp_lt_u32_dpp {machine.vcc}, v1, v2 row_shr:1 bank_mask:0xd", inputs, {"vcc": less}
    )
    yield Case("v_cmpx_lt_u32_dpp v1, v2 row_shr:1 bank_mask:0xd", inputs, {"exec": less})

    places = [7, 0, 0, 5, 2, 6, 1, 3]
    sources = np.arange(machine.wave_size).reshape(-1, 8)[:, places].ravel().tolist()
    for fi in (False, True):
        got, _ = fetched(a, sources, exec_mask, fi)
        yield Case(
            f"v_mov_b32_dpp v0, v1 dpp8:{places} {'fi:1' * fi}",
            inputs,
            {"v0": rows(under(exec_mask, got, old))},
        )


def wide_dpp_cases(operands):
    if operands.machine.arch not in ("gfx942", "gfx950"):
        return
    a = operands.words(64)
    expected = [a[lane // 16 * 16 + 9] for lane in operands.lanes]
    yield Case(
        "v_mov_b64_dpp v[0:1], v[2:3] row_newbcast:9",
        {"v[2:3]": rows(a, 64)},
        {"v[0:1]": rows(expected, 64)},
    )


def named_lane_cases(operands):
    """They ignore EXEC, and the bits of the lane's number beyond the wave's size."""
    size = operands.machine.wave_size
    a = operands.words()
    for lane in (0, 19, size - 1, size + 5, 0xFFFFFFE2):
        inputs = {"v1": rows(a), "s4": lane, "m0": lane, "s6": 0xABCD, "exec": 0}
        yield Case("v_readlane_b32 s5, v1, s4", inputs, {"s5": a[lane % size]})
        written = under(1 << lane % size, [0xABCD] * size, a)
        yield Case("v_writelane_b32 v1, s6, m0", inputs, {"v1": rows(written)})
    yield Case("v_readlane_b32 s5, v1, 17", {"v1": rows(a)}, {"s5": a[17]})
    for exec_mask, lane in [(0, 0), (0b101000, 3), (1 << (size - 1), size - 1)]:
        yield Case(
            "v_readfirstlane_b32 s5, v1", {"v1": rows(a), "exec": exec_mask}, {"s5": a[lane]}
        )


def lane_count_cases(operands):
    masks, addends = operands.words(), operands.integers(32)
    inputs = {"v1": rows(masks), "v2": rows(addends)}
    for half, first in [("lo", 0), ("hi", 32)]:
        counts = [
            sum(bit(masks[lane], i) for i in range(32) if first + i < lane) + addends[lane]
            for lane in operands.lanes
        ]
        yield Case(f"v_mbcnt_{half}_u32_b32 v0, v1, v2", inputs, {"v0": rows(counts)})


def row_permutation_cases(operands):
    machine = operands.machine
    if machine.generation == 9:
        return
    for cross, fi, bound_ctrl, is_variable in itertools.product((0, 1), repeat=4):
        if is_variable and machine.generation < 12:
            continue
        a, places, selects, exec_mask = (
            operands.words(),
            operands.words(),
            operands.random.getrandbits(64),
            operands.mask(),
        )
        inputs = {"v0": rows(a), "v1": rows(places), "s[4:5]": selects, "exec": exec_mask}
        if not is_variable:
            places = [selects >> 4 * (lane % 16) for lane in operands.lanes]
        sources = [16 * (lane // 16 ^ cross) + places[lane] % 16 for lane in operands.lanes]
        got, written = fetched(a, sources, exec_mask, fi, bound_ctrl)
        form = "var_b32 v0, v0, v1" if is_variable else "b32 v0, v0, s4, s5"
        text = f"v_permlane{'x' * cross}16_{form} op_sel:[{fi},{bound_ctrl}]"
        yield Case(text, inputs, {"v0": rows(under(written, got, a))})
    a, old, exec_mask = operands.words(), operands.words(), operands.mask()
    expected = under(exec_mask, a[32:] + a[:32], old) if machine.wave_size == 64 else old
    yield Case(
        "v_permlane64_b32 v0, v1",
        {"v0": rows(old), "v1": rows(a), "exec": exec_mask},
        {"v0": rows(expected)},
    )


def group_swap_cases(operands):
    if operands.machine.arch != "gfx950":
        return
    a, b = operands.words(), operands.words()
    for size, exec_mask in [
        (16, 2**64 - 1),
        (32, 2**64 - 1),
        (16, 0x00FF00FF_F00FF00F),
        (32, 0x1234ABCD_1234ABCD),
    ]:
        # Each pair of groups is a 2 x 2 matrix with the two registers, and is transposed.
        first, second = (
            np.array([a, b]).reshape(2, -1, 2, size).swapaxes(0, 2).reshape(2, 64).tolist()
        )
        yield Case(
            f"v_permlane{size}_swap_b32 v0, v1",
            {"v0": rows(a), "v1": rows(b), "exec": exec_mask},
            {"v0": rows(under(exec_mask, first, a)), "v1": rows(under(exec_mask, second, b))},
        )


def register_move_cases(operands):
    machine = operands.machine
    a, b, exec_mask = operands.words(), operands.words(), operands.mask()
    inputs = {"v0": rows(a), "v1": rows(b), "exec": exec_mask}
    moved = rows(under(exec_mask, b, a))
    yield Case("v_nop", inputs, {"v0": rows(a)})
    yield Case("v_swap_b32 v0, v1", inputs, {"v0": moved, "v1": rows(under(exec_mask, a, b))})
    if machine.generation == 9:
        text = "v_accvgpr_write_b32 a7, v1\nv_accvgpr_mov_b32 a255, a7\nv_accvgpr_read_b32 v0, a255"
        yield Case(text, {**inputs, "a7": rows(a)}, {"v0": moved, "a7": moved})
        return
    yield Case("v_pipeflush", inputs, {"v0": rows(a)})
    first = [put_half(x, y, True) for x, y in zip(a, b, strict=True)]
    second = [put_half(y, x >> 16, False) for x, y in zip(a, b, strict=True)]
    expected = {"v0": rows(under(exec_mask, first, a)), "v1": rows(under(exec_mask, second, b))}
    yield Case("v_swap_b16 v0.h, v1.l", inputs, expected)
    yield Case(
        "v_swap_b16 v0.h, v0.l", {"v0": rows(a)}, {"v0": rows([x >> 16 | x << 16 for x in a])}
    )
    inputs = {"v0": 0, "v1": 1, "v10": rows(a), "v11": rows(b), "m0": 10}
    yield Case("v_movreld_b32 v0, v1", inputs, {"v0": 0, "v10": 1})
    yield Case("v_movrels_b32 v0, v1", inputs, {"v0": rows(b), "v10": rows(a)})
    yield Case("v_movrelsd_b32 v0, v1", inputs, {"v0": 0, "v10": rows(b)})


def cases(machine):
    operands = Operands(machine, seed=4)
    for make in (
        dpp_cases,
        dpp_form_cases,
        wide_dpp_cases,
        named_lane_cases,
        lane_count_cases,
        row_permutation_cases,
        group_swap_cases,
        register_move_cases,
    ):
        yield from make(operands)


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_moves_between_lanes(machine):
    check_all(machine, cases(machine))


@pytest.mark.parametrize("machine", [MACHINES[2], MACHINES[-1]], ids=str)
def test_without_the_hosts_wide_vectors(machine):
    check_all(machine, cases(machine), simd=False)
