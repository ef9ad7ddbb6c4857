//! The manual's examples run, and it names every key and column.

use crate::sandbox::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{name}")).unwrap()
}

/// Writes each block that is marked ```` ```LANGUAGE NAME ```` to that file, and runs each `console` block's `$ runner` lines.
fn follow(text: &str, sandbox: &Sandbox) -> usize {
    let mut commands = 0;
    for (marker, body) in text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match marker.split_once(' ') {
            Some((_, name)) => {
                sandbox.write(name, body);
            }
            None if marker == "console" => {
                for line in body.lines().filter_map(|line| line.strip_prefix("$ runner ")) {
                    let (line, target) =
                        line.split_once(" > ").map_or((line, None), |(line, target)| (line, Some(target)));
                    let output = sandbox.run(line).expect(0).stdout;
                    if let Some(target) = target {
                        sandbox.write(target, &output);
                    }
                    commands += 1;
                }
            }
            None => {}
        }
    }
    commands
}

#[test]
fn the_examples_in_the_manual_run() {
    for name in [
        "README.md",
        "docs/your-shader.md",
        "docs/format.md",
        "docs/languages.md",
        "docs/passes.md",
        "docs/decisions.md",
        "docs/results.md",
        "docs/audit.md",
        "docs/matmul.md",
        "docs/large-sweeps.md",
        "docs/compile.md",
    ] {
        let sandbox = Sandbox::new();
        sandbox.run("examples .").expect(0);
        assert!(follow(&page(name), &sandbox) > 0, "{name}");
    }
}

#[test]
fn the_manual_names_every_key() {
    let format = page("docs/format.md");
    for path in schema_keys(&Sandbox::new()) {
        let key = path.rsplit('.').next().unwrap();
        let forms = [format!("`{key}"), format!("`[{key}"), format!(" {key} = ")];
        assert!(forms.iter().any(|form| format.contains(form)), "{path}");
    }
}
