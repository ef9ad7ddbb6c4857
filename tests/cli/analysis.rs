//! `best`, `compare`, `merge` and `report`, and the programs that users open their results in.

use crate::sandbox::*;
use std::path::Path;

/// A row of the experiment `e`, whose one axis is `n`. Its interval is ±1%.
#[derive(Clone, Copy)]
struct Point {
    n: u32,
    status: &'static str,
    time_ms: f64,
    flops: u32,
}

fn ok(n: u32, time_ms: f64) -> Point {
    Point { n, status: "ok", time_ms, flops: 10 }
}

fn results(device: &str, points: &[Point]) -> String {
    let mut csv = String::from("experiment,device,n,status,time_ms,time_low_ms,time_high_ms,flops,axes\n");
    for Point { n, status, time_ms, flops } in points {
        csv += &format!("e,{device},{n},{status},{time_ms},{:.5},{:.5},{flops},n\n", time_ms * 0.99, time_ms * 1.01);
    }
    csv
}

#[test]
fn compare_judges_each_change() {
    let sandbox = Sandbox::new();
    sandbox.write("old.csv", results("gpu", &[ok(1, 2.0), ok(2, 2.0)]));
    let compare =
        |second| sandbox.write("new.csv", results("gpu", &[ok(1, 2.0), second])).run("compare old.csv new.csv");
    compare(ok(2, 2.02)).expect(0).says("2 same");
    compare(ok(2, 2.2)).expect(1).says("1 slower");
    compare(ok(2, 1.5)).expect(0).says("1 faster");
    compare(ok(2, 2.09)).expect(0).says("1 unclear");
    compare(Point { flops: 20, ..ok(2, 4.0) }).expect(0).says("1.000 (per flop)");
    compare(Point { status: "wrong", ..ok(2, 2.0) }).expect(1).says("no longer ok: e n=2");
    compare(ok(3, 2.0)).expect(0).says("vanished: e n=2");
}

#[test]
fn compare_matches_two_devices_only_if_asked() {
    let sandbox = Sandbox::new();
    sandbox.write("old.csv", results("gpu", &[ok(1, 2.0), ok(2, 2.0)]));
    sandbox.write("new.csv", results("other", &[ok(1, 2.2)]));
    sandbox.run("compare old.csv new.csv").expect(1).says("Nothing matches");
    let across = sandbox.run("compare old.csv new.csv --across-devices --threshold 20 --markdown");
    across.expect(0).says("| e n=1 | 2 ms | 2.2 ms |");
}

#[test]
fn cells_stay_text_in_markdown() {
    let sandbox = Sandbox::new();
    let file = |label: &str| format!("experiment,device,label,status,time_ms,axes\ne,gpu,{label},ok,1,label\n");
    sandbox.write("other.csv", file("other"));
    for (label, escaped) in [
        ("_i_", r"\_i\_"),
        ("__b__", r"\_\_b\_\_"),
        ("*i*", r"\*i\*"),
        ("~~s~~", r"\~\~s\~\~"),
        ("`c`", r"\`c\`"),
        ("a|b", r"a\|b"),
        ("<b>", r"\<b\>"),
        ("[a](b)", r"\[a\](b)"),
    ] {
        sandbox.write("r.csv", file(label));
        sandbox.run("compare r.csv r.csv --markdown").expect(0).says(&format!("| e label={escaped} |"));
        sandbox.run("compare r.csv other.csv --markdown").expect(1).says(&format!("**vanished**: e label={escaped}\n"));
    }
}

#[test]
fn best_names_ties_and_passes_over_suspect_rows() {
    let sandbox = Sandbox::new();
    let points =
        [Point { status: "suspect", ..ok(1, 0.1) }, ok(2, 2.01), ok(3, 2.0), Point { flops: 90, ..ok(4, 3.0) }];
    sandbox.write("r.csv", results("gpu", &points));
    assert_eq!(ranks(&sandbox, "best r.csv"), ["best n=3", "tie n=2"]);
    assert_eq!(ranks(&sandbox, "best r.csv --by flops"), ["best n=4"]);
    sandbox.run("best r.csv --by flop").expect(2).says("did you mean `flops`");
}

