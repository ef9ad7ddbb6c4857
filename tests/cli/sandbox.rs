//! A folder to run `runner` in, and what came of a run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A kernel that is quick to compile and to time; `n` is for the test to define.
pub const QUICK: &str = r#"
[kernel]
code = """
layout(push_constant) uniform Inputs { uint n; };
layout(binding = 0) buffer Result { uint result; };
void main() { result = n; }
"""
push = { n = "n" }
[buffers]
result = { type = "u32", length = 1 }
[measure]
max_time_s = 0
"#;

pub type Row = HashMap<String, String>;

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("no number in `{column}`: {row:?}"))
}

pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

pub fn parse(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The manifest of one of Mesa's drivers, such as `lvp_icd`.
pub fn manifest_in(prefix: &Path, driver: &str) -> PathBuf {
    let mut manifests =
        std::fs::read_dir(prefix.join("share/vulkan/icd.d")).expect("no Vulkan driver: run scripts/test");
    let native = |path: &PathBuf| path.to_string_lossy().contains(driver) && !path.to_string_lossy().contains("i686");
    let found = manifests.find_map(|entry| Some(entry.unwrap().path()).filter(native));
    found.unwrap_or_else(|| panic!("no {driver}: run scripts/test"))
}

fn lavapipe_in(prefix: &Path) -> PathBuf {
    manifest_in(prefix, "lvp_icd")
}

/// Where a large program is missing, `scripts/test` leaves out the tests that need it by a word in their names.
pub fn needs_optional(word: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    assert!(test.contains(word) || test == "main", "the name of this test must have `{word}` in it");
}

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
        for text in [&self.stdout, &self.stderr] {
            assert!(!text.contains("validation layer:"), "{text}");
        }
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    pub environment: Vec<(&'static str, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::on(&lavapipe_in("/usr".as_ref()))
    }

    /// Chromium brings it along.
    pub fn on_swiftshader() -> Self {
        needs_optional("swiftshader");
        let folders =
            ["/usr/lib/chromium", "/usr/lib/chromium-browser", "/usr/lib64/chromium-browser", "/opt/google/chrome"];
        let mut manifests = folders.iter().map(|folder| Path::new(folder).join("vk_swiftshader_icd.json"));
        Self::on(&manifests.find(|manifest| manifest.exists()).expect("no SwiftShader: run scripts/test --everything"))
    }

    /// With this manifest's driver alone.
    pub fn on(manifest: &Path) -> Self {
        let environment = vec![("VK_DRIVER_FILES", manifest.display().to_string())];
        Self { folder: tempfile::Builder::new().prefix("runner tëst ").tempdir().unwrap(), environment }
    }

    /// With the lavapipe and the layer under `NEWER_MESA`. Tests that use it are `#[ignore]`d, so that without it they
    /// show as not run.
    pub fn on_newer_lavapipe() -> Self {
        let prefix = PathBuf::from(std::env::var_os("NEWER_MESA").expect("NEWER_MESA is not set"));
        let mut sandbox = Self::on(&lavapipe_in(&prefix));
        sandbox.environment.push(("VK_LAYER_PATH", prefix.join("share/vulkan/explicit_layer.d").display().to_string()));
        sandbox.environment.push(("LD_LIBRARY_PATH", prefix.join("lib").display().to_string()));
        sandbox
    }

    /// The same, and the system's lavapipe after it.
    pub fn with_two_devices() -> Self {
        let mut sandbox = Self::on_newer_lavapipe();
        sandbox.environment[0].1 += &format!(":{}", lavapipe_in("/usr".as_ref()).display());
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        parse(&self.read(name))
    }

    /// The files in a folder whose names end so.
    pub fn list(&self, folder: &str, ending: &str) -> Vec<PathBuf> {
        let all = std::fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        let mut paths: Vec<_> = all.filter(|path| path.to_string_lossy().ends_with(ending)).collect();
        paths.sort();
        paths
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .envs(self.environment.clone())
            .env("RUNNER_CACHE_DIR", self.path("cache"));
        command
    }

    /// Commands that use a device get `--validate`.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let uses_device = words[0].ends_with(".toml") || ["ab", "audit", "tune", "peak"].contains(&words[0].as_str());
        let mut command = self.program(env!("CARGO_BIN_EXE_runner"));
        command.args(words).args(uses_device.then_some("--validate"));
        command
    }

    pub fn run(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }

    pub fn start(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// A limit on the size of files, in blocks of 512 bytes, stands in for a disk that fills up.
    pub fn run_on_small_disk(&self, blocks: u32, line: &str) -> Finished {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {line}");
        finish(self.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_runner")]))
    }

    /// The whole lines in a file that may not be there yet.
    pub fn line_count(&self, name: &str) -> usize {
        std::fs::read(self.path(name)).unwrap_or_default().iter().filter(|byte| **byte == b'\n').count()
    }

    /// The rows of all earlier results.
    pub fn history(&self) -> Vec<Row> {
        let files = self.list("results/history", ".csv");
        files.iter().flat_map(|file| parse(&std::fs::read_to_string(file).unwrap())).collect()
    }

    /// Writes `e.toml`, runs it, and returns its rows.
    #[track_caller]
    pub fn measure(&self, experiment: &str, status: i32) -> Vec<Row> {
        self.write("e.toml", experiment).run("e.toml").expect(status);
        self.rows("results/e.csv")
    }
}

pub fn finish(command: &mut Command) -> Finished {
    Finished::of(command.output().unwrap())
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(600), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Every key in `runner schema`, as a path such as `kernel.macros.code`.
pub fn schema_keys(sandbox: &Sandbox) -> Vec<String> {
    let mut keys = Vec::new();
    collect_keys(&serde_json::from_str(&sandbox.run("schema").expect(0).stdout).unwrap(), "", &mut keys);
    keys
}

fn collect_keys(schema: &serde_json::Value, prefix: &str, keys: &mut Vec<String>) {
    if let Some(properties) = schema["properties"].as_object() {
        for (key, inner) in properties {
            keys.push(format!("{prefix}{key}"));
            collect_keys(inner, &format!("{prefix}{key}."), keys);
        }
    }
    for inner in [&schema["additionalProperties"], &schema["anyOf"][0]] {
        if inner.is_object() {
            collect_keys(inner, prefix, keys);
        }
    }
}
