# shellcheck shell=bash
# Sourced by setup.sh: finds a shaderc that works, or else builds one.
# shellcheck disable=SC2154

shared_suffix=so
[ "$(uname)" != Darwin ] || shared_suffix=dylib

# library_in FOLDER: the file that the crate shaderc-sys would link from there.
library_in() {
  local name
  for name in libshaderc{,_shared}.$shared_suffix libshaderc_combined.a; do
    [ ! -e "$1/$name" ] || { echo "$1/$name" && return; }
  done
  return 1
}

# Links a small program to the shaderc in FOLDER, and runs it. Prints the reason if it will not do.
try_shaderc() (
  library=$(library_in "$1") || { echo "there is no shaderc library" && exit 1; }
  work=$(mktemp -d) || { echo "there is no temporary folder to try it in" && exit 1; }
  trap 'rm -rf "$work"' EXIT
  c++ -x c "$root/scripts/shaderc/probe.c" -x none "$library" -pthread -Xlinker -rpath -Xlinker "$1" -o "$work/probe" 2>/dev/null ||
    { echo "it does not link" && exit 1; }
  reason=$("$work/probe" 2>/dev/null) || { echo "${reason:-it does not run}" && exit 1; }
)

# Takes FOLDER if its shaderc works. Why one did not is told only if a download or a build follows.
use_if_working() {
  local reason
  [ -n "$1" ] && [ -s "$(library_in "$1")" ] || return 1
  if reason=$(try_shaderc "$1"); then
    export SHADERC_LIB_DIR=$1
  else
    passed_over+=("the shaderc in $1 will not do: $reason")
    return 1
  fi
}

use_installed_shaderc() {
  use_if_working "${VULKAN_SDK:+$VULKAN_SDK/lib}" ||
    use_if_working "$(pkg-config --variable=libdir shaderc 2>/dev/null)" ||
    use_if_working "$(prefix=$(brew --prefix shaderc 2>/dev/null) && echo "$prefix/lib")"
}

