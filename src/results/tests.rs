use super::*;
use proptest::prelude::*;

const HEADER: [&str; 8] = ["experiment", "device", "value", "status", "reason", "time_ms", "axes", "point_id"];
const ID: &str = "p0123456789abcdef";

fn parse(text: &str) -> crate::support::error::Result<Vec<Row>> {
    Sheet::new(&crate::support::files::decode(text.as_bytes())?)?.rows().collect()
}

fn file(preset: Preset, value: &str, time: f64) -> (Row, String) {
    let cells = ["e", "gpu", value, "ok", value, &crate::support::text::decimal(time, 6), "value", ID]
        .map(String::from)
        .to_vec();
    let row = Row { header: Header::new(HEADER), cells };
    let bytes = [RowWriter(preset).header(&row.header), RowWriter(preset).row(&row)].concat();
    (row, String::from_utf8(bytes).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..crate::fuzz::seeded() })]

    #[test]
    fn cells_come_back_as_they_were_written(
        value in "[-=+@'\",;0-9.eEé\n\t x]{0,7}".prop_filter("a blank cell is empty", |text| !text.trim().is_empty()),
        time in 1e-6..1e6f64,
        preset in prop::sample::select(vec![Preset::Plain, Preset::Excel, Preset::ExcelEu]),
    ) {
        let (row, text) = file(preset, &value, time);
        prop_assert_eq!(parse(&text).unwrap(), [row], "{}", text);
    }
}

#[test]
fn formulas_are_quoted_and_negative_numbers_are_not() {
    assert!(file(Preset::Plain, "=1+1", 1.5).1.contains(",'=1+1,"));
    assert!(file(Preset::ExcelEu, "-2.5", 1.5).1.contains(";-2,5;"));
}

#[test]
fn what_spreadsheets_save_reads_the_same() {
    for saved in [
        "My results\r\n\r\nstatus;device;experiment;n;time_ms;axes;mine\r\n;;;;;;\r\nok;gpu;e;1.024,0;1,5E-03;n;x\r\n",
        "sep=,\nexperiment,device,n,status,time_ms,axes\ne,gpu,\"1,024\",ok,0.0015,n\n,,,,0.0015,\n",
        "experiment, device, n, status, time_ms, axes\ne, gpu, 1024, ok, 0.0015, n\n",
        "Experiment\tDevice\tN\tStatus\ttime_ms\taxes\ne\tgpu\t1024\tOK\t1.5e-3\tn",
    ] {
        let rows = parse(saved).unwrap();
        assert_eq!(
            (rows.len(), rows[0].describe(), rows[0].number(Column::TimeMs)),
            (1, "n=1024".into(), Some(0.0015)),
            "{saved}"
        );
        assert_eq!([rows[0].text(Column::Device), rows[0].text(Column::Experiment)], ["gpu", "e"]);
    }
}

#[test]
fn doubtful_files_are_refused_with_the_cause() {
    for (row, cause) in
        [("e;gpu;ok;1,234;", "ambiguous"), ("e;gpu;ok;01.05.26;", "not a number"), ("e;gpu;ok;0;", "rounded")]
    {
        let error = parse(&format!("experiment;device;status;time_ms;axes\n{row}\n")).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("line 2"), "{error}");
    }
}

#[test]
fn a_row_torn_anywhere_is_dropped() {
    let (_, whole) = file(Preset::Plain, "two\nlines", 1.5);
    let row_start = whole.find('\n').unwrap() + 1;
    for cut in row_start + 1..whole.len() - 1 {
        assert_eq!(parse(&whole[..cut]).unwrap(), [], "cut at {cut}");
    }
}
