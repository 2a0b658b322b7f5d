import contextlib
import gzip
import hashlib
import os
import struct
import subprocess
import zlib
from pathlib import Path

import msgpack
import pytest
import zstandard
from helpers import HIP_KERNELS, clang_hip, kernels, names, problem, report, run, tool, write

TWO_TARGETS = ["gfx90a", "gfx1100"]
BOTH = sorted((name, target) for name in HIP_KERNELS for target in TWO_TARGETS)


def identities(*arguments):
    return sorted((k["kernel_name"], k["architecture"]) for k in kernels(*arguments))


def compressed_bundle(plain, version, method):
    packed = zlib.compress(plain) if method == 0 else zstandard.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", len(packed) + 24, len(plain)),
        3: struct.pack("<QQ", len(packed) + 32, len(plain)),
    }
    digest = hashlib.md5(plain).digest()[:8]
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + digest + packed


def host_object(path, **sections):
    tool("clang-22", "-c", "-x", "c", "/dev/null", "-o", path)
    for name, contents in sections.items():
        tool("llvm-objcopy-22", f"--add-section=.{name}={write('section.bin', contents)}", path)
    return path


def kpack(code, keys, scheme, stated_size=None):
    index = {"format_version": 1, "compression_scheme": scheme}
    entry = {"type": "hsaco", "ordinal": 0} | (
        {"original_size": stated_size} if stated_size else {}
    )
    index["toc"] = {key: {"gfx942": entry} for key in keys}
    if scheme == "none":
        blob = code
        index["blobs"] = [{"offset": 64, "size": len(code)}]
    else:
        frame = zstandard.ZstdCompressor(write_checksum=True).compress(code)
        blob = struct.pack("<II", 1, len(frame)) + frame
        index |= {"zstd_offset": 64, "zstd_size": len(blob)}
    return (
        struct.pack("<4sIQ", b"KPAK", 1, 64 + len(blob)).ljust(64, b"\0")
        + blob
        + msgpack.packb(index)
    )


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return clang_hip(
        tmp_path_factory.mktemp("bundle") / "k.co", TWO_TARGETS, "--cuda-device-only"
    ).read_bytes()


@pytest.mark.parametrize(
    "flags",
    [
        ["--cuda-device-only"],
        ["--cuda-device-only", "--offload-compress"],
        ["--cuda-device-only", "--gpu-bundle-output", "-S"],
        ["-c"],
        ["-c", "--offload-compress"],
        ["-c", "-fgpu-rdc", "--no-offload-new-driver"],
        ["-c", "-fgpu-rdc", "--offload-new-driver"],
    ],
    ids=" ".join,
)
def test_what_clang_writes(flags):
    assert identities(clang_hip("output", TWO_TARGETS, *flags)) == BOTH


def test_libraries_executables_and_archives():
    clang_hip("a_rather_long_object_name.o", TWO_TARGETS, "-c", "-fPIC")
    objects = ["a_rather_long_object_name.o", host_object("plain.o")]
    tool("ld.lld-22", "-shared", *objects, "-o", "lib.so")
    tool("ld.lld-22", "--unresolved-symbols=ignore-all", *objects, "-o", "program")
    for name, flags in (
        ("gnu.a", ["--format=gnu"]),
        ("bsd.a", ["--format=bsd"]),
        ("thin.a", ["--thin"]),
    ):
        tool("llvm-ar-22", *flags, "rc", name, *objects)
        assert kernels(name)[0]["member"].startswith("a_rather_long_object_name.o, ")
    for path in ("lib.so", "program", "gnu.a", "bsd.a", "thin.a"):
        assert identities(path) == BOTH


def windows_library(bundle, *flags):
    source = f'.section .hip_fat,"dr"\n.incbin "{write("bundle.bin", bundle)}"\n'
    tool("llvm-mc-22", "-triple=x86_64-windows-msvc", "-filetype=obj", "-o", "k.obj", input=source)
    tool("lld-link-22", "/dll", "/noentry", "k.obj", "/out:k.dll", *flags)
    return Path("k.dll")


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def test_a_windows_library(bundle):
    assert identities(windows_library(bundle)) == BOTH


def test_a_windows_library_is_held_to_its_checksum(bundle):
    library = windows_library(bundle, "/release")
    assert identities(library) == BOTH
    write(library, flipped(library.read_bytes(), library.stat().st_size - 1))
    assert "does not match the PE checksum at offset 0x" in problem(library)


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_compressed_bundle_is_held_to_its_hash(bundle, version, method):
    good = compressed_bundle(bundle, version, method)
    last_hash_byte = {1: 19, 2: 23, 3: 31}[version]
    bad = flipped(good, last_hash_byte)
    for contents, verdict in ((good, "Yes"), (bad, "No")):
        command = ["clang-offload-bundler-22", "--list", "--type=o", "--verbose"]
        llvm = subprocess.run([*command, f"--input={write('k.co', contents)}"], capture_output=True)
        assert f"Hashes match: {verdict}" in llvm.stderr.decode()

    first = good + bytes(-len(good) % 4096)
    found = report(write("two.co", first + bad), status=3)
    assert len(found["kernels"]) == len(BOTH)
    (fault,) = found["problems"]
    assert fault["file_path"] == "two.co"
    assert f"at offset {len(first):#x} does not match its hash" in fault["message"]


