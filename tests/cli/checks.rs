//! `[verify]`: a check passes the right kernel, fails the wrong one, and says when it cannot tell them apart.

use crate::sandbox::*;

/// Runs `statement` for each `i` of two buffers of 1,000 floats. `rest` follows the buffers' table.
fn experiment(statement: &str, source_init: &str, rest: &str) -> String {
    format!(
        "[kernel]\nworkgroup = 8\nextent = 1000\ncode = '''\n\
         layout(binding = 0) buffer Source {{ float source[]; }};\n\
         layout(binding = 1) buffer Target {{ float target[]; }};\n\
         void main() {{ uint i = gl_GlobalInvocationID.x; {statement}; }}'''\n\
         [measure]\nmax_time_s = 0\n\
         [buffers]\nsource = {{ type = 'f32', length = 1000, init.expr = '{source_init}' }}\n\
         target = {{ type = 'f32', length = 1000 }}\n{rest}"
    )
}

#[test]
fn a_point_is_suspect_only_if_all_its_checks_passed_before_the_run() {
    let sandbox = Sandbox::new();
    let product = "[verify.target]\nexpr = '7 * source[i]'";
    let unchanged = "[verify.source]\nexpr = 'source[i]'";
    for (init, checks, status) in [
        ("0", product.into(), "suspect"),
        ("i", product.into(), "ok"),
        ("i == 999", product.into(), "ok"),
        ("i == 999", format!("{product}\nmax_wrong_pct = 1"), "suspect"),
        ("i == 999", format!("{product}\nmax_wrong_pct = 1\nwhere = 'i > 990'"), "ok"),
        ("i", format!("{product}\natol = 1e4"), "suspect"),
        ("i", unchanged.into(), "suspect"),
        ("i", format!("{unchanged}\n{product}"), "ok"),
        ("0", String::new(), "ok"),
    ] {
        let row = sandbox.measure(&experiment("target[i] = 7 * source[i]", init, &checks), 0).remove(0);
        assert_eq!(row["status"], status, "{init}: {checks}");
        assert_eq!(row["reason"].contains("passed before the kernel ran"), status == "suspect");
    }
}

#[test]
fn an_output_that_a_set_up_pass_computed_says_nothing_of_the_timed_pass() {
    let pass = |statement: &str| {
        format!(
            "[[kernel]]\ncode = 'layout(binding = 0) buffer R {{ uint result; }}; void main() {{ {statement}; }}'\n"
        )
    };
    let rest = "[buffers]\nresult = { type = 'u32', length = 1 }\n[verify.result]\nexpr = 5\n[measure]\nmax_time_s = 0";
    for (set_up, status) in [("result = 5", "suspect"), ("result = 4", "ok")] {
        let text = format!("{}timed = false\n{}{rest}", pass(set_up), pass("result |= 1"));
        assert_eq!(Sandbox::new().measure(&text, 0)[0]["status"], status);
    }
}

#[test]
fn max_error_is_the_largest_difference_whether_the_check_passes_or_not() {
    let sandbox = Sandbox::new();
    let rest = "[sweep]\noff = ['0', '0.25', '2', 'sqrt(-source[i])']\n\
        [verify.source]\nexpr = 'i'\n[verify.target]\nexpr = 'i'\natol = 1";
    let rows = sandbox.measure(&experiment("target[i] = i - (i == 700 ? ${off} : 0)", "i", rest), 1);
    assert_eq!(column(&rows, "status"), ["ok", "ok", "wrong", "wrong"]);
    assert_eq!(column(&rows, "max_error"), ["0", "0.25", "2", ""]);
}

#[test]
fn a_sum_that_cancels_passes_in_another_order_but_not_without_a_term() {
    let sandbox = Sandbox::new();
    let kernel = "float total = 0; \
        for (uint k = ${first}; k < 500; k++) total += source[(i + (${backwards} ? 499 - k : k)) % 1000]; \
        target[i] = total";
    let sum = "expr = 'sum(source[(i + k) % 1000] for k in range(500))'";
    for (size, reference) in [("100", sum), ("1e-8", sum), ("100", "point = { first = 0, backwards = false }")] {
        let rest = format!("[params]\nbackwards = true\n[sweep]\nfirst = [0, 1]\n[verify.target]\n{reference}");
        let rows = sandbox.measure(&experiment(kernel, &format!("{size} * sin(i * i)"), &rest), 1);
        assert_eq!(column(&rows, "status"), ["ok", "wrong"], "{size}: {reference}");
        assert!(rows[1]["reason"].contains(" within "), "{}", rows[1]["reason"]);
    }
}

#[test]
fn a_reference_follows_what_a_set_up_pass_wrote_at_each_point() {
    let pass = |statement: &str| {
        format!(
            "[[kernel]]\ncode = '''layout(binding = 0) buffer S {{ uint source[2]; }};\n\
             layout(binding = 1) buffer T {{ uint target[2]; }};\nvoid main() {{ {statement}; }}'''\n"
        )
    };
    let passes = format!("{}timed = false\n{}", pass("source = uint[](9, ${least})"), pass("target = uint[](1, 9)"));
    for expr in ["source[1 - i]", "sorted(source)[i]"] {
        let text = format!(
            "{passes}[sweep]\nleast = [1, 2]\n[measure]\nmax_time_s = 0\n[verify.target]\nexpr = '{expr}'\n\
             [buffers]\nsource = {{ type = 'u32', length = 2 }}\ntarget = {{ type = 'u32', length = 2 }}"
        );
        assert_eq!(column(&Sandbox::new().measure(&text, 1), "status"), ["ok", "wrong"], "{expr}");
    }
}

