//! A point's identity names the data that it saw, whatever happens to the file.

use super::Fixture;
use crate::data::scalar::{Format, Scalar};
use crate::data::{Comparison, Expectation, Reference, Tolerance, npy_header, png};
use crate::device::Device;
use crate::expr::{Expr, Value};
use crate::plan::{Job, file_contents};
use crate::support::error::{Error, Kind, Place, Result};
use std::fs;
use std::path::Path;
use strum::IntoEnumIterator;

const OLD: [u8; 4] = [1, 2, 3, 4];
const NEW: [u8; 4] = [5, 6, 7, 8];

/// Copies the buffer `a`, which has `keys`, to `b`.
fn copying(keys: &str, rest: &str) -> Fixture {
    let kernel = "[kernel]\ncopy = { from = 'a', to = 'b' }";
    let text = format!("{kernel}\n[buffers]\na = {{ {keys} }}\nb = {{ type = 'u8', length = 64 }}\n{rest}");
    Fixture::new(&text, Device::generic())
}

fn npy(values: &[u8]) -> Vec<u8> {
    [&npy_header(Scalar::U8, &[values.len() as u64]), values].concat()
}

fn initial_bytes(job: &Job, name: &str) -> Result<Vec<u8>> {
    let contents = &job.resources[job.position_of(name)].contents;
    let mut bytes = vec![0; contents.bytes() as usize];
    contents.write(0, &mut bytes)?;
    Ok(bytes)
}

fn assert_disturbed(error: &Error, path: &Path) {
    assert_eq!(error.kind(), Kind::Disturbed, "{error}");
    assert!(error.to_string().ends_with(&format!("{} changed while it was in use", path.display())), "{error}");
}

#[derive(Clone, Copy, Debug, strum::EnumIter)]
enum Change {
    /// In place, within one tick of the file system's clock.
    Rewritten,
    Replaced,
    CutShort,
    Extended,
    Removed,
}

impl Change {
    fn apply(self, path: &Path, new: &[u8]) {
        let old = fs::read(path).unwrap();
        match self {
            Self::Rewritten => {
                let modified = path.metadata().unwrap().modified().unwrap();
                fs::write(path, new).unwrap();
                fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
            }
            Self::Replaced => crate::support::files::write(path, new).unwrap(),
            Self::CutShort => fs::write(path, &old[..old.len() - 1]).unwrap(),
            Self::Extended => fs::write(path, [&old, new].concat()).unwrap(),
            Self::Removed => fs::remove_file(path).unwrap(),
        }
    }
}

/// Changes the file `name` from `old` to `new` in every way, between planning and reading.
fn check_init(keys: &str, name: &str, old: &[u8], new: &[u8], expected: &[u8]) {
    for change in Change::iter() {
        let fixture = copying(&format!("init.file = '{name}', {keys}"), "");
        let path = fixture.path(name);
        fs::write(&path, old).unwrap();
        let before = fixture.plan();
        change.apply(&path, new);
        assert_disturbed(&initial_bytes(&before.job.unwrap(), "a").unwrap_err(), &path);

        fs::write(&path, new).unwrap();
        let after = fixture.plan();
        assert_ne!(after.identity, before.identity, "{change:?}");
        assert_eq!(initial_bytes(&after.job.unwrap(), "a").unwrap(), expected, "{change:?}");
    }
}

#[test]
fn a_streamed_file_that_changes_disturbs_the_point_and_gives_it_a_new_id() {
    check_init("type = 'u8'", "a.bin", &OLD, &NEW, &NEW);
    check_init("type = 'u8'", "a.npy", &npy(&OLD), &npy(&NEW), &NEW);
}

#[test]
fn a_file_that_changes_before_it_is_loaded_whole_disturbs_the_point() {
    check_init("type = 'u16'", "a.npy", &npy(&OLD), &npy(&NEW), &[5, 0, 6, 0, 7, 0, 8, 0]);
}

