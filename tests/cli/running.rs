//! A sweep from file to CSV: columns, flags, errors and caches.

use crate::sandbox::*;

#[test]
fn a_row_has_its_rates_metrics_and_provenance() {
    let sandbox = Sandbox::new();
    let kernel = QUICK.replace("[buffers]", "bytes = 'n * invocations'\ngroups = 3\n[buffers]");
    let rows = sandbox
        .measure(&format!("[sweep]\nn = [4, 8]\nsamples = [1]\n{kernel}[metrics]\nseen = 'result[0] + samples'"), 0);
    assert_eq!(
        [column(&rows, "bytes"), column(&rows, "seen"), column(&rows, "samples")],
        [["12", "24"], ["5", "9"], ["1", "1"]]
    );
    let row = &rows[1];
    assert!((number(row, "gb_per_s") * number(row, "time_ms") * 1e6 / 24.0 - 1.0).abs() < 1e-4);
    assert!(number(row, "time_low_ms") <= number(row, "time_ms") && number(row, "result.samples") >= 3.0);
    assert_eq!([&row["device_type"], &row["axes"], &row["upload_ms"]], ["cpu", "n samples", ""]);
    assert_ne!(rows[0]["point_id"], row["point_id"]);
    assert!(row["notes"].contains("may fit in cache"), "{row:?}");
}

#[test]
fn flags_choose_points_and_outputs() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = [1]\n{QUICK}"));
    let run = sandbox
        .run("e.toml --set 'n=[1,2,3]' --where 'n != 2' --device cpu --out - --samples s.csv --emit out")
        .expect(0);
    let rows = parse(&run.stdout);
    assert_eq!(column(&rows, "n"), ["1", "3"]);
    assert_eq!(sandbox.rows("s.csv").len() as f64, rows.iter().map(|row| number(row, "samples")).sum::<f64>());
    assert_eq!((sandbox.list("out", ".spv").len(), sandbox.list("out", ".comp").len()), (2, 2));
    let quiet = sandbox.run("e.toml --quiet").expect(0);
    // Another test may have the device.
    assert!(
        quiet.stdout.is_empty() && quiet.stderr.lines().all(|line| line.contains("waiting for another runner")),
        "{quiet:?}"
    );
    sandbox.run("e.toml --device discrete").expect(2).says("the devices are: 0 = llvmpipe");
    sandbox.run("e.toml --set m=1").expect(2).says("unknown parameter or axis `m`");
    sandbox.run("e.toml --where false").expect(1).says("nothing was measured");
}

#[test]
fn what_a_device_cannot_run_is_skipped_with_both_numbers() {
    let sweep = "[sweep]\nsize = [8, 4096]\nfeature = ['shaderFloat64', 'VK_NO_such']\nrequires = ['supports(feature)']\n[params]\nn = 1";
    let rows =
        Sandbox::new().measure(&format!("{sweep}{}", QUICK.replace("[buffers]", "workgroup = 'size'\n[buffers]")), 0);
    assert_eq!(column(&rows, "status"), ["ok", "skipped", "skipped", "skipped"]);
    assert!(rows[2]["reason"].contains("4096 is past the device's maxComputeWorkGroupInvocations of 1024"));
    assert_eq!([&rows[1]["reason"], &rows[1]["time_ms"]], ["requires supports(feature)", ""]);
}

#[test]
fn errors_point_at_the_users_line() {
    let sandbox = Sandbox::new();
    sandbox
        .write("e.toml", "[kernel]\ncode = ''\nworkgroups = 1")
        .run("e.toml")
        .expect(2)
        .says("e.toml:3:1")
        .says("did you mean `workgroup`?");
    sandbox.write("k.comp", "// about\n#version 450\nvoid main() {\n  float x = 0; BODY\n  oops;\n}");
    let rows = sandbox.measure(
        "[kernel]\nsource = 'k.comp'\nworkgroup = 8\nmacros.BODY = { code = \"x += 1; // one\\n\", repeat = 10000 }",
        1,
    );
    assert!(rows[0]["status"] == "compile_error" && rows[0]["reason"].starts_with("k.comp:5: 'oops'"), "{rows:?}");
    sandbox
        .write("e.toml", "[kernel]\ncode = '''\nvoid main() {\n  oops;\n}'''")
        .run("check e.toml")
        .expect(1)
        .says("e.toml:4: 'oops'");
    sandbox
        .write("e.toml", "[params]\nt = 1\n[kernel]\ncode = 'void main() {}'\ndefines.T = 't'")
        .run("check e.toml")
        .expect(0)
        .says("${t}");
}

#[test]
fn limits_are_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("a.glsl", "#include \"a.glsl\"");
    let kernel = "[kernel]\ncode = 'void main() { A }'\n";
    for (experiment, status, limit) in [
        (format!("{kernel}macros.A = {{ code = ';', repeat = 1000001 }}"), 2, "limit of 1,000,000"),
        (
            format!(
                "{kernel}macros.A = {{ code = 'B ', repeat = 10000 }}\nmacros.B = {{ code = ';', repeat = 10000 }}"
            ),
            2,
            "64 MiB",
        ),
        (format!("{kernel}#{}", " ".repeat(4 << 20)), 2, "4 MiB"),
        (format!("{kernel}#\0"), 2, "line 3 holds a NUL byte"),
        ("[kernel]\ncode = '#include \"a.glsl\"'".into(), 1, "64 levels"),
    ] {
        sandbox.write("e.toml", experiment).run("e.toml").expect(status).says(limit);
    }
}

