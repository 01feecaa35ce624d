"""Every instruction does what its body says."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from schedc import Procedure, platforms
from schedc.platforms import x86
from schedc.platforms.kit.division import reciprocal
from schedc.platforms.x86.platforms import extended
from schedc.runtime.targets import VNNI_FEATURES, resolve_target
from tests.support.instructions import Harness, check_extension, check_instructions, check_platform
from tests.support.toolchains import need_programs


def assert_real_headers_accept(kernel):
    flags = [f"-m{feature}" for feature in VNNI_FEATURES]
    for compiler in filter(shutil.which, ["x86_64-linux-gnu-gcc", "clang-19"]):
        target = ["--target=x86_64-linux-gnu"] * ("clang" in compiler)
        command = [compiler, *target, *flags, "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
        done = subprocess.run([*command, "-xc", "-"], input=kernel.c_source, text=True)
        assert done.returncode == 0


@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_x86_library(name):
    assert_real_headers_accept(check_platform(name, opt="-O0"))


def test_what_vnni_adds():
    assert_real_headers_accept(check_extension("avx512_vnni", "avx512", opt="-O0"))


def test_avx_vnni_is_spelled_as_the_real_headers_spell_it():
    need_programs("x86_64-linux-gnu-gcc")
    cpu = extended("avx2_avxvnni", "avxvnni")
    dots = [cpu.instruction(f"dot_into_{name}", "i32") for name in ("i16", "ui8_i8")]
    target = replace(resolve_target("avx2"), features=[*VNNI_FEATURES, "avxvnni"])
    source = Harness(dots, cpu).procedure.c_code_str(target=target)
    command = ["x86_64-linux-gnu-gcc", *target.flags, "-mavxvnni", "-S", "-o", "-", "-xc", "-"]
    assembly = subprocess.check_output(command, input=source, text=True)
    assert "vpdpbusd" in assembly and "vpdpwssd" in assembly


def test_the_c_platform_compiles_its_bodies():
    library = platforms.get("c").library
    some = [library.instruction(k, name) for k in library.registers for name in list(k.table)[::23]]
    check_instructions([each for each in some if each], platforms.get("c"), opt="-O0")


@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_exo_names(name):
    chosen = [
        instruction
        for label, instruction in vars(x86).items()
        if isinstance(instruction, Procedure)
        and not label.startswith("prefetch")
        and label.startswith("mm512") == (name == "avx512")
    ]
    assert_real_headers_accept(check_instructions(chosen, platforms.get(name), opt="-O1"))


@pytest.mark.parametrize("signed", [False, True])
def test_reciprocals_divide_every_byte(signed):
    for divisor in range(2, 128):
        multiplier, shift = reciprocal(divisor, 8, signed)
        assert multiplier < (256 if signed else 512)
        for x in range(-128, 128) if signed else range(256):
            assert (x * multiplier >> 8 + shift) + (x < 0) == int(x / divisor)
