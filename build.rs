use std::env;

fn main() {
    // These folders are embedded in the binary, and `include_dir` cannot tell cargo so.
    println!("cargo::rerun-if-changed=experiments");
    println!("cargo::rerun-if-changed=shaders");
    println!("cargo::rerun-if-changed=layer/src");

    // A shared shaderc must be found again at run time: where it was linked from, or where an archive will have it.
    println!("cargo::rerun-if-env-changed=SHADERC_LIB_DIR");
    println!("cargo::rerun-if-env-changed=SHADERC_RUN_PATH");
    let run_path = env::var("SHADERC_RUN_PATH").or_else(|_| env::var("SHADERC_LIB_DIR"));
    if let Ok(run_path) = run_path
        && env::var_os("CARGO_CFG_UNIX").is_some()
        && env::var_os("CARGO_FEATURE_BUILD_SHADERC").is_none()
    {
        for argument in ["-Xlinker", "-rpath", "-Xlinker", &run_path] {
            println!("cargo::rustc-link-arg={argument}");
        }
    }
}
