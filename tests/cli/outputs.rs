//! No command writes over something that cannot be made again, and each error reaches the user.

use crate::sandbox::*;

#[test]
fn no_command_writes_over_an_experiment_a_shader_or_data() {
    let sandbox = Sandbox::new();
    let experiment = format!("[sweep]\nn = [1]\n{QUICK}");
    sandbox.measure(&experiment, 0);
    let inputs = [
        ("e.toml", experiment.as_str()),
        ("E2.TOML", &experiment),
        ("unusual.name", &experiment),
        ("k.comp", "void main() {}"),
        ("k.cs", "#version 450\nvoid main() {}"),
        ("common.inc", "float one();"),
        ("common.shader", "#define ONE 1"),
        ("weights.dat", "\0\u{1}"),
    ];
    let commands = [
        "best results/e.csv --out",
        "compare results/e.csv results/e.csv --out",
        "report results/e.csv --out",
        "merge results/e.csv --out",
        "e.toml --out",
        "e.toml --samples",
        "audit e.toml --lines",
        "tune e.toml --budget 1 --out",
        "peak --only dispatch --out",
    ];
    for (name, contents) in inputs {
        sandbox.write(name, contents);
        for command in commands {
            sandbox.run(&format!("{command} {name}")).expect(2).says(&format!("cannot write {name}"));
            assert_eq!(sandbox.read(name), contents, "{command} {name}");
        }
    }
}

#[test]
fn text_never_replaces_results_but_replaces_itself() {
    let sandbox = Sandbox::new();
    sandbox.measure(&format!("[sweep]\nn = [1]\n{QUICK}"), 0);
    sandbox.write("copy.txt", sandbox.read("results/e.csv"));
    for name in ["results/e.csv", "copy.txt"] {
        sandbox.run(&format!("best {name} --out {name}")).expect(2).says("is no CSV");
    }
    for _ in 0..2 {
        sandbox.run("best results/e.csv --out best.txt").expect(0);
        sandbox.run("compare copy.txt copy.txt --out compared.md").expect(0);
        sandbox.run("e.toml --out rows.txt --report").expect(0);
    }
    sandbox.run("e.toml --out x.csv --samples ./x.csv").expect(2).says("two outputs");
}

#[test]
fn text_of_an_unknown_kind_is_kept_in_history_before_it_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.measure(&format!("[sweep]\nn = [1]\n{QUICK}"), 0);
    for (command, extension) in [("best results/e.csv", ".snippet"), ("e.toml", ".log")] {
        sandbox.write(&format!("mine{extension}"), "float one();");
        sandbox.run(&format!("{command} --out mine{extension}")).expect(0);
        assert_eq!(std::fs::read_to_string(&sandbox.list("history", extension)[0]).unwrap(), "float one();");
    }
}

#[test]
fn an_invalid_experiment_is_reported_when_it_shares_a_file_with_a_good_one() {
    let sandbox = Sandbox::new();
    let good = format!("[sweep]\nn = [1, 2]\n{QUICK}");
    sandbox.write("good.toml", &good).write("bad.toml", good.replace("{ n = ", "{ m = "));
    for order in ["bad.toml good.toml", "good.toml bad.toml"] {
        let run = sandbox.run(&format!("{order} --out x.csv --quiet")).expect(1).says("┌─ bad.toml:");
        assert_eq!(run.stderr.matches("unknown member `m`").count(), 1);
        let rows = sandbox.rows("x.csv");
        assert_eq!((rows.len(), rows.iter().filter(|row| row["status"] == "ok").count()), (4, 2));
    }
}

#[cfg(unix)]
#[test]
fn a_folder_whose_name_is_not_unicode_is_refused_for_that() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = [1]\n{QUICK}"));
    for (command, flag) in [("e.toml", "--emit"), ("e.toml", "--dump"), ("check e.toml", "--emit")] {
        let folder = std::ffi::OsStr::from_bytes(b"out\xff");
        finish(sandbox.command(command).arg(flag).arg(folder)).expect(2).says("not valid Unicode");
    }
}
