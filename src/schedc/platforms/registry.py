"""The platforms by name, and the choice of one for this machine."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from schedc.errors import SchedcValueError, entry_point

if TYPE_CHECKING:
    from schedc.platforms.platform import Platform

# A string is `module:attribute`, imported on first use.
PLATFORMS: dict[str, Platform | str] = {
    "c": "schedc.platforms.plain_c:PLATFORM",
    "avx2": "schedc.platforms.x86.platforms:AVX2_PLATFORM",
    "avx512": "schedc.platforms.x86.platforms:AVX512_PLATFORM",
    "avx512_vnni": "schedc.platforms.x86.platforms:AVX512_VNNI_PLATFORM",
    "amx": "schedc.platforms.amx:PLATFORM",
    "neon": "schedc.platforms.neon.platform:NEON_PLATFORM",
    "neon_dot": "schedc.platforms.neon.platform:NEON_DOT_PLATFORM",
    "sme": "schedc.platforms.sme:PLATFORM",
    "sve": "schedc.platforms.sve.platforms:SVE_PLATFORM",
    "sve256": "schedc.platforms.sve.platforms:SVE256_PLATFORM",
    "sve512": "schedc.platforms.sve.platforms:SVE512_PLATFORM",
    "rvv": "schedc.platforms.rvv.platforms:RVV_PLATFORM",
    "rvv256": "schedc.platforms.rvv.platforms:RVV256_PLATFORM",
    "rvv512": "schedc.platforms.rvv.platforms:RVV512_PLATFORM",
    "cuda": "schedc.platforms.gpu.cuda:PLATFORM",
    "amdgcn": "schedc.platforms.gpu.amdgcn:PLATFORM",
    "ascend": "schedc.platforms.ascend:PLATFORM",
    "gemmini": "schedc.platforms.gemmini.platform:PLATFORM",
    "helium": "schedc.platforms.helium:PLATFORM",
    "hexagon": "schedc.platforms.hexagon:PLATFORM",
}


class Host(NamedTuple):
    """The CPU features that a platform needs, and those that it can also use."""

    needs: tuple[str, ...]
    extensions: tuple[str, ...] = ()
    complete: str = ""  # the named platform that has them all


_AVX2 = ("avx2", "fma", "f16c")
HOSTS = {  # the best first
    "avx512": Host(
        (*_AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl"),
        ("avx512vnni", "avx512vbmi", "avx512bf16"),
        "avx512_vnni",
    ),
    "avx2": Host(_AVX2, ("avxvnni",)),
    "neon": Host(("neon",), ("dotprod", "i8mm", "bf16"), "neon_dot"),
    "rvv": Host(("rvv",)),
    "c": Host(()),
}
_AMX = {"amx-tile", "amx-int8", "amx-bf16"}


@entry_point
def names() -> list[str]:
    """The names that `get` knows, besides `native`."""
    return list(PLATFORMS)


@entry_point
def get(name: str) -> Platform:
    """The platform of this name."""
    if isinstance(name, str) and name in PLATFORMS:
        return _named(name)
    if name not in ("native", native().name):
        raise SchedcValueError(
            f"there is no platform {name!r}",
            hint=f"choose from native, {', '.join(PLATFORMS)}, or `register` your own",
        )
    return native()


def _named(name: str) -> Platform:
    found = PLATFORMS[name]
    if not isinstance(found, str):
        return found
    module, attribute = found.split(":")
    platform: Platform = getattr(import_module(module), attribute)
    return platform


@entry_point
def native() -> Platform:
    """The best platform that this machine runs, with every extension that its CPU has."""
    from schedc import cpu_features

    features = cpu_features()
    base = next(name for name, host in HOSTS.items() if features.issuperset(host.needs))
    _, known, complete = HOSTS[base]
    found = tuple(name for name in known if name in features)
    if not found:
        return _named(base)
    if complete and found == known:
        return _named("amx" if features >= _AMX else complete)
    module = import_module(str(PLATFORMS[base]).partition(":")[0])
    platform: Platform = module.extended("_".join([base, *found]), *found)
    return platform