#[test]
fn what_is_in_memory_keeps_its_contents_and_its_id() {
    let picture = |pixels: &[u8]| png(pixels, &Format::named("r8").unwrap(), [2, 2, 1]).unwrap();
    for (name, old, new) in [("a.npy", npy(&OLD), npy(&NEW)), ("a.png", picture(&OLD), picture(&NEW))] {
        let fixture = copying(&format!("init.file = '{name}', type = 'i8'"), "");
        fs::write(fixture.path(name), old).unwrap();
        let identity = fixture.plan().identity;
        assert_eq!(initial_bytes(&fixture.job(), "a").unwrap(), OLD);
        fs::write(fixture.path(name), new).unwrap();
        assert_eq!(initial_bytes(&fixture.job(), "a").unwrap(), OLD);
        assert_eq!(fixture.plan().identity, identity);
    }
}

fn count_wrong(expected: Expectation, output: &[u8]) -> Result<u64> {
    let reference = Reference { expected, only: None, count: output.len() as u64, may_expect_nan: true };
    Ok(Comparison::new(Scalar::U8, reference, Tolerance::new(Scalar::U8, None, None)).tally(0, output)?.wrong)
}

fn expected_of(job: &Job) -> Expectation {
    let file = job.resources[0].expected_file.clone().unwrap();
    Expectation::Contents(file_contents(file, Some(Scalar::U8), Some(4)).unwrap())
}

#[test]
fn a_check_sees_only_the_file_that_its_point_was_planned_with() {
    for change in Change::iter() {
        let fixture = copying("type = 'u8', length = 4", "[verify.a]\nfile = 'a.bin'");
        let path = fixture.path("a.bin");
        fs::write(&path, OLD).unwrap();
        let before = fixture.plan();
        let planned_ahead = fixture.job();
        change.apply(&path, &NEW);
        assert_disturbed(&count_wrong(expected_of(&before.job.unwrap()), &OLD).unwrap_err(), &path);

        fs::write(&path, NEW).unwrap();
        let after = fixture.plan();
        assert_ne!(after.identity, before.identity, "{change:?}");
        assert_eq!(count_wrong(expected_of(&after.job.unwrap()), &NEW).unwrap(), 0);
        assert_disturbed(&count_wrong(expected_of(&planned_ahead), &NEW).unwrap_err(), &path);
    }
}

#[test]
fn an_expression_that_reads_a_changed_file_is_disturbed() {
    for text in ["a[i]", "a[0]", "sum(a[k] for k in range(4))"] {
        let fixture = copying("init.file = 'a.bin', type = 'u8'", "");
        let path = fixture.path("a.bin");
        fs::write(&path, OLD).unwrap();
        let contents = fixture.job().resources[0].contents.clone();
        Change::Rewritten.apply(&path, &NEW);
        let names: Vec<(&str, Value)> = vec![("a", contents.into_value())];
        let expr = Expr::parse(text, &Place::whole("test", text)).unwrap().per_element(&names).unwrap();
        assert_disturbed(&count_wrong(Expectation::PerElement(expr), &OLD).unwrap_err(), &path);
    }
}

#[test]
fn a_file_that_was_missing_or_half_written_is_opened_again() {
    let fixture = copying("init.file = 'a.npy'", "");
    assert_eq!(fixture.plan().job.err().unwrap().kind(), Kind::Invalid);
    let whole = npy(&NEW);
    fs::write(fixture.path("a.npy"), &whole[..whole.len() - 1]).unwrap();
    assert!(fixture.plan().job.err().unwrap().to_string().contains("shorter than its header says"));
    fs::write(fixture.path("a.npy"), whole).unwrap();
    assert_eq!(initial_bytes(&fixture.job(), "a").unwrap(), NEW);

    let fixture = copying("init.file = 'a.bin', type = 'u8', length = 4", "");
    fs::write(fixture.path("a.bin"), &NEW[..3]).unwrap();
    assert!(fixture.plan().job.err().unwrap().to_string().contains("holds 3 elements"));
    fs::write(fixture.path("a.bin"), NEW).unwrap();
    assert_disturbed(&fixture.plan().job.err().unwrap(), &fixture.path("a.bin"));
    assert_eq!(initial_bytes(&fixture.job(), "a").unwrap(), NEW);
}
