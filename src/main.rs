fn main() -> std::process::ExitCode {
    shader_sweep::main()
}
