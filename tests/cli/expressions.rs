//! Mistakes in expressions, wherever an experiment can hold one.

use crate::sandbox::{QUICK, Sandbox};

/// A place for an expression: the text of [`QUICK`] to replace, and what replaces it, with `EXPR` in it.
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

impl Site {
    /// An experiment with `expression` at this site, and an axis `n` of so many points.
    fn experiment(&self, expression: &str, points: u32) -> String {
        assert!(QUICK.contains(self.old));
        let body = QUICK.replace(self.old, &self.new.replace("EXPR", expression));
        format!("{body}[sweep]\nn = {{ from = 1, to = {points} }}\n")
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
