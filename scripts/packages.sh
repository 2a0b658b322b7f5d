# What Kernwright needs, by route and by purpose. The other scripts source this file.
# shellcheck shell=bash disable=SC2034

# The libraries that end up in the program. A release holds a notice for each of them.
debian_libraries=(libc6-dev libgcc-12-dev libstdc++-12-dev llvm-22-dev libcli11-dev libexpected-dev
                  libfmt-dev libgumbo-dev liblz4-dev libre2-dev libsqlite3-dev libtomlplusplus-dev
                  libyaml-dev libzstd-dev zlib1g-dev)

# Every purpose also gets the packages of "build".
apt_build=(ca-certificates ccache clang-22 cmake curl g++ lld-22 ninja-build "${debian_libraries[@]}")
apt_test=(chromium clang-format-22 clang-tidy-22 clang-tools-22 fish git libgmock-dev libgtest-dev llvm-22
          munge openssh-client openssh-server procps python3 python3-dev python3-venv slurm-client slurmctld
          slurmd strace zsh)
apt_fuzz=(libclang-rt-22-dev)
apt_release=(llvm-22 python3 python3-venv)
apt_emulation=(qemu-user-static)

# gxx brings the C++ library that clang compiles against, and is nvcc's host compiler in the tests.
# Later versions of CLI11 reflow the examples in --help.
conda_platform=linux-$(uname -m)
conda_build=(ccache clangxx=22 cmake gxx=14 lld=22 ninja "sysroot_${conda_platform/x86_64/64}=2.28"
             cli11=2.3 cpp-expected fmt libgumbo libsqlite lz4-c re2 tomlplusplus yaml zlib zstd)
conda_test=(clang-tools=22 curl fish git gmock gtest openssh procps-ng python=3.12 strace zsh)
conda_fuzz=(compiler-rt=22)
# The LLVM that we link has a folder of its own, so that clang's version cannot hold it back. 22.1.0
# cannot decode what newer compilers write for RDNA.
conda_llvm=("llvmdev>=22.1.1,<23")

is_debian_12() { grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; }
