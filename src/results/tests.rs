use super::*;
use crate::support::error::Result;
use crate::support::text::decimal;
use proptest::prelude::*;
use strum::IntoEnumIterator;

const ID: &str = "p0123456789abcdef";
const PRESETS: [Preset; 3] = [Preset::Plain, Preset::Excel, Preset::ExcelEu];

fn parse(text: &str) -> Result<Vec<Row>> {
    Ok(Table::parse(text.as_bytes())?.rows)
}

/// A row with `value` in the axis `axis` and in its reason, and the file that holds it.
fn file(preset: Preset, axis: &str, value: &str, time: f64) -> (Row, String) {
    let header = Header::new(["experiment", "device", axis, "status", "reason", "time_ms", "axes", "point_id"]);
    let cells = ["e", "gpu", value, "ok", value, &decimal(time, 6), axis, ID].map(String::from).to_vec();
    let bytes = [preset.header_line(&header), preset.line(&cells)].concat();
    (Row { header, cells }, String::from_utf8(bytes).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..crate::fuzz::seeded() })]

    #[test]
    fn cells_come_back_exactly_as_they_were_written(
        value in "[-=+@'\",;0-9.eEéN\r\n\t x]{0,7}",
        time in 1e-6..1e6f64,
        preset in prop::sample::select(PRESETS.to_vec()),
    ) {
        let (row, text) = file(preset, "value", &value, time);
        prop_assert_eq!(read::strict::table(text.as_bytes()).expect(&text).rows, [row]);
    }

    #[test]
    fn cells_come_back_from_below_a_title_too(
        value in "[-=+@'\",;0-9.eEé\n\t x]{0,7}".prop_filter("a blank cell is empty", |text| !text.trim().is_empty()),
        time in 1e-6..1e6f64,
        preset in prop::sample::select(PRESETS.to_vec()),
    ) {
        let (row, text) = file(preset, "value", &value, time);
        let titled = format!("My results\n{}", text.trim_start_matches('\u{feff}'));
        prop_assert_eq!(parse(&titled).unwrap(), [row], "{}", text);
    }
}

#[test]
fn formulas_are_quoted_and_negative_numbers_are_not() {
    assert!(file(Preset::Plain, "n", "=1+1", 1.5).1.contains(",'=1+1,"));
    assert!(file(Preset::ExcelEu, "n", "-2.5", 1.5).1.contains(";-2,5;"));
}

#[test]
fn an_axis_may_have_the_name_of_any_column_that_is_not_reserved() {
    for column in Column::iter() {
        if FileKind::Results.column_named(column.name()).is_some_and(Column::is_reserved) {
            continue;
        }
        let layout = Layout { axes: [column.name().to_owned()].into(), ..Layout::default() };
        for kind in [FileKind::Results, FileKind::Samples, FileKind::Lines] {
            let mut row = Row::empty(&layout.header(kind));
            row.set_under(column.name(), "0.125");
            row.set(Column::Device, "gpu");
            row.set(Column::Status, Status::Skipped);
            row.set(Column::Axes, column.name());
            for preset in PRESETS {
                let line = |cells| String::from_utf8(preset.line(cells)).unwrap();
                let headings = Vec::from_iter(row.header.names().iter().cloned());
                let table =
                    Table::parse(format!("a title\n{}{}", line(&headings), line(&row.cells)).as_bytes()).unwrap();
                assert_eq!((table.header.kind(), &table.rows[0]), (kind, &row), "{column:?}");
            }
        }
    }
}

#[test]
fn what_spreadsheets_save_reads_the_same() {
    let clean = parse("experiment,device,n,status,time_ms,axes\ne,gpu,1024,ok,0.0015,n\n").unwrap().remove(0);
    for saved in [
        "My results\r\n\r\nstatus;device;experiment;n;time_ms;axes;mine\r\n;;;;;;\r\nok;gpu;e;1.024,0;1,5E-03;n;x\r\n",
        "sep=,\nexperiment,device,n,status,time_ms,axes\ne,gpu,\"1,024\",ok,0.0015,n\n,,,,0.0015,\n",
        "experiment, device, n, status, time_ms, axes\ne, gpu, 1024, ok, 0.0015, n\n",
        "Experiment\tDevice\tN\tStatus\ttime_ms\taxes\ne\tgpu\t1024\tOK\t1.5e-3\tn",
        ",experiment,device,n,status,time_ms,axes\n0,e,gpu,1024.0,ok,0.0015,n\n",
    ] {
        let rows = parse(saved).unwrap();
        assert_eq!(rows.len(), 1, "{saved}");
        assert_eq!((rows[0].key(), rows[0].number(Column::TimeMs)), (clean.key(), Some(0.0015)), "{saved}");
    }
}

#[test]
fn a_data_frames_booleans_are_the_same_points_and_its_nans_are_empty() {
    let header = "experiment,device,flag,word,status,reason,time_ms,power_w,metric,axes\n";
    let ours = parse(&format!("{header}e,gpu,true,NaN,ok,,1.5,,,flag word\n")).unwrap().remove(0);
    for missing in ["NaN", "nan", "NA", "#N/A"] {
        let saved = format!("{header}e,gpu,True,NaN,ok,{missing},1.5,{missing},{missing},flag word\n");
        let saved = parse(&saved).unwrap().remove(0);
        assert_eq!((saved.key(), &saved.cells[3..]), (ours.key(), &ours.cells[3..]));
    }
    let without_axes = parse(&format!("{header}e,gpu,NaN,NaN,ok,NaN,1.5,NaN,NaN,NaN\n")).unwrap();
    assert_eq!(without_axes[0].describe(), "the only point");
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
    let (_, whole) = file(Preset::Plain, "n", "two\nlïnes", 1.5);
    let row_start = whole.find('\n').unwrap() + 1;
    for cut in row_start + 1..whole.len() - 1 {
        let table = Table::parse(&whole.as_bytes()[..cut]).unwrap();
        assert!(table.rows.is_empty() && table.is_torn, "cut at {cut}");
    }
}

#[test]
fn no_file_has_two_columns_of_one_name() {
    for kind in [FileKind::Results, FileKind::Samples, FileKind::Lines] {
        for column in kind.columns() {
            assert_eq!(kind.column_named(column.name()), Some(column));
        }
    }
}
