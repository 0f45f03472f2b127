"""Compares what src/gpu declares with the vendors' own headers, which are downloaded to build/."""

import platform
import re

import pytest

from support.debian_packages import unpack
from support.downloads import from_conda_forge
from support.machine import ROOT

CUDA_CLAIMS = """
#include <cuda.h>
#include "gpu/cuda_api.h"
#include "test/gpu/same_abi.h"
using namespace roceway::gpu::cuda;
SAME_VALUE(Attribute::kContext, CU_POINTER_ATTRIBUTE_CONTEXT);
SAME_VALUE(Attribute::kMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME_VALUE(Attribute::kIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME_VALUE(Attribute::kDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME_VALUE(MemoryType::kHost, CU_MEMORYTYPE_HOST);
SAME_VALUE(MemoryType::kDevice, CU_MEMORYTYPE_DEVICE);
SAME_VALUE(MemoryType::kUnified, CU_MEMORYTYPE_UNIFIED);
SAME_VALUE(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
SAME_VALUE(kNonBlockingStream, CU_STREAM_NON_BLOCKING);
SAME_VALUE(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME_VALUE(1, CUDA_ERROR_INVALID_VALUE);
SAME_VALUE(kDmaBufHandle, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD);
SAME_FIELD(Copy2D, width, CUDA_MEMCPY2D, WidthInBytes);
SAME_FIELD(Copy2D, height, CUDA_MEMCPY2D, Height);
"""

# Our names and CUDA's for the two sides of a copy, and for the fields that each side has.
COPY_SIDES = {"from": "src", "to": "dst"}
COPY_FIELDS = {
    "x": "XInBytes",
    "y": "Y",
    "type": "MemoryType",
    "host": "Host",
    "address": "Device",
    "array": "Array",
    "pitch": "Pitch",
}

HIP_CLAIMS = """
#include <hip/hip_runtime_api.h>
#include <hsa/hsa_ext_amd.h>
#include "gpu/hip_api.h"
#include "test/gpu/same_abi.h"
using namespace roceway::gpu::hip;
SAME_VALUE(device_type(HIP_VERSION), hipMemoryTypeDevice);
static_assert(hipMemoryTypeHost < device_type(HIP_VERSION));
static_assert(hipMemoryTypeUnified > device_type(HIP_VERSION));
SAME_VALUE(kCopyByAddress, hipMemcpyDefault);
SAME_VALUE(kEventWithoutTiming, hipEventDisableTiming);
SAME_VALUE(kNonBlockingStream, hipStreamNonBlocking);
SAME_VALUE(kRelaxedCapture, hipStreamCaptureModeRelaxed);
SAME_VALUE(1, hipErrorInvalidValue);
SAME_VALUE(kHsaMajorVersion, HSA_SYSTEM_INFO_VERSION_MAJOR);
SAME_FIELD(PointerAttributes, device, hipPointerAttribute_t, device);
SAME_FIELD(PointerAttributes, is_managed, hipPointerAttribute_t, isManaged);
"""


@pytest.fixture
def cuda_headers():
    package = "cuda-cudart-dev_linux-" + platform.machine().removeprefix("x86_")
    prefix = from_conda_forge("cuda-headers", package, "targets")
    return next(prefix.rglob("cuda.h")).parent


@pytest.fixture
def hip_headers():
    return unpack("libamdhip64-dev", "libhsa-runtime-dev") / "usr/include"


def functions_of(vendor):
    header = (ROOT / f"src/gpu/{vendor}_api.h").read_text()
    names = re.findall(r"^ *ROCEWAY_GPU_FUNCTION\((\w+)", header, re.MULTILINE)
    assert names
    return names


def assert_compiles(system, lines, *options):
    compiler = "g++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}", f"-I{ROOT / 'src'}"
    system.run(*compiler, *options, "-x", "c++", "-", stdin="\n".join(lines))


def test_our_declarations_match_those_of_cuda(system, cuda_headers):
    fields = [
        f"SAME_FIELD(Copy2D, {side}.{field}, CUDA_MEMCPY2D, {their_side}{their_field});"
        for side, their_side in COPY_SIDES.items()
        for field, their_field in COPY_FIELDS.items()
    ]
    functions = [f"SAME_FUNCTION({name.removesuffix('_v2')});" for name in functions_of("cuda")]
    assert_compiles(system, [CUDA_CLAIMS, *fields, *functions], "-isystem", cuda_headers)


def test_our_declarations_match_those_of_hip(system, hip_headers):
    names = functions_of("hip")
    newest = "hsa_amd_portable_export_dmabuf"
    if newest not in (hip_headers / "hsa/hsa_ext_amd.h").read_text():
        print(f"These headers are older than {newest}, so it is not compared.")
        names.remove(newest)
    functions = [f"SAME_FUNCTION({name});" for name in names]
    defines = "-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__"
    assert_compiles(system, [HIP_CLAIMS, *functions], "-isystem", hip_headers, *defines)
