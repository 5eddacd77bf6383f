# shellcheck shell=bash
# Sets up the toolchain and builds. Sourced by ./tunefork and by the scripts in ci/.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
cache=$(realpath -m "${TUNEFORK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tunefork}")

give_up() {
  echo "tunefork: $*" >&2
  exit 125
}

conda_client() {
  command -v "${TUNEFORK_CONDA:-micromamba}" || command -v mamba || command -v conda ||
    give_up "the toolchain needs micromamba, mamba or conda, and none is on PATH." \
      "micromamba is one file: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

# Prints the folder of the environment that the file $1 describes, after making it if it is not whole.
environment() (
  prefix=$cache/tools/$(sha256sum <"$1" | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    client=$(conda_client) || exit
    mkdir -p "$cache/tools" || give_up "cannot write to the cache $cache; set TUNEFORK_CACHE to another folder"
    exec 9>"$prefix.lock"
    flock 9
    if [[ ! -e $prefix/.complete ]]; then
      echo "Installing the tools of ${1#"$root"/} (once)" >&2
      rm -rf "$prefix"
      MAMBA_ROOT_PREFIX=$cache/conda CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
        "$client" env create --prefix "$prefix" --file "$1" >"$prefix.log" 2>&1 ||
        give_up "the tools did not install: $(tail -n 20 "$prefix.log")"
      touch "$prefix/.complete"
    fi
  fi
  echo "$prefix"
)

toolchain=$(environment "$root/environment.yml") || exit

# Builds the targets given. In a subshell, so that the toolchain's PATH never reaches a stack.
build() (
  cd "$root" || exit
  # ccache would not notice that the same compiler has other system headers.
  export PATH=$toolchain/bin:$PATH CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_NAMESPACE=${toolchain##*/}
  unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH
  mkdir -p build || give_up "cannot write to $root/build"
  exec 9>build/lock
  flock 9
  if [[ $(cat build/toolchain 2>/dev/null) != "$toolchain $root" ]]; then
    echo "Configuring the build" >&2
    CC=$toolchain/bin/gcc CXX=$toolchain/bin/g++ \
      cmake --preset default --fresh -DCMAKE_PREFIX_PATH="$toolchain" \
      -DCMAKE_CXX_COMPILER_LAUNCHER="$toolchain/bin/ccache" >build/configure.log 2>&1 ||
      give_up "CMake failed: $(tail -n 30 build/configure.log)"
    echo "$toolchain $root" >build/toolchain
  fi
  [[ $(ninja -C build -n "$@" 2>&1) == *"no work to do"* ]] ||
    ninja -C build -j "$(nproc)" "$@" >&2 || give_up "the build failed"
)
