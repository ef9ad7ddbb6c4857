# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds the runner.

unset CDPATH
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/shader-sweep
target=${CARGO_TARGET_DIR:-$root/target}
missing=()
# shellcheck source=scripts/shaderc/provide.sh
source "$root/scripts/shaderc/provide.sh"

say() { echo "setup: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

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
  command -v apt-get >/dev/null || fail "please install these, as Debian names them, and run this again: ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  say "about to install with apt-get, as root: ${missing[*]}"
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
  missing=()
}

# prepare COMMAND...: installs what a build needs. The command runs only while shaderc is being built, to use that time.
prepare() {
  command -v cargo >/dev/null || fail "Rust is needed first: https://rustup.rs"
  need g++ command -v c++
  install_missing
  provide_shaderc "$@"
}

need_driver() {
  need libvulkan1 has_loader
  need mesa-vulkan-drivers has_driver
}

# Leaves slangc on the PATH. Slang's makers publish it, with its library, in the wheel slangtorch.
provide_slang() {
  ! command -v slangc >/dev/null || return 0
  local version=1.3.22 folder download
  folder=$cache/slangtorch-$version
  if [ ! -x "$folder/slangc" ]; then
    say "fetching Slang with pip into $folder"
    mkdir -p "$(dirname "$folder")"
    download=$(mktemp -d "$folder.XXXXXX")
    python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$download" "slangtorch==$version" >&2 ||
      fail "no Slang could be fetched for this machine; put slangc on the PATH, and run this again"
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
  folder=$cache/wgpu-$version
  if ! "$folder/bin/python" -c 'import wgpu' 2>/dev/null; then
    say "fetching wgpu with pip into $folder"
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "wgpu==$version" >&2
  fi
  export WGPU_PYTHON=$folder/bin/python
}

build_release() {
  local build=(cargo build --manifest-path "$root/Cargo.toml" --release --locked --no-default-features)
  prepare "${build[@]}" --lib
  "${build[@]}"
}

# Sets `runner` to the optimised program, building it unless RUNNER names one.
# shellcheck disable=SC2034
build_runner() {
  runner=${RUNNER:-$target/release/runner}
  [ -z "${RUNNER:-}" ] || return 0
  need_driver
  build_release
}