tell_passed_over() {
  while [ ${#passed_over[@]} -gt 0 ]; do
    say "${passed_over[0]}"
    passed_over=("${passed_over[@]:1}")
  done
}

# fetch_from_conda_forge PREFIX
fetch_from_conda_forge() {
  local tool
  tool=$(type -P micromamba mamba conda | head -n 1) || true
  # One that was fetched whole has been tried already.
  [ -n "$tool" ] && [ ! -f "$1/fetched" ] || return 1
  tell_passed_over
  say "fetching conda-forge's shaderc into $1"
  rm -rf "$1"
  "$tool" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge 'shaderc>=2025.2' >&2 ||
    { say "that failed" && return 1; }
  touch "$1/fetched"
  use_if_working "$1/lib"
}

# Turns ninja's lines into one for each tenth of the work.
show_progress() {
  local line tenths shown=0
  while read -r line; do
    [[ $line =~ ^\[([0-9]+)/([0-9]+)\] ]] || continue
    tenths=$((10 * BASH_REMATCH[1] / BASH_REMATCH[2]))
    [ "$tenths" -le "$shown" ] || say "shaderc: ${BASH_REMATCH[1]} of ${BASH_REMATCH[2]} steps after $((SECONDS / 60)) min $((SECONDS % 60)) s"
    shown=$tenths
  done
}

# build_shaderc SOURCES FOLDER
build_shaderc() (
  SECONDS=0
  build=$(mktemp -d "$2/build.XXXXXX")
  trap 'rm -rf "$build"' EXIT
  log=$2/log
  if ! cmake -S "$root/scripts/shaderc" -B "$build" -G Ninja "-DSOURCES=$1" >"$log" 2>&1 ||
    ! NINJA_STATUS='[%f/%t] ' ninja -C "$build" -j "$(getconf _NPROCESSORS_ONLN)" shaderc_shared 2>&1 |
    tee -a "$log" | show_progress; then
    tail -n 30 "$log" >&2
    say "shaderc did not build; the whole log is $log"
    exit 1
  fi
  mkdir -p "$2/lib/pkgconfig"
  # The runner reads the version from here. shaderc's own recipe for this file gets it wrong.
  grep -m 1 '^v20' "$1/shaderc/CHANGES" | sed 's/^v/Version: /' >"$2/lib/pkgconfig/shaderc.pc"
  mv "$build/sources/shaderc/libshaderc/libshaderc_shared."* "$2/lib"
)

# Where cargo keeps the sources of each dependency.
crate_folders() {
  cargo metadata --manifest-path "$root/Cargo.toml" --locked --format-version 1 --filter-platform "$(rustc --print host-tuple)" |
    grep -o '"manifest_path":"[^"]*-[0-9][^"/]*/Cargo.toml"' | cut -d '"' -f 4 | grep -v -F "$root/Cargo.toml" | sed 's|/Cargo.toml$||'
}

# build_shaderc_beside FOLDER COMMAND...: the command may compile Rust, but must not link the runner.
build_shaderc_beside() {
  local folder=$1 sources reason
  shift
  tell_passed_over
  need cmake command -v cmake
  need ninja-build command -v ninja
  need python3 command -v python3
  need git command -v git
  install_missing
  sources=$(crate_folders | grep '/shaderc-sys-[^/]*$')/build
  say "building shaderc into $folder, once; on two cores this takes several minutes"
  # An empty file tells shaderc-sys what will be there to link.
  mkdir -p "$folder/lib"
  touch "$folder/lib/libshaderc_shared.$shared_suffix"
  export SHADERC_LIB_DIR=$folder/lib
  forget_other_shaderc
  # Unlike a job in the background, both ends of a pipeline stop at Ctrl-C.
  "$@" >&2 | build_shaderc "$sources" "$folder"
  reason=$(try_shaderc "$SHADERC_LIB_DIR") || fail "the shaderc that was built will not do: $reason"
}

# shaderc-sys does not notice a change of SHADERC_LIB_DIR, and would go on linking the former library.
forget_other_shaderc() {
  local record=$target/shaderc-library library profile
  library=$(library_in "$SHADERC_LIB_DIR")
  [ "$(cat "$record" 2>/dev/null)" != "$library" ] || return 0
  for profile in dev release; do
    [ ! -d "$target" ] || cargo clean --quiet --manifest-path "$root/Cargo.toml" --package shaderc-sys --profile $profile
  done
  mkdir -p "$target"
  echo "$library" >"$record"
}

# provide_shaderc COMMAND...: leaves SHADERC_LIB_DIR set, for cargo with --no-default-features. If shaderc has to be built, the
# command runs meanwhile.
provide_shaderc() {
  local passed_over=() version built reason
  version=$(grep -A 1 '^name = "shaderc-sys"' "$root/Cargo.lock" | grep '^version' | cut -d '"' -f 2)
  built=$cache/shaderc-from-source-$version
  if [ -n "${SHADERC_LIB_DIR:-}" ]; then
    reason=$(try_shaderc "$SHADERC_LIB_DIR") ||
      fail "SHADERC_LIB_DIR is $SHADERC_LIB_DIR, but $reason; unset it, and one will be found or built"
    SHADERC_LIB_DIR=$(cd "$SHADERC_LIB_DIR" && pwd)
  elif [ "${SHADERC_FROM_SOURCE:-0}" != 0 ]; then
    use_if_working "$built/lib" || true
  else
    use_installed_shaderc || use_if_working "$cache/shaderc-conda/lib" || use_if_working "$built/lib" ||
      fetch_from_conda_forge "$cache/shaderc-conda" || true
  fi
  [ -n "${SHADERC_LIB_DIR:-}" ] || build_shaderc_beside "$built" "$@"
  forget_other_shaderc
}
