//! Problems and their winners, rounds, and the page that opens with them.

use crate::analysis::open_in_browser;
use crate::ceilings::with_ceilings;
use crate::sandbox::*;

/// Ranked by `cost`, the best `tile` is `n`, and 2 loses least.
fn with_problems() -> Sandbox {
    let sandbox = Sandbox::new();
    let sweep =
        "[params]\nscale = 10\n[sweep]\nn = [1, 3]\ntile = [1, 2, 3]\n[metrics]\ncost = 'n * (scale + abs(tile - n))'";
    sandbox.write("e.toml", format!("description = 'Tiles & sizes'\nproblem = ['n']\n{sweep}{QUICK}"));
    sandbox
}

fn tiles_in_json(text: &str) -> Vec<[u64; 2]> {
    let winners: Vec<serde_json::Value> = serde_json::from_str(text).unwrap();
    winners.iter().map(|winner| ["n", "tile"].map(|key| winner[key].as_u64().unwrap())).collect()
}

#[test]
fn best_and_tune_give_each_problems_winner_in_each_format() {
    let sandbox = with_problems();
    sandbox.run("e.toml --rounds 2").expect(0).says("best: n=1 ").says("best: n=3 ");
    let row = sandbox.rows("results/e.csv").remove(0);
    assert_eq!([&row["params"], &row["rounds"], &row["problem"]], ["scale=10", "2", "n"]);
    assert!(row["compiler"].starts_with("shaderc ") && number(&row, "pace_ms") > 0.0);

    let best = "best results/e.csv --by cost";
    sandbox.run(best).expect(0).says("tile=2 loses least: at most 10%");
    for extension in ["csv", "json", "md"] {
        sandbox.run(&format!("{best} --out winners.{extension}")).expect(0);
    }
    assert_eq!(column(&sandbox.rows("winners.csv"), "tile"), ["1", "3"]);
    assert_eq!(tiles_in_json(&sandbox.read("winners.json")), [[1, 1], [3, 3]]);
    assert!(sandbox.read("winners.md").contains("| n=3     | best | tile=3 |"));
    sandbox.run(&format!("{best} --per tile --where 'n > 1 and tile < 3' --out winners.json")).expect(0);
    assert_eq!(tiles_in_json(&sandbox.read("winners.json")), [[3, 1], [3, 2]]);

    let tuned = sandbox.run("tune e.toml --budget 6 --by cost --winners tuned.json --quiet").expect(0);
    assert_eq!(tuned.stdout, "--set n=1 --set tile=1\n--set n=3 --set tile=3\n");
    assert_eq!(tiles_in_json(&sandbox.read("tuned.json")), [[1, 1], [3, 3]]);
    sandbox.run("tune e.toml --budget 6 --per size").expect(2).says("unknown axis `size`");

    sandbox.run("e.toml --set scale=20 --where 'tile == 1' --out new.csv").expect(0);
    sandbox.run("compare results/e.csv new.csv --threshold 100000").expect(0).says("scale was 10 and is 20");
    // The winners are rows of the same run, so no load can make their verdicts unclear.
    sandbox.run("compare results/e.csv winners.csv").expect(0);
    sandbox.run("compare results/e.csv winners.csv --strict --out compared.html").expect(1);
    assert!(sandbox.read("compared.html").contains("2 same, 4 not compared"));
}

#[test]
fn in_a_browser_a_reader_chooses_the_axes_of_a_chart_and_constant_columns_are_folded() {
    let choose = r#"<script>{
        const pick = (id, name) => Object.assign(document.getElementById(id), { value: name }).dispatchEvent(new Event('change'));
        pick('x', 'tile'); pick('y', 'cost'); pick('series', 'n');
        const dots = [...document.querySelectorAll('#explorer circle')];
        const highest = dots.reduce((a, b) => (+a.getAttribute('cy') < +b.getAttribute('cy') ? a : b));
        const visible = [...document.querySelectorAll('#rows th')].filter((cell) => cell.offsetWidth > 0);
        const lines = document.querySelectorAll('#explorer polyline').length;
        document.title = [dots.length, lines, highest.textContent, visible[0].textContent].join(' / ');
    }</script>"#;
    let sandbox = with_problems();
    sandbox.run("e.toml --report").expect(0);
    let page = sandbox.read("results/e.html");
    let place = |text: &str| page.find(text).unwrap_or_else(|| panic!("no {text}"));
    assert!(place("Tiles &amp; sizes") < place("The winners on") && place("The winners on") < place("<svg"));
    sandbox.write("page.html", page.replace("</body>", choose));
    open_in_browser(&sandbox, "page.html")
        .says("<title>6 / 2 / n=3 tile=1: cost 36 / n</title>")
        .says(">scale=10</td>");
}

#[test]
fn a_page_has_rates_in_their_units_sorted_bars_the_roof_and_the_passes() {
    let sandbox = Sandbox::new();
    let headings = "experiment,device,k,status,time_ms,gflops,roof_gflops,load_ms,sum_ms,axes,passes";
    let rows = "e,gpu,slow,ok,2,11005,66520,1.5,0.5,k,load sum\ne,gpu,fast,ok,1,22010,66520,0.75,0.25,k,load sum";
    sandbox.write("r.csv", format!("{headings}\n{rows}\n")).run("report r.csv").expect(0);
    let page = sandbox.read("r.html");
    for text in
        ["<b>k=fast</b>, with <b>22.0 TFLOPS</b>: 100% ahead of k=slow", "load 750 µs (75%)", "roof, 66.5 TFLOPS"]
    {
        assert!(page.contains(text), "{text}");
    }
    assert!(page.find(">fast</text>") < page.find(">slow</text>") && !page.contains("22.01k"));
}

#[test]
fn in_a_browser_an_audits_page_has_its_verdict_its_source_and_its_picture() {
    let sandbox = with_ceilings(&[]);
    let experiment = r#"
[kernel]
code = """
layout(binding = 0, rgba8) writeonly uniform image2D picture;
void main() { imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(0.25)); }"""
workgroup = [8, 8]
extent = [800, 8]
[images]
picture = { format = "rgba8", extent = [800, 8] }
[measure]
max_time_s = 0"#;
    let size = "<script>onload = () => { document.title = document.images[0].naturalWidth }</script>";
    sandbox.write("e.toml", experiment).run("audit e.toml --report").expect(0);
    let cause = sandbox.rows("results/e.audit.csv").remove(0).remove("cause").unwrap();
    sandbox.write("page.html", sandbox.read("results/e.audit.html").replace("</body>", size));
    open_in_browser(&sandbox, "page.html")
        .says("<title>267</title>")
        .says(&format!("<li>{cause}: "))
        .says("imageStore(");

    sandbox.run("e.toml --dump out").expect(0);
    sandbox.run("report results/e.csv out").expect(0);
    assert!(sandbox.read("results/e.html").contains("data:image/png;base64,"));
}
