"""The toolkit is the build's, whatever the machine has."""

import os
import shutil
import subprocess

import pytest

from lanewatch_client.build import describe_binary, describe_build
from lanewatch_client.machine import describe_machine
from tests.lanewatch_client.tools import gpu_machine

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")


def configure(folder, script):
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.18)\nproject(p NONE)\n{script}")
    subprocess.run(["cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Debug"], cwd=folder, capture_output=True, check=True)
    return folder / "build"


def facts_on_a_gpu_machine(build, folder, monkeypatch):
    monkeypatch.setenv("PATH", str(gpu_machine(folder / "tools")), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VERSION", "12.2.0")
    return {name: value for name, value in describe_machine(build).items() if value}


def test_a_cpu_build_has_no_gpu_facts(tmp_path, monkeypatch):
    build = describe_build(configure(tmp_path, 'set(CMAKE_CUDA_COMPILER /usr/bin/nvcc CACHE FILEPATH "")'))
    assert (build.source, build.variant) == (tmp_path, "build Debug")
    assert set(facts_on_a_gpu_machine(build, tmp_path, monkeypatch)) == {"architecture", "host"}


def test_nor_has_a_cpu_binary(cases, tmp_path, monkeypatch):
    assert set(facts_on_a_gpu_machine(describe_binary(str(cases)), tmp_path, monkeypatch)) == {"architecture", "host"}


def test_the_toolkit_that_the_build_found_outranks_the_machines(tmp_path, monkeypatch):
    found = "find_package_handle_standard_args(CUDAToolkit REQUIRED_VARS CMAKE_COMMAND VERSION_VAR version)"
    folder = configure(tmp_path, f"include(FindPackageHandleStandardArgs)\nset(version 11.8.89)\n{found}")
    facts = facts_on_a_gpu_machine(describe_build(folder / "out/report.xml"), tmp_path, monkeypatch)
    assert (facts["cuda"], facts["gpu"], facts["driver"]) == ("11.8", "NVIDIA A100", "535.104")


def test_a_binary_is_known_by_the_runtime_that_it_links(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    library = ["-shared", "-Wl,-soname,libcudart.so.12", "-o", "libcudart.so.12.4.127"]
    subprocess.run(["gcc", "main.c", *library], cwd=tmp_path, check=True)
    (tmp_path / "libcudart.so.12").symlink_to("libcudart.so.12.4.127")
    linked = ["-Wl,--no-as-needed", "libcudart.so.12", f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["gcc", "main.c", *linked, "-o", "main"], cwd=tmp_path, check=True)
    assert describe_binary(str(tmp_path / "main")).cuda == "12.4"


@pytest.mark.slow
@needs_nvcc
def test_a_real_cuda_build_and_binary_name_their_toolkit(tmp_path):
    (tmp_path / "kernel.cu").write_text("__global__ void kernel() {}\nint main() { kernel<<<1, 1>>>(); }")
    subprocess.run(["nvcc", "kernel.cu", "-o", "kernel"], cwd=tmp_path, check=True)
    cuda = describe_build(configure(tmp_path, "enable_language(CUDA)")).cuda
    assert f"release {cuda}," in subprocess.check_output(["nvcc", "--version"], text=True)
    binary = describe_binary(str(tmp_path / "kernel"))
    assert binary.may_use_gpu
    assert binary.cuda in (cuda, "")  # older versions of nvcc leave no note
