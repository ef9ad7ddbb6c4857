//! Every column that the runner writes, once. Headers, the reader, ranking and `docs/columns.md` all follow this table.

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

/// What a column's cells hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// Never a number, whatever it looks like.
    Text,
    /// A count or a declared amount, written in full.
    Exact,
    /// A measured number, written to so many significant digits.
    Number(i32),
    /// The device's time for one run, which `groups = "auto"` makes comparable only per invocation.
    DeviceTime,
    /// An amount over `time_ms`, so it has that time's interval.
    Rate,
}

/// Which way a column is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    Lower,
    Higher,
    Neither,
}

/// When a file has a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Presence {
    /// In results, and in the files of `--samples` and `--lines`.
    EveryFile,
    Results,
    IfFlops,
    IfOps,
    IfBytes,
    /// In an audit, or where work is declared and the device's peaks are saved.
    IfRoof,
    IfAudit,
    IfPlot,
    IfVerify,
    IfAuto,
    IfParams,
    IfPasses,
    IfProblem,
    IfDescription,
    IfRounds,
    SamplesFile,
    LinesFile,
    PeakFile,
    /// In what `ab` and `compare` write.
    RatiosFile,
    WinnersFile,
    CompileFile,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub name: &'static str,
    pub kind: ColumnKind,
    pub unit: &'static str,
    pub better: Better,
    pub presence: Presence,
    pub doc: &'static str,
}

