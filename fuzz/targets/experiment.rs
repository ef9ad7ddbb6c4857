#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    shader_sweep::fuzz::experiment(bytes);
});
