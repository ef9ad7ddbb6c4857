# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds shaderc once for this machine.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
missing=()

say() { echo "setup: $*" >&2; }

# need PACKAGE TEST...: notes a Debian package unless the test succeeds.
need() {
  local package=$1
  shift
  "$@" >/dev/null 2>&1 || missing+=("$package")
}

any_file() {
  local pattern
  for pattern in "$@"; do compgen -G "$pattern" >/dev/null && return; done
  return 1
}

has_loader() {
  { ldconfig -p || /sbin/ldconfig -p; } | grep libvulkan.so.1 || any_file {/usr/local,/opt/homebrew}/lib/libvulkan.1.dylib
}

has_manifest() {
  any_file {/usr/share,/usr/local/share,/etc,/opt/homebrew/share,"$HOME/.local/share"}/vulkan/"$1"
}

has_driver() { [ -n "${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}" ] || has_manifest 'icd.d/*.json'; }

install_missing() {
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! command -v apt-get >/dev/null; then
    say "please install these, as Debian names them, and run this again: ${missing[*]}"
    exit 1
  fi
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  say "installing ${missing[*]}"
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
  missing=()
}

build_shaderc() {
  local folder=$1 sources build
  say "building shaderc; this takes 5 to 15 minutes, once on this machine"
  sources=$(cargo metadata --manifest-path "$root/Cargo.toml" --locked --format-version 1 |
    grep -o '"manifest_path":"[^"]*shaderc-sys[^"]*"' | cut -d '"' -f 4)
  mkdir -p "$folder"
  build=$(mktemp -d "$folder/build.XXXXXX")
  {
    cmake -S "$(dirname "$sources")/build" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG -ffunction-sections -fdata-sections' \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DENABLE_SPVREMAPPER=OFF -DENABLE_GLSLANG_BINARIES=OFF \
      -DSHADERC_SKIP_TESTS=ON -DSHADERC_SKIP_EXAMPLES=ON -DSPIRV_SKIP_EXECUTABLES=ON -DSPIRV_WERROR=OFF &&
      cmake --build "$build" --target shaderc_combined --parallel "$(getconf _NPROCESSORS_ONLN)"
  } >"$build/log" 2>&1 || {
    tail -n 30 "$build/log" >&2
    say "shaderc did not build; the whole log is $build/log"
    exit 1
  }
  # The library appears only when it is whole.
  mv "$build/shaderc/libshaderc/libshaderc_combined.a" "$folder/"
  rm -rf "$build"
}

# Leaves SHADERC_LIB_DIR set, for cargo with --no-default-features.
prepare() {
  command -v cargo >/dev/null || {
    say "Rust is needed first: https://rustup.rs"
    exit 1
  }
  local version folder
  version=$(grep -A 1 '^name = "shaderc-sys"' "$root/Cargo.lock" | grep '^version' | cut -d '"' -f 2)
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/shader-sweep/shaderc-$version
  need g++ command -v c++
  need libvulkan1 has_loader
  need mesa-vulkan-drivers has_driver
  if [ -z "${SHADERC_LIB_DIR:-}" ] && [ ! -f "$folder/libshaderc_combined.a" ]; then
    need cmake command -v cmake
    need ninja-build command -v ninja
    need python3 command -v python3
    need git command -v git
    install_missing
    build_shaderc "$folder"
  fi
  install_missing
  export SHADERC_LIB_DIR=${SHADERC_LIB_DIR:-$folder}
}

# Leaves slangc on the PATH. Slang's makers publish it, with its library, in the wheel slangtorch.
provide_slang() {
  ! command -v slangc >/dev/null || return 0
  local version=1.3.22 folder download
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/shader-sweep/slangtorch-$version
  if [ ! -x "$folder/slangc" ]; then
    say "fetching Slang into $folder"
    mkdir -p "$(dirname "$folder")"
    download=$(mktemp -d "$folder.XXXXXX")
    python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$download" "slangtorch==$version" >&2 || {
      say "no Slang could be fetched for this machine; put slangc on the PATH, and run this again"
      exit 1
    }
    python3 -m zipfile -e "$download"/*.whl "$download"
    chmod +x "$download/slangtorch/bin/slangc"
    rm -rf "$folder"
    mv "$download/slangtorch/bin" "$folder"
    rm -rf "$download"
  fi
  export PATH=$folder:$PATH
}

# Leaves WGPU_PYTHON set to a Python that has wgpu, which the tests of `capture` record.
provide_wgpu() {
  [ -z "${WGPU_PYTHON:-}" ] || return 0
  local version=0.33.0 folder
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/shader-sweep/wgpu-$version
  if ! "$folder/bin/python" -c 'import wgpu' 2>/dev/null; then
    say "fetching wgpu into $folder"
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "wgpu==$version" >&2
  fi
  export WGPU_PYTHON=$folder/bin/python
}

# Sets `runner` to the optimised program, building it unless RUNNER names one.
# shellcheck disable=SC2034
build_runner() {
  runner=${RUNNER:-${CARGO_TARGET_DIR:-$root/target}/release/runner}
  [ -z "${RUNNER:-}" ] || return 0
  prepare
  cargo build --manifest-path "$root/Cargo.toml" --release --locked --no-default-features
}