macro_rules! columns {
    ($($variant:ident $name:literal $kind:expr, $unit:literal $better:ident $presence:ident $doc:literal;)*) => {
        /// One of the runner's own columns, in the order in which files have them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(enum_map::Enum, strum::EnumIter)]
        pub enum Column {
            $(#[doc = $doc] $variant,)*
        }

        impl Column {
            pub const fn definition(self) -> Definition {
                use ColumnKind::*;
                match self {
                    $(Self::$variant => Definition {
                        name: $name,
                        kind: $kind,
                        unit: $unit,
                        better: Better::$better,
                        presence: Presence::$presence,
                        doc: $doc,
                    },)*
                }
            }
        }
    };
}

// Users' scripts count on this order, so a new column goes at the end.
// Variant, heading, kind, unit, which way is better, when a file has it, and what it means.
columns! {
    Experiment "experiment" Text, "" Neither EveryFile "The experiment's name";
    Device "device" Text, "" Neither EveryFile "The device's name; a repeated name gets ` #2`. The axes follow";
    Status "status" Text, "" Neither Results "How the point ended";
    Reason "reason" Text, "" Neither Results "Why it is not `ok`, with the remedy";
    Notes "notes" Text, "" Neither Results "Softer cautions";
    TimeMs "time_ms" DeviceTime, "ms" Lower Results "The median device time of one run";
    Gflops "gflops" Rate, "GFLOPS" Higher IfFlops "`flops` over the time";
    Gops "gops" Rate, "GOPS" Higher IfOps "`ops` over the time";
    GbPerS "gb_per_s" Rate, "GB/s" Higher IfBytes "`bytes` over the time";
    Flops "flops" Exact, "" Neither IfFlops "The declared floating-point operations of one run";
    Ops "ops" Exact, "" Neither IfOps "The declared other operations of one run";
    Bytes "bytes" Exact, "B" Neither IfBytes "The declared bytes of one run. The metrics and each `NAME_ms` follow";

    Intensity "intensity" Number(6), "FLOP/B" Neither IfRoof "Floating-point operations for each byte";
    Bound "bound" Text, "" Neither IfRoof "What limits the point: `compute`, `memory`, `latency` or `overhead`";
    RoofPct "roof_pct" Rate, "%" Higher IfRoof "The share reached of the nearest roof";
    RoofGflops "roof_gflops" Number(6), "GFLOPS" Neither IfRoof "The roofline's flat line";
    RoofGbPerS "roof_gb_per_s" Number(6), "GB/s" Neither IfRoof "The roofline's sloping line";
    CountedFlops "counted_flops" Number(6), "" Neither IfAudit "All floating-point operations";
    CountedBytes "counted_bytes" Number(6), "B" Neither IfAudit "All that buffers and images were asked to load and store";
    LaneUsePct "lane_use_pct" Number(6), "%" Higher IfAudit "The share of active lanes, weighted by work";
    OccupancyPct "occupancy_pct" Number(6), "%" Higher IfAudit "The share of a core's places for subgroups that whole workgroups can fill";
    ResidentGroups "resident_groups" Exact, "" Higher IfAudit "How many workgroups a core can hold; on RDNA, half of what a pair can";
    CountedFp16 "counted_fp16" Number(6), "" Neither IfAudit "16-bit float operations, by component; an FMA is two";
    CountedFp32 "counted_fp32" Number(6), "" Neither IfAudit "The same for 32-bit floats";
    CountedFp64 "counted_fp64" Number(6), "" Neither IfAudit "The same for 64-bit floats";
    CountedTranscendentals "counted_transcendentals" Number(6), "" Neither IfAudit "`sin`, `sqrt` and their like; `pow` is two";
    CountedDivisions "counted_divisions" Number(6), "" Neither IfAudit "Divisions, which also count once under their type";
    CountedInteger "counted_integer" Number(6), "" Neither IfAudit "Integer operations";
    CountedIntegerDot "counted_integer_dot" Number(6), "" Neither IfAudit "Operations in integer dot products";
    CountedMatrixFloat "counted_matrix_float" Number(6), "" Neither IfAudit "Operations in cooperative matrices of floats";
    CountedMatrixInteger "counted_matrix_integer" Number(6), "" Neither IfAudit "The same for integers";
    CountedAtomics "counted_atomics" Number(6), "" Neither IfAudit "Atomic operations, by lane";
    CountedBarriers "counted_barriers" Number(6), "" Neither IfAudit "Barriers of the workgroup, by lane";
    BufferBytesLoaded "buffer_bytes_loaded" Number(6), "B" Neither IfAudit "Loaded from storage buffers";
    BufferBytesStored "buffer_bytes_stored" Number(6), "B" Neither IfAudit "Stored to them";
    ImageBytesLoaded "image_bytes_loaded" Number(6), "B" Neither IfAudit "Loaded or sampled from images";
    ImageBytesStored "image_bytes_stored" Number(6), "B" Neither IfAudit "Stored to them";
    SharedBytesLoaded "shared_bytes_loaded" Number(6), "B" Lower IfAudit "Loaded from shared memory";
    SharedBytesStored "shared_bytes_stored" Number(6), "B" Lower IfAudit "Stored to it";

    TimeLowMs "time_low_ms" DeviceTime, "ms" Lower Results "The low end of the median's 95% interval";
    TimeHighMs "time_high_ms" DeviceTime, "ms" Lower Results "Its high end";
    TimeMinMs "time_min_ms" DeviceTime, "ms" Lower Results "The fastest run";
    NoisePct "noise_pct" Number(3), "%" Lower Results "The interquartile range, over the median";
    Samples "samples" Exact, "" Neither Results "How many runs were timed";
    HostMs "host_ms" Number(6), "ms" Lower Results "From submission to the fence, on the host's clock";
    OverheadMs "overhead_ms" Number(6), "ms" Lower Results "`host_ms` less the device time";
    UploadMs "upload_ms" Number(6), "ms" Lower Results "The transfers that `upload` asks for, on the host's clock";
    DownloadMs "download_ms" Number(6), "ms" Lower Results "The same for `download`";
    CompileMs "compile_ms" Number(6), "ms" Lower Results "Compiling to SPIR-V; empty for a cache hit, or if an earlier point built it";
    PipelineMs "pipeline_ms" Number(6), "ms" Lower Results "Creating the pipelines; empty likewise";
    FirstRunMs "first_run_ms" Number(6), "ms" Lower Results "The untimed first run, on the host's clock";
    WorkgroupX "workgroup_x" Exact, "" Neither Results "The workgroup size, in x, of the first timed pass; or of the first with `groups = \"auto\"`, if there is one";
    WorkgroupY "workgroup_y" Exact, "" Neither Results "In y";
    WorkgroupZ "workgroup_z" Exact, "" Neither Results "In z";
    GroupsX "groups_x" Exact, "" Neither Results "That pass's group count, in x";
    GroupsY "groups_y" Exact, "" Neither Results "In y";
    GroupsZ "groups_z" Exact, "" Neither Results "In z";
    Invocations "invocations" Exact, "" Neither Results "That pass's invocations, or its pixels";
    Sizing "sizing" Text, "" Neither Results "`auto` or `fixed`. Under `auto`, times are compared per invocation";
    SubgroupSize "subgroup_size" Exact, "" Neither Results "That pass's subgroup size: the one that the driver chose, where it tells";
    Registers "registers" Exact, "" Lower Results "Its registers for each invocation, where the driver tells; Intel counts them for a subgroup, and Turnip in fours";
    SharedBytes "shared_bytes" Exact, "B" Lower Results "Its shared memory";
    BinaryBytes "binary_bytes" Exact, "B" Lower Results "Its machine code, where the driver tells";
    ClockMhz "clock_mhz" Number(6), "MHz" Neither Results "The cores' clock after the timing, where NVML loads";
    PowerW "power_w" Number(6), "W" Lower Results "The power drawn, likewise";
    TemperatureC "temperature_c" Number(6), "°C" Lower Results "The temperature, likewise";
    DeviceType "device_type" Text, "" Neither Results "`discrete`, `integrated`, `virtual`, `cpu` or `other`";
    DeviceUuid "device_uuid" Text, "" Neither Results "The device's UUID";
    Driver "driver" Text, "" Neither Results "The driver's name and version";
    Host "host" Text, "" Neither Results "The machine's name";
    RunnerVersion "runner_version" Text, "" Neither Results "The version that measured the row";
    StartedAt "started_at" Text, "" Neither Results "When that run began, in UTC";
    PointNumber "point_number" Exact, "" Neither Results "The point's place in the sweep, from 1; for `tune`, in the whole space";
    PointCount "point_count" Exact, "" Neither Results "The points in the sweep, over all shards";
    Plot "plot" Text, "" Neither IfPlot "The choices of `[plot]`";

    Sample "sample" Exact, "" Neither SamplesFile "The sample's number, from 1";
    SampleTimeMs "time_ms" Number(9), "ms" Lower SamplesFile "Its time";
    File "file" Text, "" Neither LinesFile "The source file";
    Line "line" Exact, "" Neither LinesFile "The line in it";
    Executions "executions" Number(4), "" Neither LinesFile "How many lanes ran the line's most wasteful block";
    LineLaneUsePct "lane_use_pct" Number(4), "%" Higher LinesFile "The share of active lanes in that block";
    WorkPct "work_pct" Number(4), "%" Neither LinesFile "The line's share of all work, idle lanes included";
    Source "source" Text, "" Neither LinesFile "The line's text";
    Test "test" Text, "" Neither PeakFile "Which ceiling the row is";
    Value "value" Number(6), "" Higher PeakFile "The ceiling";
    Unit "unit" Text, "" Neither PeakFile "The unit of `value`";
    Point "point" Text, "" Neither PeakFile "The candidate that won";

    Axes "axes" Text, "" Neither EveryFile "The names of the row's axis columns";
    PointId "point_id" Text, "" Neither EveryFile "A hash of all that defines the point, sources, includes and data files too";
    MaxError "max_error" Number(6), "" Lower IfVerify "The largest absolute difference that a check met; empty if that was a NaN or an infinity";
    CoalescingPct "coalescing_pct" Number(4), "%" Higher IfAudit "The distinct bytes that a subgroup asks buffers for, over the bytes of the 32-byte sectors that it touches";
    BankWays "bank_ways" Number(4), "" Lower IfAudit "The passes that shared memory needs, over the fewest possible; 1 is free of conflicts";
    SectorsLoaded "sectors_loaded" Number(9), "" Lower IfAudit "The sectors of buffers that each subgroup's loads touch, summed over one run";
    SectorsStored "sectors_stored" Number(9), "" Lower IfAudit "The same for stores";
    SharedLoadPasses "shared_load_passes" Number(9), "" Lower IfAudit "The passes through the 32 banks that loads from shared memory need, in one run";
    SharedStorePasses "shared_store_passes" Number(9), "" Lower IfAudit "The same for stores";
    AtomicWays "atomic_ways" Number(4), "" Lower IfAudit "How many lanes of a subgroup's atomic queue on its most wanted address, on average";
    SpillBytes "spill_bytes" Exact, "B" Lower IfAudit "The memory that the driver gives each invocation for arrays and for values that its registers do not hold, where it tells";
    Cause "cause" Text, "" Neither IfAudit "The largest loss: see [the causes](audit.md#causes)";
    Verdict "verdict" Text, "" Neither IfAudit "The lines that are printed for the point, with a bar between them";
    LineCoalescingPct "coalescing_pct" Number(4), "%" Higher LinesFile "As in results; empty on a line that touches no buffer";
    LineBankWays "bank_ways" Number(4), "" Lower LinesFile "As in results; empty on a line that touches no shared memory";
    LineAtomicWays "atomic_ways" Number(4), "" Lower LinesFile "As in results; empty on a line without atomics";
    InvocationNs "invocation_ns" Number(6), "ns" Lower IfAuto "`time_ms` over `invocations`, which is what can be compared under `groups = \"auto\"`";
    PaceMs "pace_ms" Number(4), "ms" Lower Results "The time of a fixed kernel of the runner's, right after this timing";
    UnsteadyPct "unsteady_pct" Number(3), "%" Lower Results "How much slower the device was than at its best so far: see [steadiness](method.md#steadiness)";
    Rounds "rounds" Exact, "" Neither IfRounds "The visits that the interval covers";
    Compiler "compiler" Text, "" Neither Results "The name and version of the compiler, or for ready SPIR-V those that it holds";
    Params "params" Text, "" Neither IfParams "The parameters' values; a long one is cut short, with a hash";
    Passes "passes" Text, "" Neither IfPasses "The names of the passes that have a `NAME_ms` in this row";
    Problem "problem" Text, "" Neither IfProblem "The axes that choose the problem";
    Description "description" Text, "" Neither IfDescription "The experiment's `description`";

    Ratio "ratio" Number(6), "" Lower RatiosFile "B's time over A's, or the new over the old";
    RatioLow "ratio_low" Number(6), "" Lower RatiosFile "The low end of its interval";
    RatioHigh "ratio_high" Number(6), "" Lower RatiosFile "Its high end";
    RatioVerdict "verdict" Text, "" Neither RatiosFile "`faster`, `slower`, `same` or `unclear`; empty if a side was not timed";
    Outputs "outputs" Text, "" Neither RatiosFile "`same` or `differ`; empty if they were not compared";
    Baseline "baseline" Text, "" Neither RatiosFile "What A is: a file, a revision, or a value of the axis";
    BaselineMs "baseline_ms" Number(6), "ms" Lower RatiosFile "A's median time; `time_ms` is B's";
    Pairs "pairs" Exact, "" Neither RatiosFile "How often `ab` timed both";

    MarginPct "margin_pct" Number(4), "%" Higher WinnersFile "How much worse the next best point of its problem is";
    Ties "ties" Exact, "" Neither WinnersFile "How many other points tie with it";
    Overall "overall" Text, "" Neither WinnersFile "The one configuration that loses least over all problems";
    OverallLossPct "overall_loss_pct" Number(4), "%" Lower WinnersFile "How much worse than this winner that one is";

    OccupancyLimit "occupancy_limit" Text, "" Neither CompileFile "What keeps a core from holding more: `invocations`, `workgroups`, `registers`, `scalar_registers` or `shared_memory`";
}

/// The file of `runner peak` has an order of its own.
#[rustfmt::skip]
pub const PEAK_COLUMNS: &[Column] = {
    use Column::*;
    &[
        Device, Test, Value, Unit, Status, Reason, Notes, Point, TimeMs, TimeLowMs, TimeHighMs, Samples, Flops, Ops, Bytes,
        Invocations, Sizing, ClockMhz, Experiment, DeviceType, DeviceUuid, Driver, Host, RunnerVersion, StartedAt, Plot, Axes,
        PointId,
    ]
};

/// What follows the axes in the files of `ab` and `compare`.
#[rustfmt::skip]
pub const RATIO_COLUMNS: &[Column] = {
    use Column::*;
    &[
        Ratio, RatioLow, RatioHigh, RatioVerdict, Outputs, Status, Reason, Notes, Baseline, BaselineMs, TimeMs, Pairs,
        DeviceType, Driver, Host, RunnerVersion, StartedAt, Description, Axes,
    ]
};

/// What follows the axes in the file of `compile`. The driver's own figures come after these.
#[rustfmt::skip]
pub const COMPILE_COLUMNS: &[Column] = {
    use Column::*;
    &[
        Status, Reason, Notes, Registers, SpillBytes, BinaryBytes, OccupancyPct, OccupancyLimit, ResidentGroups,
        SubgroupSize, SharedBytes, WorkgroupX, WorkgroupY, WorkgroupZ, CompileMs, PipelineMs, Compiler, Params,
        DeviceType, Driver, Host, RunnerVersion, StartedAt, Axes, PointId,
    ]
};

/// Leads the heading of each figure that a driver gives under a name of its own.
pub const DRIVER_PREFIX: &str = "driver.";

/// The kinds of file that the runner writes. Peaks are results too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Results,
    Samples,
    Lines,
}

