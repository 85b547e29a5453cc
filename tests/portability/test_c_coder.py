"""The C coder outside Python: under sanitizers and a fuzzer, and on processors that this one is not.

harness/check.c says what must hold. A test is skipped where its tool is not installed.
"""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cubezip.entropy.coder import VARIANTS

HARNESS = Path(__file__).with_name("harness")
CSRC = Path(__file__).parents[2] / "csrc"
X86 = platform.machine() == "x86_64"

CHECK = [*sorted(set(CSRC.glob("*.c")) - {CSRC / "avx512.c"}), HARNESS / "check.c"]
SEEDED = ["-DROUNDS=1000", HARNESS / "seeded.c"]
REAL = [CSRC / "avx512.c"]
EMULATED = ["-DEMULATED_AVX512", "-Wno-psabi", HARNESS / "emulated_avx512.c"] if X86 else []
RELEASE = ["-O3", "-fwrapv"]  # as Python builds an extension
SANITIZED = ["-O1", "-g1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

BOCHS = """
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
megs: 32
floppya: 1_44=boot.img, status=inserted
boot: floppy
port_e9_hack: enabled=1
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
log: bochs.log
"""
BOCHS_BLOCK = 128 << 10  # of its memory: an image is loaded whole only if it lies within one


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {' and '.join(tools)}")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def build(folder, compiler, *arguments):
    run(compiler, "-Wall", "-Wextra", f"-I{CSRC}", *CHECK, *arguments, "-o", folder / "check")
    return folder / "check"


def skip_unless_it_links(folder, compiler, flag, source):
    """Some systems package the sanitizers' libraries apart from the compiler."""
    (folder / "probe.c").write_text(source)
    if subprocess.run([compiler, flag, "probe.c"], cwd=folder, capture_output=True).returncode:
        pytest.skip(f"{compiler} cannot link with {flag}")


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    """What the harness prints here: the variants that it compared, then its digest."""
    return run(build(tmp_path_factory.mktemp("native"), "cc", *RELEASE, *SEEDED, *EMULATED))


def test_all_variants_agree_whatever_this_processor_has(native):
    assert set(native[:-1]) >= ({"avx512", "portable"} if X86 else {"portable"})
    assert native[-1].startswith("digest")


def test_the_emulation_has_exactly_the_intrinsics_of_the_variant():
    used, emulated = (re.findall(r"\b_mm\w+", path.read_text()) for path in (*REAL, HARNESS / "plain_intrinsics.h"))
    assert set(used) == set(emulated)


@pytest.mark.skipif("avx512" not in VARIANTS, reason="needs a processor with AVX-512")
def test_the_emulation_agrees_with_this_processors_own_instructions(native, tmp_path):
    assert run(build(tmp_path, "cc", *RELEASE, *SEEDED, *REAL)) == native


def test_sanitizers_find_nothing_in_seeded_inputs(native, tmp_path):
    skip_unless_it_links(tmp_path, "cc", "-fsanitize=address,undefined", "int main(void) { return 0; }")
    program = build(tmp_path, "cc", *SANITIZED, *SEEDED, *EMULATED)
    assert run(program, env={"ASAN_OPTIONS": "detect_leaks=0"}) == native


@needs("clang")
def test_libfuzzer_finds_nothing(tmp_path):
    skip_unless_it_links(tmp_path, "clang", "-fsanitize=fuzzer,address", "int LLVMFuzzerTestOneInput() { return 0; }")
    program = build(tmp_path, "clang", *SANITIZED, "-fsanitize=fuzzer", *EMULATED)
    seconds = os.environ.get("CUBEZIP_FUZZ_SECONDS")
    effort = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=500"]
    run(program, *effort, "-len_control=0", "-timeout=60", cwd=tmp_path, env={"ASAN_OPTIONS": "detect_leaks=0"})


@needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_aarch64_makes_and_reads_the_same_streams(native, tmp_path):
    program = build(tmp_path, "aarch64-linux-gnu-gcc", *RELEASE, *SEEDED, "-static")
    assert run("qemu-aarch64", program) == ["portable", native[-1]]


@needs("bochs", "gcc", "objcopy")
@pytest.mark.skipif(not X86, reason="needs a compiler for x86-64")
def test_real_avx512_instructions_on_an_emulated_skylake(native, tmp_path):
    alone = ["-static", "-nostdlib", "-fno-pie", "-fno-stack-protector", "-U_FORTIFY_SOURCE"]
    placed = "-Wl,--section-start=.boot=0x7c00,-Ttext=0x400000,--build-id=none"
    # Bochs 2.7 takes a gather whose index is in zmm16 to zmm31 for an invalid instruction.
    low_registers = [f"-ffixed-xmm{number}" for number in range(16, 32)]
    bare = [HARNESS / "boot.S", HARNESS / "bare.c", "-lgcc"]
    program = build(tmp_path, "gcc", *RELEASE, *SEEDED, *REAL, *alone, placed, *low_registers, *bare)
    run("objcopy", "-Obinary", "--only-section=.boot", program, tmp_path / "boot.img")
    run("objcopy", "-Obinary", "--remove-section=.boot", "--remove-section=.note*", program, tmp_path / "program.img")
    image, settings = (tmp_path / "program.img").read_bytes(), BOCHS
    for number, at in enumerate(range(0, len(image), BOCHS_BLOCK), 1):
        (tmp_path / f"{number}.img").write_bytes(image[at : at + BOCHS_BLOCK])
        settings += f"optramimage{number}: file={number}.img, address={0x400000 + at:#x}\n"
    (tmp_path / "bochsrc").write_text(settings)
    # "c" starts the machine where Bochs is built with its debugger. It exits with 1 even after a clean shutdown.
    shown = subprocess.run(
        ["bochs", "-q", "-f", "bochsrc"],
        input="c\n",
        cwd=tmp_path,
        env={**os.environ, "TERM": "vt100"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "\n".join(["avx512", "avx2", "portable", native[-1]]) in shown.stdout, shown.stdout + shown.stderr
