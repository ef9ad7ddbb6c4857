//! `best`, `compare` and `report`, and the programs that users open their results in.

use crate::sandbox::*;

/// Each point is its `n`, status, time and flops; intervals are ±1%.
fn results(device: &str, points: &[(u32, &str, f64, u32)]) -> String {
    let row = |(n, status, time, flops): &(u32, &str, f64, u32)| {
        format!("e,{device},{n},{status},{time},{:.5},{:.5},{flops},n\n", time * 0.99, time * 1.01)
    };
    "experiment,device,n,status,time_ms,time_low_ms,time_high_ms,flops,axes\n".to_owned()
        + &points.iter().map(row).collect::<String>()
}

#[test]
fn compare_judges_each_change() {
    let sandbox = Sandbox::new();
    sandbox.write("old.csv", results("gpu", &[(1, "ok", 2.0, 10), (2, "ok", 2.0, 10)]));
    for (second, status, expected) in [
        ((2, "ok", 2.02, 10), 0, "2 same"),
        ((2, "ok", 2.2, 10), 1, "1 slower"),
        ((2, "ok", 1.5, 10), 0, "1 faster"),
        ((2, "ok", 2.09, 10), 0, "1 unclear"),
        ((2, "ok", 4.0, 20), 0, "1.000 (per flop)"),
        ((2, "wrong", 2.0, 10), 1, "no longer ok: e n=2"),
        ((3, "ok", 2.0, 10), 0, "vanished: e n=2"),
    ] {
        sandbox
            .write("new.csv", results("gpu", &[(1, "ok", 2.0, 10), second]))
            .run("compare old.csv new.csv")
            .expect(status)
            .says(expected);
    }
    sandbox
        .write("new.csv", results("other", &[(1, "ok", 2.2, 10)]))
        .run("compare old.csv new.csv")
        .expect(1)
        .says("Nothing matches");
    sandbox
        .run("compare old.csv new.csv --across-devices --threshold 20 --markdown")
        .expect(0)
        .says("| e n=1 | 2 ms | 2.2 ms |");
}

#[test]
fn best_names_ties_and_passes_over_suspect_rows() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "r.csv",
        results("gpu", &[(1, "suspect", 0.1, 1), (2, "ok", 2.01, 1), (3, "ok", 2.0, 1), (4, "ok", 3.0, 9)]),
    );
    let ranks = |flags: &str| {
        let text = sandbox.run(&format!("best r.csv {flags}")).expect(0).stdout;
        text.lines().skip(2).map(|line| line.split_whitespace().take(2).collect::<String>()).collect::<Vec<_>>()
    };
    assert_eq!([ranks(""), ranks("--by flops")], [vec!["bestn=3", "tien=2"], vec!["bestn=4"]]);
    sandbox.run("best r.csv --by flop").expect(2).says("did you mean `flops`");
}

fn hostile(preset: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let sweep = "[sweep]\nlabel = ['<script>alert(1)</script>', '=1+1', '1-2', 'größe']\nn = [1, 2000]\nshare = [0.125]\nflag = [true]\nrequires = [\"label != '1-2'\"]";
    sandbox.write("e.toml", format!("{sweep}{QUICK}")).run(&format!("e.toml --csv {preset} --report")).expect(0);
    sandbox
}

#[test]
fn the_report_works_in_a_browser_and_text_stays_text() {
    let sandbox = hostile("plain");
    let probe = r#"<script>{
        const cells = (column) => [...document.querySelectorAll('#rows tbody tr')].map((row) => row.cells[column].textContent).join('|');
        const headings = document.querySelectorAll('#rows th');
        headings[3].click(); headings[3].click();
        const sorted = cells(3);
        document.getElementById('filter').value = 'n=1 alert';
        document.getElementById('filter').dispatchEvent(new Event('input'));
        document.title = [sorted, cells(2), document.scripts.length, String(window.alerted)].join(' ');
    }</script>"#;
    let page = sandbox
        .read("results/e.html")
        .replace("<body>", "<body><script>window.alert = () => { window.alerted = 'alerted' }</script>");
    sandbox.write("page.html", page.replace("</body>", probe));
    let mut browser = sandbox.program(
        ["chromium", "chromium-browser", "google-chrome"]
            .into_iter()
            .find(|name| std::path::Path::new("/usr/bin").join(name).exists())
            .unwrap(),
    );
    // Chromium refuses to start its own sandbox as root.
    let is_root = finish(sandbox.program("id").arg("-u")).stdout.trim() == "0";
    browser
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    browser.args(
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --dump-dom"
            .split(' '),
    );
    let title = "<title>2000|2000|2000|2000|1|1|1|1 &lt;script&gt;alert(1)&lt;/script&gt; 4 undefined</title>";
    finish(browser.arg(sandbox.path("page.html"))).says(title).says("<b>skipped</b>: label=1-2");
    sandbox.run("report results/e.csv --out chart.svg").expect(0);
    assert!(sandbox.read("chart.svg").starts_with("<svg") && !sandbox.read("chart.svg").contains("<script"));
}

#[test]
fn libreoffice_keeps_numbers_and_text_in_english_and_german() {
    // The filter's options are the separator, the quote, UTF-8, the first line, column formats and the language.
    for (preset, options, locale) in [
        ("plain", "44,34,76,1,,1033", "en_US"),
        ("excel-eu", "59,34,76,1,,1031", "de_DE"),
        ("plain", "44,34,76,1,,1031", "de_DE"),
    ] {
        let sandbox = hostile(preset);
        // In a locale that is not installed, LibreOffice hangs on the sandbox's non-ASCII path.
        let plain_folder = tempfile::tempdir().unwrap();
        std::fs::copy(sandbox.path("results/e.csv"), plain_folder.path().join("e.csv")).unwrap();
        let convert = |target: &str, name: &str| {
            let mut office = sandbox.program("timeout");
            office.current_dir(&plain_folder).env("HOME", plain_folder.path()).env("LC_ALL", format!("{locale}.UTF-8"));
            office.args([
                "120",
                "soffice",
                "--headless",
                &format!("--infilter=CSV:{options}"),
                "--convert-to",
                target,
                "--outdir",
                "saved",
                "e.csv",
            ]);
            finish(&mut office).expect(0);
            sandbox.write(name, std::fs::read(plain_folder.path().join(name)).unwrap());
        };
        convert("csv:Text - txt - csv (StarCalc):59,34,76", "saved/e.csv");
        sandbox.run("compare results/e.csv saved/e.csv").expect(0).says("No regression: 6 same");
        if preset == "excel-eu" || locale == "en_US" {
            convert("fods", "saved/e.fods");
            let sheet = sandbox.read("saved/e.fods");
            assert!(
                sheet.contains(r#"office:value-type="float" office:value="0.125""#)
                    && sheet.contains("=1+1</text:p>")
                    && !sheet.contains("table:formula")
            );
        }
    }
}

#[test]
fn a_closed_pipe_and_no_color_are_quiet() {
    let sandbox = Sandbox::new();
    for line in ["schema", "completions bash", "examples"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(sandbox.command(line).stdout(writer)).expect(0).stderr, "");
    }
    let help = finish(sandbox.command("--help").env("NO_COLOR", "1")).expect(0).says("Examples:");
    assert!(!help.stdout.contains('\u{1b}'));
    let schema: serde_json::Value = serde_json::from_str(&sandbox.run("schema").stdout).unwrap();
    assert_eq!(schema["properties"]["measure"]["properties"]["timeout_s"]["type"][0], "number");
}