impl FileKind {
    /// The columns that a file of this kind may have, in their order.
    pub fn columns(self) -> impl Iterator<Item = Column> {
        Column::iter().filter(move |column| match column.definition().presence {
            Presence::EveryFile => true,
            Presence::SamplesFile => self == Self::Samples,
            Presence::LinesFile => self == Self::Lines,
            // Anywhere but in their own files these names are the user's, and a file does not say which it is.
            Presence::PeakFile | Presence::RatiosFile | Presence::WinnersFile | Presence::CompileFile => false,
            _ => self == Self::Results,
        })
    }

    pub fn column_named(self, name: &str) -> Option<Column> {
        self.columns().find(|column| column.name() == name)
    }
}

impl Column {
    pub const fn name(self) -> &'static str {
        self.definition().name
    }

    pub const fn kind(self) -> ColumnKind {
        self.definition().kind
    }

    pub const fn unit(self) -> &'static str {
        self.definition().unit
    }

    /// Whether it was added after format 1, whose last column is `point_id`.
    pub fn follows_point_id(self) -> bool {
        self > Self::PointId
    }

    /// Whether no axis or metric may take its name. For any other name the runner's column steps aside.
    pub fn is_reserved(self) -> bool {
        use Column::*;
        matches!(self, Experiment | Device | Status | Reason | Notes | TimeMs | Axes | PointId)
    }
}
