//! A small Vulkan program for the tests of `runner capture`: `application SHADERS SCENE...` plays each scene with the
//! SPIR-V in that folder, and prints a checksum of all that it computed. It frees nothing.
#![allow(unsafe_code, reason = "it calls Vulkan as an application does")]
#![allow(clippy::print_stdout, reason = "it is a program of its own")]

mod context;
mod images;
mod kernel;
mod scenes;

use context::Context;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let context = Context::new(arguments.next().expect("a folder of SPIR-V").into());
    for scene in arguments {
        let computed = match scene.as_str() {
            "chain" => scenes::chain(&context),
            "overlap" => scenes::overlap(&context),
            "pushed" => scenes::pushed(&context),
            "indirect" => scenes::indirect(&context),
            "threads" => scenes::threads(&context),
            "frames" => scenes::frames(&context),
            "late" => scenes::late_signal(&context),
            "crowd" => scenes::crowd(&context),
            "large" => scenes::large(&context),
            "addresses" => scenes::addresses(&context),
            "images" => images::scene(&context),
            "abort" => std::process::abort(),
            "fail" => std::process::exit(7),
            "wait" => loop {
                std::thread::park();
            },
            other => panic!("no scene `{other}`"),
        };
        println!("{scene}: {}", blake3::hash(&computed));
    }
}
