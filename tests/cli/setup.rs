//! Which shaderc the scripts choose. The libraries and package managers are stand-ins, as a machine has one real one at most.

use crate::sandbox::*;
use std::os::unix::fs::PermissionsExt;

/// The calls that the probe makes. `STATUS` is what a compilation gives, and may look at the `language`.
const LIBRARY: &str = "static int language;
void *shaderc_compiler_initialize() { return 0; }
void *shaderc_compile_options_initialize() { return 0; }
void shaderc_compile_options_set_source_language(void *options, int chosen) { language = chosen; }
void shaderc_compile_options_set_target_env() {}
void *shaderc_compile_into_spv() { return 0; }
int shaderc_result_get_compilation_status() { return STATUS; }";

const WORKS: &str = "0";
const TOO_OLD: &str = "2";
const LACKS_HLSL: &str = "language";

struct Machine(Sandbox);

impl Machine {
    /// With package managers that have nothing.
    fn new() -> Self {
        let machine = Self(Sandbox::new());
        machine.0.write("library.c", LIBRARY);
        for program in ["pkg-config", "brew", "micromamba"] {
            machine.with_program(program, "exit 1");
        }
        machine
    }

    fn with_program(&self, name: &str, script: &str) {
        let name = format!("bin/{name}");
        self.0.write(&name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(self.0.path(&name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn with_library(&self, prefix: &str, status: &str) {
        let library = format!("{prefix}/lib/libshaderc_shared.so");
        self.0.write(&library, "");
        let status = format!("-DSTATUS={status}");
        finish(self.0.program("cc").args(["-shared", "-fPIC", &status, "library.c", "-o", &library])).expect(0);
    }

    /// Prints the chosen folder, from the sandbox on. A build from source is only announced.
    fn choose(&self, settings: &str) -> Finished {
        let script = format!(
            r#"set -euo pipefail
            unset SHADERC_LIB_DIR SHADERC_FROM_SOURCE
            export PATH=$PWD/bin:$PATH XDG_CACHE_HOME=$PWD CARGO_TARGET_DIR=$PWD/target VULKAN_SDK=$PWD/sdk {settings}
            source "$0/scripts/setup.sh"
            build_shaderc_beside() {{ tell_passed_over; echo "from source"; exit; }}
            forget_other_shaderc() {{ :; }}
            provide_shaderc true
            echo "${{SHADERC_LIB_DIR#"$PWD/"}}""#
        );
        finish(self.0.program("bash").args(["-c", &script, ROOT]))
    }
}

#[test]
fn the_first_shaderc_that_works_is_taken() {
    let machine = Machine::new();
    assert_eq!(machine.choose("").expect(0).stdout, "from source\n");
    machine.with_library("brewed", WORKS);
    machine.with_program("brew", r#"echo "$PWD/brewed""#);
    assert_eq!(machine.choose("").expect(0).stdout, "brewed/lib\n");
    machine.with_library("system", WORKS);
    machine.with_program("pkg-config", r#"echo "$PWD/system/lib""#);
    assert_eq!(machine.choose("").expect(0).stdout, "system/lib\n");
    machine.with_library("sdk", WORKS);
    assert_eq!(machine.choose("").expect(0).stdout, "sdk/lib\n");
    assert_eq!(machine.choose("SHADERC_LIB_DIR=brewed/lib").expect(0).stdout, "brewed/lib\n");
    assert_eq!(machine.choose("SHADERC_FROM_SOURCE=1").expect(0).stdout, "from source\n");
}

#[test]
fn a_shaderc_that_will_not_do_is_passed_over_with_the_reason() {
    let machine = Machine::new();
    machine.with_library("sdk", TOO_OLD);
    machine.with_library("brewed", LACKS_HLSL);
    machine.with_program("brew", r#"echo "$PWD/brewed""#);
    machine.0.write("system/lib/libshaderc.so", "not a library");
    machine.with_program("pkg-config", r#"echo "$PWD/system/lib""#);
    let told = machine.choose("").expect(0).says("older than 2025.2").says("not compile HLSL").says("does not link");
    assert_eq!(told.stdout, "from source\n");
    machine.choose("SHADERC_LIB_DIR=sdk/lib").expect(1).says("older than 2025.2").says("unset it");
    machine.choose("SHADERC_LIB_DIR=nowhere").expect(1).says("there is no shaderc library");
}

#[test]
fn conda_forges_shaderc_is_fetched_once_and_tried_too() {
    for (status, chosen) in [(WORKS, "shader-sweep/shaderc-conda/lib\n"), (LACKS_HLSL, "from source\n")] {
        let machine = Machine::new();
        machine.with_library("package", status);
        // What an interrupted fetch has left.
        machine.0.write("shader-sweep/shaderc-conda/lib/libshaderc.so", "a part");
        machine.with_program("micromamba", "mkdir -p shader-sweep && mv package shader-sweep/shaderc-conda");
        assert_eq!(machine.choose("").expect(0).says("fetching conda-forge's").stdout, chosen);
        let again = machine.choose("").expect(0);
        assert!(again.stdout == chosen && !again.stderr.contains("fetching"), "{again:?}");
    }
}
