//! The headings of one file: the runner's own columns, with the user's among them.

use super::columns::{COMPILE_COLUMNS, Column, FileKind, PEAK_COLUMNS, Presence, RATIO_COLUMNS};
use enum_map::EnumMap;
use indexmap::IndexSet;
use std::collections::HashSet;
use std::sync::Arc;

/// Leads the heading of one of the runner's columns whose name an axis or a metric has taken.
pub const MOVED_ASIDE: &str = "result.";

/// A file's headings in order. Its rows share it, so a clone is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Header(Arc<Headings>);

#[derive(Debug, PartialEq)]
struct Headings {
    names: IndexSet<String>,
    positions: EnumMap<Column, Option<usize>>,
}

impl Header {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: IndexSet<String> = names.into_iter().map(Into::into).collect();
        let positions = EnumMap::from_fn(|column: Column| {
            let moved_aside = names.get_index_of(&format!("{MOVED_ASIDE}{}", column.name()));
            moved_aside.or(names.get_index_of(column.name()))
        });
        Self(Arc::new(Headings { names, positions }))
    }

    /// The headings of a stored file, which may be older than some columns.
    ///
    /// Those columns follow `point_id`. Before it, such a name is the user's, so the runner's column gets its twin.
    pub fn stored(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let as_written = Self::new(names);
        let mut names = as_written.names().clone();
        for heading in as_written.names().iter().take(as_written.position(Column::PointId).unwrap_or(0)) {
            if let Some(column) = as_written.column_under(heading)
                && column.follows_point_id()
            {
                names.insert(format!("{MOVED_ASIDE}{}", column.name()));
            }
        }
        Self::new(names)
    }

    pub fn of_peaks() -> Self {
        Self::new(PEAK_COLUMNS.iter().map(|column| column.name()))
    }

    /// The headings of what `ab` and `compare` write.
    pub fn of_ratios<'a>(axes: impl IntoIterator<Item = &'a str>) -> Self {
        let leading = [Column::Experiment, Column::Device].map(Column::name);
        Self::new(leading.into_iter().chain(axes)).extended_by(RATIO_COLUMNS)
    }

    /// The runner's own headings in the file of `compile`.
    pub fn of_compiled<'a>(axes: impl IntoIterator<Item = &'a str>) -> Self {
        let leading = [Column::Experiment, Column::Device].map(Column::name);
        Self::new(leading.into_iter().chain(axes)).extended_by(COMPILE_COLUMNS)
    }

    pub fn is_of_compiled(&self) -> bool {
        self.has(Column::Status) && !self.has(Column::TimeMs) && self.has(Column::OccupancyLimit)
    }

    pub fn is_of_ratios(&self) -> bool {
        !self.has(Column::PointId) && RATIO_COLUMNS.iter().all(|column| self.has(*column))
    }

    pub fn is_of_peaks(&self) -> bool {
        [Column::Test, Column::Value, Column::Unit, Column::Point].into_iter().all(|column| self.has(column))
    }

    /// With more of the runner's columns at the end. Each steps aside if its name is taken.
    pub fn extended_by(&self, columns: &[Column]) -> Self {
        let mut names = self.names().clone();
        for column in columns {
            if !names.insert(column.name().to_owned()) {
                names.insert(format!("{MOVED_ASIDE}{}", column.name()));
            }
        }
        Self::new(names)
    }

    pub fn names(&self) -> &IndexSet<String> {
        &self.0.names
    }

    /// Where one of the runner's columns is, even if it has moved aside.
    pub fn position(&self, column: Column) -> Option<usize> {
        self.0.positions[column]
    }

    pub fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }

    /// The heading under which this file has one of the runner's columns.
    pub fn heading(&self, column: Column) -> Option<&str> {
        Some(&self.0.names[self.position(column)?])
    }

    /// Tells the kinds apart by reserved names, which no axis can have.
    pub fn kind(&self) -> FileKind {
        if self.has(Column::Status) {
            FileKind::Results
        } else if self.has(Column::SampleTimeMs) {
            FileKind::Samples
        } else {
            FileKind::Lines
        }
    }

    /// The runner's column under `heading`; none if that is an axis, a metric or a column that someone added.
    pub fn column_under(&self, heading: &str) -> Option<Column> {
        let name = heading.strip_prefix(MOVED_ASIDE).unwrap_or(heading);
        let ratio_columns = if self.is_of_ratios() { RATIO_COLUMNS } else { &[] };
        let of_ratios = ratio_columns.iter().copied().find(|column| column.name() == name);
        let column = of_ratios.or_else(|| self.kind().column_named(name))?;
        (self.heading(column) == Some(heading)).then_some(column)
    }

    /// This header with the columns that only an earlier file has: a user's own, or another experiment's.
    pub fn widened_by(&self, earlier: &Self) -> Self {
        let mut names = self.names().clone();
        let mut next = self.position(Column::Axes).unwrap_or(names.len());
        for heading in earlier.names() {
            if earlier.column_under(heading).is_some_and(Column::follows_point_id) {
                names.insert(heading.clone());
            } else if !names.contains(heading) {
                names.shift_insert(next, heading.clone());
                next += 1;
            }
        }
        Self::new(names)
    }

    /// Whether both are the one header that the rows of a file share. Quicker than `==`.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// What decides the columns of a run's files, which may hold several experiments.
#[derive(Debug, Default)]
pub struct Layout {
    pub axes: IndexSet<String>,
    pub metrics: IndexSet<String>,
    /// The `NAME_ms` columns.
    pub passes: IndexSet<String>,
    /// The conditions that hold, among those that some columns have.
    pub conditions: HashSet<Presence>,
    /// The visits that each point gets, where `--rounds` asks for several.
    pub rounds: Option<u32>,
}

impl Layout {
    pub fn header(&self, kind: FileKind) -> Header {
        let mut names = IndexSet::new();
        for column in kind.columns() {
            if self.is_taken(column.name(), kind) {
                // Even an absent column gets its twin, so that readers never take the user's column for the runner's.
                names.insert(format!("{MOVED_ASIDE}{}", column.name()));
            } else if self.includes(column) {
                names.insert(column.name().to_owned());
            }
            if column == Column::Device {
                names.extend(self.axes.iter().cloned());
            }
            if column == Column::Bytes {
                names.extend(self.metrics.iter().cloned());
                names.extend(self.passes.iter().map(|pass| self.pass_heading(pass)));
            }
        }
        Header::new(names)
    }

    fn pass_heading(&self, pass: &str) -> String {
        if self.is_taken(pass, FileKind::Results) { format!("{MOVED_ASIDE}{pass}") } else { pass.to_owned() }
    }

    fn is_taken(&self, name: &str, kind: FileKind) -> bool {
        self.axes.contains(name) || (kind == FileKind::Results && self.metrics.contains(name))
    }

    fn includes(&self, column: Column) -> bool {
        match column.definition().presence {
            Presence::EveryFile | Presence::Results | Presence::SamplesFile | Presence::LinesFile => true,
            Presence::IfRounds => self.rounds.is_some(),
            condition => self.conditions.contains(&condition),
        }
    }
}
