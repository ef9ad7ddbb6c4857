//! Mistakes in expressions, wherever an experiment can hold one.

use crate::sandbox::{QUICK, Sandbox, finish};

/// Paid for at each of 200 points, the limit of steps takes a minute at the least. This is the processor's time, as the
/// clock's would include waiting for the device while other tests have it.
const SOON_S: f64 = 25.0;

/// A place for an expression: the text to replace in a sweep of [`QUICK`], and what replaces it, with `EXPR` in it.
struct Site {
    old: &'static str,
    new: &'static str,
}

const PUSH: Site = Site { old: r#"n = "n""#, new: r#"n = "EXPR""# };
const WORK: Site = Site { old: "[buffers]", new: "flops = \"EXPR\"\n[buffers]" };
const MACRO: Site = Site { old: "[buffers]", new: "macros.M = { code = \"${EXPR + i}\", repeat = 2 }\n[buffers]" };
const INIT: Site = Site { old: "length = 1", new: r#"length = 1, init = { expr = "EXPR + i" }"# };
const VERIFY: Site = Site { old: "[measure]", new: "[verify.result]\nexpr = \"EXPR + i\"\n[measure]" };
const METRIC: Site = Site { old: "[measure]", new: "[metrics]\nscore = \"EXPR\"\n[measure]" };
const PARAMETER: Site = Site { old: "[measure]", new: "[params]\nunused = \"EXPR\"\n[measure]" };
const FILTER: Site = Site { old: "[sweep]", new: "[sweep]\nwhere = [\"EXPR\"]" };

impl Site {
    /// An experiment with `expression` at this site, and an axis `n` of so many points.
    fn experiment(&self, expression: &str, points: u32) -> String {
        let plain = format!("{QUICK}[sweep]\nn = {{ from = 1, to = {points} }}\n");
        assert!(plain.contains(self.old));
        plain.replace(self.old, &self.new.replace("EXPR", expression))
    }
}

/// All that a run prints, and its results.
fn run(experiment: &str) -> String {
    let sandbox = Sandbox::new();
    let finished = sandbox.write("e.toml", experiment).run("e.toml");
    let results = std::fs::read_to_string(sandbox.path("results/e.csv")).unwrap_or_default();
    finished.stdout + &finished.stderr + &results
}

#[test]
fn a_misspelt_buffer_or_feature_is_named_in_every_key() {
    for site in [PUSH, WORK, MACRO, INIT, VERIFY, METRIC] {
        for (typo, meant) in [("address('reslt')", "result"), ("supports('shaderFlot16')", "shaderFloat16")] {
            let said = run(&site.experiment(typo, 1));
            assert!(said.contains(&format!("did you mean `{meant}`?")), "{}: {said}", site.new);
        }
    }
}

/// The sum of what a shell's `times` prints, such as `0m1.25s 0m0.04s`.
fn total_seconds(times: &str) -> f64 {
    let mut total = 0.0;
    for time in times.split_whitespace() {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
        total += 60.0 * minutes.parse::<f64>().unwrap() + seconds.replace(',', ".").parse::<f64>().unwrap();
    }
    total
}

/// Runs `command` on a sweep of 200 points, which must end soon with `status`, and returns what it prints.
#[track_caller]
fn ends_soon(command: &str, site: &Site, expression: &str, status: i32) -> String {
    let sandbox = Sandbox::new();
    let runner = sandbox.write("e.toml", site.experiment(expression, 200)).command(command);
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#""$0" "$@"; status=$?; times >times; exit $status"#]);
    let finished = finish(shell.arg(runner.get_program()).args(runner.get_args())).expect(status);
    let seconds = total_seconds(&sandbox.read("times"));
    assert!(seconds < SOON_S, "`{command}` took {seconds} s with {}", site.new);
    finished.stdout + &finished.stderr
}

#[test]
fn a_sum_that_is_past_the_limit_at_every_point_is_refused_soon() {
    let square = "sum(sum(j for j in range(4000)) for k in range(4000 + n))";
    for site in [PUSH, WORK, MACRO, FILTER] {
        for command in ["check e.toml", "e.toml"] {
            let said = ends_soon(command, &site, square, 2);
            assert!(said.contains("10,000,000 steps"), "{said}");
        }
    }
    ends_soon("check e.toml", &PARAMETER, square, 0);
    ends_soon("e.toml", &PARAMETER, square, 0);
}

#[test]
fn a_limit_that_cannot_be_foreseen_is_paid_for_once() {
    let triangle = "sum(sum(j for j in range(k)) for k in range(10000))";
    for site in [PUSH, INIT] {
        let said = ends_soon("e.toml", &site, triangle, 2);
        assert!(said.contains("10,000,000 steps"), "{said}");
    }
}
