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
        "docs/results.md",
        "docs/audit.md",
        "docs/large-sweeps.md",
    ] {
        let sandbox = Sandbox::new();
        sandbox.run("examples .").expect(0);
        assert!(follow(&page(name), &sandbox) > 0, "{name}");
    }
}

#[test]
fn the_manual_names_every_key_and_column() {
    let sandbox = Sandbox::new();
    let mut pending = vec![serde_json::from_str::<serde_json::Value>(&sandbox.run("schema").stdout).unwrap()];
    let format = page("docs/format.md");
    while let Some(schema) = pending.pop() {
        for key in schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            assert!(
                [format!("`{key}"), format!("`[{key}"), format!(" {key} = ")].iter().any(|form| format.contains(form)),
                "{key}"
            );
        }
        pending.extend(
            schema
                .as_object()
                .into_iter()
                .flat_map(|inner| inner.values().cloned())
                .chain(schema.as_array().into_iter().flatten().cloned()),
        );
    }
    let manual = page("docs/results.md") + &page("docs/audit.md");
    for column in page("results/examples/saxpy.audit.csv")
        .lines()
        .next()
        .unwrap()
        .split(',')
        .filter(|name| !["width", "size"].contains(name))
    {
        assert!(manual.contains(&format!("`{}", column.trim_end_matches(['x', 'y', 'z']))), "{column}");
    }
}