/// The first two words of each line under the title and the headings.
fn ranks(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let text = sandbox.run(command).expect(0).stdout;
    text.lines().skip(2).map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn points_that_a_spreadsheet_would_confuse_are_merged_and_compared_apart() {
    let sandbox = Sandbox::new();
    let sweep = "[sweep]\nword = ['TRUE', 'True', 'true']\nshare = [0.100000000000001, 0.100000000000002]\nn = [1]";
    let whole = sandbox.measure(&format!("{sweep}{QUICK}"), 0);
    assert_eq!(whole.len(), 6);
    sandbox.run("e.toml --shard 1/2 --out 1.csv").expect(0);
    sandbox.run("e.toml --shard 2/2 --out 2.csv").expect(0);
    for files in ["results/e.csv", "2.csv 1.csv", "1.csv results/e.csv 2.csv"] {
        sandbox.run(&format!("merge {files} --out merged.csv")).expect(0);
        assert_eq!(column(&sandbox.rows("merged.csv"), "point_id"), column(&whole, "point_id"), "{files}");
    }
    sandbox.run("merge results/e.csv --out copy.csv").expect(0);
    sandbox.run("compare results/e.csv copy.csv").expect(0).says("No regression: 6 same");
}

/// Parses `r.svg` and `r.html` strictly, and prints as JSON the text of each and the cells of the table.
const READ_MARKUP: &str = r#"
import html.parser, json, re, sys, xml.etree.ElementTree

class Page(html.parser.HTMLParser):
    scripts, text = 0, ""
    def handle_starttag(self, tag, attributes):
        assert tag != "img"
        self.scripts += tag == "script"
    def handle_comment(self, comment):
        assert False, comment
    def handle_data(self, data):
        self.text += data

def read(name):
    return open(name, encoding="utf-8", newline="").read()

chart = xml.etree.ElementTree.parse("r.svg").getroot()
source = read("r.html")
images = [xml.etree.ElementTree.fromstring(image) for image in re.findall("<svg xmlns.*?</svg>", source, re.S)]
page = Page()
page.feed(source)
assert page.scripts == 2 and len(images) == 2
table = json.loads(re.search('type="application/json">(.*?)</script>', source, re.S)[1])
print(json.dumps({"chart": "".join(chart.itertext()), "page": page.text, "table": table}))
"#;

/// Results with `text` in the names of the experiment, the device and the charted metric, in an axis and in a reason.
fn results_holding(text: &str) -> Vec<u8> {
    let [experiment, device, metric, label] = ["e", "d", "m", "v"].map(|first| format!("{first}{text}."));
    let plot = format!("y={metric}");
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(["experiment", "device", "label", "n", "status", "reason", "time_ms", &metric, "plot", "axes"])
        .unwrap();
    for [label, n, status] in [[&label, "1", "ok"], ["plain", "2", "ok"], [&label, "3", "wrong"]] {
        csv.write_record([&experiment, &device, label, n, status, label, "1", "7", &plot, "label n"]).unwrap();
    }
    csv.into_inner().unwrap()
}

#[test]
fn any_cell_is_text_in_a_well_formed_chart_and_in_the_page() {
    let sandbox = Sandbox::new();
    for (text, shown) in [
        ("\u{ffff}\u{fffe}", r"\u{ffff}\u{fffe}"),
        ("\u{1}\u{b}\u{1b}\u{85}", r"\u{1}\u{b}\u{1b}\u{85}"),
        ("\n\t", r"\n\t"),
        ("</title></script><img>", "</title></script><img>"),
        ("<!--<script>]]>", "<!--<script>]]>"),
        ("&amp;&#0;\"'", "&amp;&#0;\"'"),
        ("größe😀", "größe😀"),
    ] {
        sandbox.write("r.csv", results_holding(text));
        sandbox.run("report r.csv").expect(0);
        sandbox.run("report r.csv --out r.svg").expect(0);
        let printed = finish(sandbox.program("python3").args(["-c", READ_MARKUP])).expect(0).stdout;
        let read: serde_json::Value = serde_json::from_str(&printed).unwrap();
        let hover = format!("label=v{shown}. n=1: m{shown}. 7 on d{shown}.");
        for part in ["chart", "page"] {
            let seen = read[part].as_str().unwrap();
            assert!(seen.contains(&hover) && seen.contains(&format!("e{shown}.")), "{seen}");
        }
        assert!(read["page"].as_str().unwrap().contains(&format!("wrong: label=v{shown}. n=3: v{shown}.")));
        assert_eq!(read["table"]["rows"][0][2], format!("v{text}."));
    }
}

/// Measures an axis whose values a browser or a spreadsheet might take for something else.
fn measure_awkward_labels(preset: &str) -> Sandbox {
    let sweep = r#"
[sweep]
label = ['<script>alert(1)</script>', '=1+1', '1-2', 'größe']
n = [1, 2000]
share = [0.125]
flag = [true]
requires = ["label != '1-2'"]"#;
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", format!("{sweep}{QUICK}")).run(&format!("e.toml --csv {preset} --report")).expect(0);
    sandbox
}

/// The page's elements, after its scripts have run.
pub fn open_in_browser(sandbox: &Sandbox, page: &str) -> Finished {
    needs_optional("browser");
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let installed = names.into_iter().find(|name| Path::new("/usr/bin").join(name).exists());
    let mut browser = sandbox.program(installed.expect("no browser: run scripts/test --everything"));
    // Chromium refuses to start its own sandbox as root.
    if finish(sandbox.program("id").arg("-u")).stdout.trim() == "0" {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    browser.args(["--headless", "--disable-gpu", "--no-first-run"]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    finish(browser.arg("--dump-dom").arg(sandbox.path(page)))
}

#[test]
fn the_report_works_in_a_browser_and_text_stays_text() {
    let watch_alerts = "<body><script>window.alert = () => { window.alerted = 'alerted' }</script>";
    let sort_and_filter = r#"<script>{
        const cells = (column) => [...document.querySelectorAll('#rows tbody tr')].map((row) => row.cells[column].textContent).join('|');
        const headings = document.querySelectorAll('#rows th');
        headings[3].click(); headings[3].click();
        const sorted = cells(3);
        document.getElementById('filter').value = 'n=1 alert';
        document.getElementById('filter').dispatchEvent(new Event('input'));
        document.title = [sorted, cells(2), document.scripts.length, String(window.alerted)].join(' ');
    }</script>"#;
    let sandbox = measure_awkward_labels("plain");
    let page = sandbox.read("results/e.html");
    sandbox.write("page.html", page.replace("<body>", watch_alerts).replace("</body>", sort_and_filter));
    let title = "<title>2000|2000|2000|2000|1|1|1|1 &lt;script&gt;alert(1)&lt;/script&gt; 4 undefined</title>";
    open_in_browser(&sandbox, "page.html").says(title).says("<b>skipped</b>: label=1-2");

    sandbox.run("report results/e.csv --out chart.svg").expect(0);
    let chart = sandbox.read("chart.svg");
    assert!(chart.starts_with("<svg") && !chart.contains("<script"));
}

/// LibreOffice, as a user has set it up.
struct Spreadsheet {
    locale: &'static str,
    /// Microsoft's number for the same language.
    language: u32,
    separator: u8,
}

const ENGLISH: Spreadsheet = Spreadsheet { locale: "en_US", language: 1033, separator: b',' };
const GERMAN: Spreadsheet = Spreadsheet { locale: "de_DE", language: 1031, separator: b';' };

impl Spreadsheet {
    /// Opens `results/e.csv`, and returns what it saves with the `export` filter, which starts with the extension.
    fn save_as(&self, sandbox: &Sandbox, export: &str) -> Vec<u8> {
        needs_optional("libreoffice");
        // In a locale that is not installed, LibreOffice hangs on the sandbox's non-ASCII path.
        let folder = tempfile::tempdir().unwrap();
        std::fs::copy(sandbox.path("results/e.csv"), folder.path().join("e.csv")).unwrap();
        // The filter's options are the separator, the quote, UTF-8, the first line, column formats and the language.
        let import = format!("--infilter=CSV:{},34,76,1,,{}", self.separator, self.language);
        let mut office = sandbox.program("timeout");
        office.current_dir(&folder).env("HOME", folder.path()).env("LC_ALL", format!("{}.UTF-8", self.locale));
        office.args(["120", "soffice", "--headless", &import, "--convert-to", export, "--outdir", "saved", "e.csv"]);
        finish(&mut office).expect(0);
        let extension = export.split(':').next().unwrap();
        std::fs::read(folder.path().join(format!("saved/e.{extension}"))).unwrap()
    }

    fn assert_saves_the_same_results(&self, sandbox: &Sandbox) {
        sandbox.write("saved.csv", self.save_as(sandbox, "csv:Text - txt - csv (StarCalc):59,34,76"));
        sandbox.run("compare results/e.csv saved.csv").expect(0).says("No regression: 6 same");
    }

    fn assert_sees_numbers_and_text(&self, sandbox: &Sandbox) {
        let sheet = String::from_utf8(self.save_as(sandbox, "fods")).unwrap();
        assert!(sheet.contains(r#"office:value-type="float" office:value="0.125""#));
        assert!(sheet.contains("=1+1</text:p>"));
        assert!(!sheet.contains("table:formula"));
    }
}

#[test]
fn libreoffice_keeps_numbers_and_text_in_english_and_german() {
    let plain = measure_awkward_labels("plain");
    ENGLISH.assert_saves_the_same_results(&plain);
    ENGLISH.assert_sees_numbers_and_text(&plain);
    // Decimal points are text in German, but must come back unharmed.
    Spreadsheet { separator: b',', ..GERMAN }.assert_saves_the_same_results(&plain);

    let european = measure_awkward_labels("excel-eu");
    GERMAN.assert_saves_the_same_results(&european);
    GERMAN.assert_sees_numbers_and_text(&european);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::new();
    for line in ["schema", "completions bash", "examples"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(sandbox.command(line).stdout(writer)).expect(0).stderr, "");
    }
}

#[test]
fn help_obeys_no_color() {
    let help = finish(Sandbox::new().command("--help").env("NO_COLOR", "1")).expect(0).says("Examples:");
    assert!(!help.stdout.contains('\u{1b}'));
}

#[test]
fn the_schema_is_json_with_types() {
    let schema: serde_json::Value = serde_json::from_str(&Sandbox::new().run("schema").stdout).unwrap();
    assert_eq!(schema["properties"]["measure"]["properties"]["timeout_s"]["type"][0], "number");
}