def figures(records):
    """Every field but those that say where a record is."""
    return [record | {"file_path": None, "index": None} for record in records]


@pytest.mark.parametrize("version", ["2", "3"])
def test_no_flipped_bit_in_clangs_compressed_bundle_changes_a_figure(version, monkeypatch):
    monkeypatch.setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", version)
    original = clang_hip("k.co", ["gfx942"], "--cuda-device-only", "--offload-compress")
    packed = original.read_bytes()
    assert packed[4] == int(version)
    header_size = {"2": 24, "3": 32}[version]
    plain = zstandard.decompress(packed[header_size:])
    expected = figures(kernels(original))

    # Every byte is tried. Clang hashes the source's path into the bundle, so a sample would test
    # different damage in each checkout.
    damaged = [
        write(f"damaged/{offset}.co", flipped(packed, offset))
        for offset in range(header_size, len(packed))
    ]
    found = report("damaged", status=3)
    assert any("does not match its hash" in fault["message"] for fault in found["problems"])
    refused = {fault["file_path"] for fault in found["problems"]}

    for path in damaged:
        read = [kernel for kernel in found["kernels"] if kernel["file_path"] == str(path)]
        if str(path) in refused:
            assert read == []
            continue
        # A few bits of a zstd stream have no effect on what it unpacks to. Python's zstd is
        # stricter about those than the version that the program may be linked with.
        assert figures(read) == expected
        with contextlib.suppress(zstandard.ZstdError):
            assert zstandard.decompress(path.read_bytes()[header_size:]) == plain


@pytest.mark.parametrize("scheme", ["none", "zstd-per-kernel"])
def test_a_kpack_entry_is_held_to_its_stated_size(code_object, scheme):
    code = code_object.read_bytes()
    assert names(write("k.kpack", kpack(code, ["k"], scheme, len(code)))) == HIP_KERNELS
    found = report(write("k.kpack", kpack(code, ["k"], scheme, len(code) + 1)), status=3)
    assert found["kernels"] == []
    assert f"the kpack index states {len(code) + 1}" in found["problems"][0]["message"]


def test_a_kpack_frame_is_held_to_its_zstd_checksum(code_object):
    archive = kpack(code_object.read_bytes(), ["k"], "zstd-per-kernel")
    (index_offset,) = struct.unpack_from("<Q", archive, 8)
    found = report(write("k.kpack", flipped(archive, index_offset - 1)), status=3)
    assert found["kernels"] == []
    assert "checksum" in found["problems"][0]["message"]


def test_bundles_of_every_version_back_to_back(bundle):
    parts = [bundle] + [
        compressed_bundle(bundle, version, method) for version in (1, 2, 3) for method in (0, 1)
    ]
    section = b"".join(part + bytes(-len(part) % 4096) for part in parts)
    assert identities(host_object("many.o", hip_fatbin=section)) == sorted(BOTH * 7)


def test_a_damaged_bundle_does_not_hide_the_next(bundle):
    padded = bundle + bytes(-len(bundle) % 4096)
    found = report(write("three.co", padded + b"junk" + padded[4:] + padded), status=3)
    assert len(found["kernels"]) == 12
    assert hex(len(padded)) in found["problems"][0]["message"]


def test_a_cut_library_gives_what_lies_before_the_cut(rocrand):
    found = report(write("cut.so", rocrand.read_bytes()[:20_000_000]), status=3)
    assert 0 < len(found["kernels"]) < 560


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_wrappers_are_transparent_and_names_do_not_matter(code_object, compress):
    write("d/notes.txt", compress(code_object.read_bytes()))
    write("d/other.gz", compress(b"something else"))
    assert names("d") == HIP_KERNELS


def test_standard_input_can_be_read_in_depth(code_object):
    card = run(
        "analyze", "-", "--kernel", "multiply", input=code_object.read_bytes(), text=False
    ).stdout.decode()
    assert "1 main" in card


@pytest.mark.parametrize("scheme", ["none", "zstd-per-kernel"])
def test_kpack_alone_and_through_its_host_library(code_object, scheme):
    archive = write(
        "root/.kpack/blas_gfx942.kpack",
        kpack(
            code_object.read_bytes(), ["lib/libk.so#0", "lib/libk.so#1", "lib/other.so#0"], scheme
        ),
    )
    assert names(archive) == HIP_KERNELS * 3
    reference = msgpack.packb(
        {"kernel_name": "lib/libk.so", "kpack_search_paths": ["../.kpack/blas_@GFXARCH@.kpack"]}
    )
    os.mkdir("root/lib")
    library = host_object("root/lib/libk.so", rocm_kpack_ref=reference, hip_fatbin=bytes(4096))
    assert names(library) == HIP_KERNELS * 2

    archive.unlink()
    message = problem(library)
    assert "elsewhere" in message
    assert "root/.kpack/blas_@GFXARCH@.kpack" in message


def test_a_binary_with_no_gpu_code_is_a_problem_only_where_named(code_object):
    os.mkdir("d")
    assert problem(host_object("d/plain.o")) == "it holds no GPU kernels"
    write("d/k.hsaco", code_object.read_bytes())
    assert report("d")["summary"]["files_skipped"] == 1