#[test]
fn a_users_own_max_error_wins() {
    let sandbox = Sandbox::new();
    for own in ["[params]\nmax_error = 3\n[metrics]", "[sweep]\nmax_error = [3]\n[metrics]", "[metrics]\nmax_error = 3"]
    {
        let rest = format!("[verify.target]\nexpr = 'i'\n{own}\nseen = 'max_error'");
        assert_eq!(sandbox.measure(&experiment("target[i] = i", "i", &rest), 0)[0]["seen"], "3", "{own}");
    }
}

#[test]
fn sorted_and_cumsum_check_whole_buffers() {
    let sandbox = Sandbox::new();
    let scan = "float total = 0; for (uint k = 0; k < i + ${right}; k++) total += source[k]; target[i] = total";
    let rank = "uint below = 0; for (uint k = 0; k < 1000; k++) below += uint(source[k] < source[i]); \
        target[${right} == 1 ? below : i] = source[i]";
    for (statement, function) in [(scan, "cumsum"), (rank, "sorted")] {
        let rest = format!("[sweep]\nright = [1, 0]\n[verify.target]\nexpr = '{function}(source)[i]'");
        let rows = sandbox.measure(&experiment(statement, "i * 7 % 1000", &rest), 1);
        assert_eq!(column(&rows, "status"), ["ok", "wrong"], "{function}");
    }
    let varying = experiment("target[i] = i", "i", "[verify.target]\nexpr = 'sorted(source if i else target)[i]'");
    sandbox.write("e.toml", varying).run("e.toml").expect(2).says("needs the same buffer for every `i`");
}

#[test]
fn holds_sees_the_output_after_the_run_and_the_buffers_before_it() {
    let sandbox = Sandbox::new();
    let kernel = "target[i] = i == ${dip} ? 0 : source[i] + 1; source[i] = 5000";
    for condition in ["output[i] < output[i + 1]", "output[i] > source[i] + target[i]"] {
        let rest = format!("[sweep]\ndip = [1000, 999, 7]\n[verify.target]\nholds = '{condition}'");
        let rows = sandbox.measure(&experiment(kernel, "i", &rest), 1);
        assert_eq!(column(&rows, "status"), ["ok", "wrong", "wrong"], "{condition}");
        assert!(rows[2]["reason"].starts_with("1 of ") && rows[2]["reason"].ends_with("`holds` is false"));
        assert_eq!(column(&rows, "max_error"), ["", "", ""]);
        let audited = parse(&sandbox.run("audit e.toml --set dip=1000 --out -").expect(0).stdout);
        assert!(number(&audited[0], "counted_bytes") > 0.0);
    }
    let zeros_are_in_order = experiment("target[i] = i", "i", "[verify.target]\nholds = 'output[i] <= output[i + 1]'");
    assert_eq!(sandbox.measure(&zeros_are_in_order, 0)[0]["status"], "suspect");
}

#[test]
fn a_condition_that_cannot_mean_what_it_seems_to_is_refused() {
    let sandbox = Sandbox::new();
    for (keys, message) in [
        ("holds = 'target[i] > 0'", "does not look at `output`"),
        ("holds = 'output[i] + 1'", "expected true or false"),
        ("holds = 'output[i] < output[i + 2]'", "index 1000 is outside"),
        ("holds = 'output[i] > 0'\natol = 1", "takes no tolerance"),
    ] {
        sandbox.write("e.toml", experiment("target[i] = i", "i", &format!("[verify.target]\n{keys}")));
        sandbox.run("e.toml").expect(2).says(message).says("e.toml:");
    }
}

/// Without the columns that came after format 1.
fn up_to_point_id(text: &str) -> String {
    let records = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records();
    let records: Vec<_> = records.map(Result::unwrap).collect();
    let last = records[0].iter().position(|heading| heading == "point_id").unwrap();
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in &records {
        writer.write_record(record.iter().take(last + 1)).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

#[test]
fn a_users_own_max_error_stays_theirs_in_a_file_from_before_that_column() {
    let sandbox = Sandbox::new();
    for own in ["[sweep]\nn = [1]\nmax_error = ['loose']", "[sweep]\nn = [1]\n[metrics]\nmax_error = '\"loose\"'"] {
        sandbox.measure(&experiment("target[i] = i", "i", &format!("[verify.target]\nexpr = 'i'\n{own}")), 0);
        let older = up_to_point_id(&sandbox.read("results/e.csv"));
        sandbox.write("older.csv", &older).run("e.toml --out older.csv --resume").expect(0);
        assert_eq!(sandbox.read("older.csv"), older);
        sandbox.run("e.toml --out older.csv --resume --set n=2").expect(0);
        let rows = sandbox.rows("older.csv");
        assert_eq!([column(&rows, "max_error"), column(&rows, "result.max_error")], [["loose", "loose"], ["", "0"]]);
    }
}

#[test]
fn a_last_row_that_ends_in_an_added_column_needs_no_line_end() {
    let sandbox = Sandbox::new();
    let rows = sandbox.measure(&experiment("target[i] = i", "i", "[verify.target]\nexpr = 'i'"), 0);
    sandbox.write("saved.csv", sandbox.read("results/e.csv").trim_end());
    assert_eq!(parse(&sandbox.run("merge saved.csv").expect(0).stdout), rows);
}
