//! The few lines with which `runner peak` sums a device up.

use crate::device::Device;
use crate::device::ceilings::{Ceiling, Unit};
use crate::results::{Column, Row};
use crate::support::text::{counted, readable, size};

/// `rows` are all the device's.
pub fn portrait(device: &Device, rows: &[Row]) -> String {
    let value = |test: &str| rows.iter().find(|row| row.text(Column::Test) == test)?.number(Column::Value);
    let mut lines = vec![("cores", cores(device))];
    if let Some(width) = value(Ceiling::SubgroupWidth.name()) {
        let reported = device.subgroup_size;
        let aside = if width == f64::from(reported) {
            String::new()
        } else {
            format!(", though the device reports {reported}")
        };
        lines.push(("subgroups", format!("{width} lanes as run{aside}")));
    }
    let mut caches = Vec::new();
    for row in rows.iter().filter(|row| row.text(Column::Unit).parse() == Ok(Unit::Kibibytes)) {
        let name = row.text(Column::Test).trim_end_matches("_size");
        if let Some(kib) = row.number(Column::Value)
            && caches.last().is_none_or(|(last_kib, _)| *last_kib != kib)
        {
            let rates = timings(value(&format!("{name}_latency")), value(&format!("{name}_read")));
            caches.push((kib, format!("{}, {rates}", size((kib as u64) << 10))));
        }
    }
    lines.extend(caches.into_iter().map(|(_, cache)| ("cache", cache)));
    let reading = value(Ceiling::MemoryRead.name());
    lines.push((
        "memory",
        format!("{}, {}", size(device.memory_bytes), timings(value(Ceiling::MemoryLatency.name()), reading)),
    ));
    if let (Some(gflops), Some(gb_per_s)) = (value(Ceiling::Fp32.name()), reading) {
        lines.push(("ridge point", format!("{} fp32 FLOP for each byte from memory", readable(gflops / gb_per_s))));
    }
    lines.iter().map(|(label, text)| format!("\n {label:12} {text}")).collect()
}

fn cores(device: &Device) -> String {
    if let (Some(cores), Some(count)) = (device.cores, device.core_count()) {
        return format!("{count}, each for {} invocations", readable(cores.resident_invocations.into()));
    }
    match device.host_threads() {
        Some(threads) => format!("{} of the host", counted(threads.into(), "thread")),
        None => "the driver does not tell; the steps in experiments/workgroup_mapping.toml show them".into(),
    }
}

fn timings(ns: Option<f64>, gb_per_s: Option<f64>) -> String {
    let shown = |figure: Option<f64>| figure.map_or("?".into(), readable);
    format!("{} ns, {} GB/s", shown(ns), shown(gb_per_s))
}
