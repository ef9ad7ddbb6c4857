//! What was written against a release, and what users stored with it, keeps working.

use crate::sandbox::*;
use std::path::{Path, PathBuf};

const PRESETS: [&str; 3] = ["plain", "excel", "excel-eu"];
const RELEASE_DEVICE: &str = "llvmpipe (LLVM 15.0.6, 256 bits)";

/// A command whose output is stored, with the exit status that it had.
struct Pinned {
    results: &'static str,
    command: &'static str,
    status: i32,
    /// The flag and the name of a second file that it wrote.
    details: Option<(&'static str, &'static str)>,
}

const PINNED: [Pinned; 5] = [
    Pinned { results: "run", command: "compute.toml", status: 0, details: None },
    Pinned { results: "images", command: "images.toml", status: 1, details: None },
    Pinned { results: "tune", command: "tune sweep.toml --budget 3", status: 0, details: None },
    Pinned { results: "shard", command: "sweep.toml --shard 1/2", status: 0, details: Some(("--samples", "samples")) },
    Pinned {
        results: "audit",
        command: "audit sweep.toml --set size=16",
        status: 0,
        details: Some(("--lines", "lines")),
    },
];

impl Pinned {
    fn line(&self) -> String {
        let mut line = format!("{} --out {}.csv", self.command, self.results);
        if let Some((flag, name)) = self.details {
            line += &format!(" {flag} {name}.csv");
        }
        line
    }

    fn files(&self) -> Vec<&'static str> {
        let mut files = vec![self.results];
        if let Some((_, name)) = self.details {
            files.push(name);
        }
        files
    }
}

fn release_folder() -> PathBuf {
    Path::new(ROOT).join("tests/releases/format-1")
}

fn stored(name: &str) -> String {
    std::fs::read_to_string(release_folder().join("outputs").join(name)).unwrap()
}

fn with_inputs() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["", "lib/"] {
        for entry in std::fs::read_dir(release_folder().join("inputs").join(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path.is_file() {
                let name = format!("{folder}{}", path.file_name().unwrap().display());
                sandbox.write(&name, std::fs::read(&path).unwrap());
            }
        }
    }
    sandbox
}

/// Puts the release's saved peaks where this machine's device keeps its own.
fn install_peaks(sandbox: &Sandbox) {
    sandbox.run("peak --only dispatch --out dispatch.csv").expect(0);
    std::fs::write(&sandbox.list("cache/peaks", ".json")[0], stored("peaks.json")).unwrap();
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines.sort_unstable();
    lines
}

#[track_caller]
fn assert_old_columns_lead(new: &str, old: &str) {
    let old_header = old.lines().next().unwrap();
    assert!(new.starts_with(old_header), "{}\nis not led by\n{old_header}", new.lines().next().unwrap());
    assert_eq!(new.contains("\r\n"), old.contains("\r\n"));
}

#[test]
fn each_kind_of_file_keeps_its_columns_in_their_order_in_every_preset() {
    for preset in PRESETS {
        let sandbox = with_inputs();
        for pinned in &PINNED {
            if pinned.results == "audit" {
                install_peaks(&sandbox);
            }
            sandbox.run(&format!("{} --csv {preset}", pinned.line())).expect(pinned.status);
            for name in pinned.files() {
                assert_old_columns_lead(
                    &sandbox.read(&format!("{name}.csv")),
                    &stored(&format!("{name}.{preset}.csv")),
                );
            }
        }
        sandbox.run(&format!("peak --only dispatch --out peak.csv --csv {preset}")).expect(0);
        assert_old_columns_lead(&sandbox.read("peak.csv"), &stored(&format!("peak.{preset}.csv")));
    }
}

#[test]
fn experiments_that_use_every_key_give_the_same_points_with_the_same_ids() {
    let sandbox = with_inputs();
    let untimed =
        ["label", "steps", "share", "shape", "triangles", "status", "flops", "ops", "bytes", "seen", "invocations"];
    for pinned in &PINNED[..2] {
        sandbox.run(&pinned.line()).expect(pinned.status);
        let new = sandbox.rows(&format!("{}.csv", pinned.results));
        let old = parse(&stored(&format!("{}.plain.csv", pinned.results)));
        assert_eq!(column(&new, "point_id"), column(&old, "point_id"));
        for (new, old) in new.iter().zip(&old) {
            for name in untimed {
                assert_eq!(new.get(name), old.get(name), "{name}");
            }
        }
    }
}

#[test]
fn stored_results_open_whole() {
    let sandbox = Sandbox::new();
    for name in ["run", "images", "tune", "shard", "audit", "peak"] {
        for preset in PRESETS {
            let old = stored(&format!("{name}.{preset}.csv"));
            sandbox.write("old.csv", &old);
            let has_gap = name == "shard";
            let merged = sandbox.run(&format!("merge old.csv --csv {preset}")).expect(has_gap.into());
            assert_eq!(sorted_lines(&merged.stdout), sorted_lines(&old), "{name}.{preset}.csv");
            sandbox.run("best old.csv").expect(0).says(RELEASE_DEVICE);
            sandbox.run("report old.csv --out -").expect(0).says("<svg");
        }
    }
    for preset in PRESETS {
        sandbox.write("audit.csv", stored(&format!("audit.{preset}.csv")));
        sandbox.write("lines.csv", stored(&format!("lines.{preset}.csv")));
        sandbox.run("report audit.csv lines.csv --out -").expect(0).says("x = fract(x * x + 0.25);");
    }
}

#[test]
fn resuming_a_stored_run_measures_nothing_again() {
    let sandbox = with_inputs();
    let devices: serde_json::Value = serde_json::from_str(&sandbox.run("devices --json").expect(0).stdout).unwrap();
    let device = devices[0]["name"].as_str().unwrap();
    for pinned in &PINNED[..2] {
        for preset in PRESETS {
            let mut old = Vec::new();
            for name in pinned.files() {
                let text = stored(&format!("{name}.{preset}.csv")).replace(RELEASE_DEVICE, device);
                sandbox.write(&format!("{name}.csv"), &text);
                old.push((name, text));
            }
            sandbox.run(&format!("{} --resume", pinned.line())).expect(pinned.status);
            for (name, text) in old {
                assert_eq!(sandbox.read(&format!("{name}.csv")), text);
            }
        }
    }
}

#[test]
fn saved_peaks_are_still_used() {
    let sandbox = with_inputs();
    install_peaks(&sandbox);
    sandbox.run("sweep.toml --set size=16 --set rounds=64").expect(0);
    let saved: serde_json::Value = serde_json::from_str(&stored("peaks.json")).unwrap();
    assert_eq!(Some(number(&sandbox.rows("results/sweep.csv")[0], "roof_gflops")), saved["tests"]["fp32"].as_f64());
}

#[test]
fn every_command_keeps_its_flags() {
    let sandbox = Sandbox::new();
    for line in stored("commands.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = sandbox.run(&format!("{} --help", command.trim_start_matches("runner"))).expect(0).stdout;
        let words: Vec<&str> = help.split([' ', ',', '\n']).collect();
        for flag in flags.split_whitespace() {
            assert!(words.contains(&flag), "`{command}` has lost {flag}");
        }
    }
}

#[test]
fn the_schema_keeps_every_key() {
    let keys = schema_keys(&Sandbox::new());
    for key in stored("keys.txt").lines() {
        assert!(keys.iter().any(|known| known == key), "{key}");
    }
}