#[test]
fn files_as_windows_saves_them_are_the_same_point() {
    let sandbox = Sandbox::new();
    let (experiment, shader) =
        ("# größe\n[kernel]\nsource = 'my shaders\\é.comp'\n", "#version 450\n// größe\nvoid main() {}\n");
    let saved: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let ids = saved.map(|save| {
        sandbox.write("e.toml", save(experiment)).write("my shaders/é.comp", save(shader)).run("e.toml").expect(0);
        sandbox.rows("results/e.csv")[0]["point_id"].clone()
    });
    assert!(ids[0] == ids[1] && ids[1] == ids[2]);
    assert_eq!(sandbox.list("results/history", ".csv").len(), 2);
}

#[test]
fn a_cache_hit_is_never_passed_off_as_a_compile() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("[sweep]\nn = [1, 2]\n{QUICK}"));
    let compiled = |flags: &str| {
        let rows = parse(&sandbox.run(&format!("e.toml --out - {flags}")).expect(0).stdout);
        column(&rows, "compile_ms").into_iter().map(|cell| !cell.is_empty()).collect::<Vec<_>>()
    };
    assert_eq!([compiled(""), compiled(""), compiled("--no-cache")], [[true, false], [false, false], [true, false]]);
    for entry in sandbox.list("cache/compiled", "") {
        std::fs::write(entry, [7; 500]).unwrap();
    }
    assert_eq!(compiled(""), [true, false]);
}

#[test]
fn without_a_device_it_says_what_to_install_and_can_still_check() {
    let mut sandbox = Sandbox::new();
    sandbox.environment[0].1 = "/no/such/driver.json".into();
    sandbox
        .write("e.toml", format!("[params]\nn = 1\n{QUICK}"))
        .run("e.toml")
        .expect(1)
        .says("install the loader and a driver");
    sandbox.run("check e.toml").expect(0).says("1 can run");
}

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn two_drivers_each_get_every_point() {
    let sandbox = Sandbox::with_two_devices();
    let rows = sandbox.measure(&format!("[sweep]\nn = [1, 2]\n{QUICK}"), 0);
    assert_eq!(column(&rows, "n"), ["1", "2", "1", "2"]);
    assert_ne!(rows[0]["device"], rows[2]["device"]);
    sandbox.write("e.toml", sandbox.read("e.toml").replace("result = n", "result = n + 1"));
    sandbox.run("e.toml --resume --device 1").expect(0).says("left to history/: 4 rows");
    assert_eq!(column(&sandbox.rows("results/e.csv"), "device"), [&rows[2]["device"]; 2]);
    sandbox.run("peak --only matrix_fp16").expect(0);
    assert!(column(&sandbox.rows("results/peak.csv"), "status").contains(&"ok"));
}

#[test]
fn shards_merge_into_the_plain_run_and_gaps_are_named() {
    let sandbox = Sandbox::new();
    let plain = sandbox.measure(&format!("[sweep]\nn = {{ from = 1, to = 8 }}\nwhere = ['n != 4']\n{QUICK}"), 0);
    for shard in 1..=3 {
        sandbox.run(&format!("e.toml --shard {shard}/3")).expect(0);
    }
    let merge = |shards: &str| {
        sandbox.run(&format!(
            "merge{}",
            shards.chars().map(|shard| format!(" results/e.{shard}-of-3.csv")).collect::<String>()
        ))
    };
    let merged = merge("3121").expect(0).says("duplicate: e n=1");
    assert_eq!(column(&parse(&merged.stdout), "point_id"), column(&plain, "point_id"));
    merge("13").expect(1).says("lacks 2 points of 7: point_number 2, 5");
}

#[test]
fn tune_keeps_to_its_budget_and_filters_and_resumes() {
    let sandbox = Sandbox::new();
    let sweep =
        "[params]\nn = 'a'\n[sweep]\na = { from = 1, to = 40 }\nb = { from = 1, to = 1000000 }\nwhere = ['a % 2 == 0']";
    let rest = "[verify.result]\nexpr = 'a + (a == 20)'\n[metrics]\nerror = 'abs(a - 19.9) + b / 1e7'";
    sandbox.write("e.toml", format!("{sweep}{QUICK}{rest}"));
    let winner = sandbox.run("tune e.toml --budget 40 --seed 3 --by error").expect(1).says("--set a=18 --set b=");
    let first = sandbox.rows("results/e.tune.csv");
    assert!(first.len() == 40 && first.iter().all(|row| number(row, "a") % 2.0 == 0.0));
    sandbox
        .run(&format!("e.toml {}", winner.stdout.lines().find(|line| line.starts_with("--set")).unwrap()))
        .expect(0)
        .says("1 ok");
    sandbox.run("tune e.toml --budget 40 --seed 3 --by error --out again.csv").expect(1);
    assert_eq!(column(&sandbox.rows("again.csv"), "point_id"), column(&first, "point_id"));
    sandbox.run("tune e.toml --budget 48 --seed 3 --by error --resume").expect(1);
    let resumed = sandbox.rows("results/e.tune.csv");
    assert_eq!((resumed.len(), &column(&resumed, "point_id")[..40]), (48, &column(&first, "point_id")[..]));
}

#[test]
fn a_metric_sees_a_whole_number_as_an_integer() {
    let kernel = QUICK.replace("push =", "flops = 1e3\npush =");
    let experiment = format!("[params]\nn = 0\n{kernel}[metrics]\nlow_bits = 'flops & 15'");
    assert_eq!(Sandbox::new().measure(&experiment, 0)[0]["low_bits"], "8");
}
