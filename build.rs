fn main() {
    // These folders are embedded in the binary, and `include_dir` cannot tell cargo so.
    println!("cargo::rerun-if-changed=experiments");
    println!("cargo::rerun-if-changed=shaders");
    println!("cargo::rerun-if-changed=layer/src");
}
