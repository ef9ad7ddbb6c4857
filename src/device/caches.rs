//! Finds a device's caches in the latency of loads from working sets of growing size.

use crate::support::stats::median;

/// Within a level, latency stays below this many times that of its smallest working set.
const FLAT: f64 = 1.25;
/// Two stretches that differ by less are one level, whose addresses take longer to translate as they spread.
const DISTINCT: f64 = 1.5;
/// The largest working set that is measured. Until the caches are, only one of this size is taken to outgrow them.
const LARGEST_WORKING_SET: u64 = 512 << 20;
/// A cache is said to end where half the loads miss it. Up to this many times that size, it still serves a good part,
const PARTLY_HELD: u64 = 2;
/// and from this many times on, hardly any.
const HARDLY_HELD: u64 = 8;

/// The latency of one load from a working set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rung {
    pub kib: u64,
    pub ns: f64,
}

/// A stretch of sizes with one latency: a cache, or last of all the memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// Its largest rung.
    pub kib: u64,
    pub ns: f64,
}

/// The levels in rungs whose sizes double, the nearest first.
pub fn levels(rungs: &[Rung]) -> Vec<Level> {
    let rungs = without_outliers(rungs);
    let mut stretches: Vec<Vec<Rung>> = Vec::new();
    for &rung in &rungs {
        match stretches.last_mut() {
            Some(stretch) if rung.ns < FLAT * stretch[0].ns => stretch.push(rung),
            _ => stretches.push(vec![rung]),
        }
    }
    let mut levels: Vec<Level> = Vec::new();
    for (position, stretch) in stretches.iter().enumerate() {
        // A lone rung lies between two levels.
        if stretch.len() == 1 && position + 1 < stretches.len() {
            continue;
        }
        let latencies: Vec<f64> = stretch.iter().map(|rung| rung.ns).collect();
        let level = Level { kib: stretch[stretch.len() - 1].kib, ns: median(&latencies).unwrap_or_default() };
        match levels.last_mut() {
            Some(last) if level.ns < DISTINCT * last.ns => last.kib = level.kib,
            _ => levels.push(level),
        }
    }
    levels
}

/// Each latency becomes the middle one of itself and its neighbours, which leaves a rising curve as it is.
fn without_outliers(rungs: &[Rung]) -> Vec<Rung> {
    let mut smooth = rungs.to_vec();
    for (position, three) in rungs.windows(3).enumerate() {
        smooth[position + 1].ns = median(&[three[0].ns, three[1].ns, three[2].ns]).unwrap_or_default();
    }
    // The ends have one neighbour, and larger sets are never quicker.
    if let [first, second, ..] = &mut smooth[..] {
        first.ns = first.ns.min(second.ns);
    }
    if let [.., before, last] = &mut smooth[..] {
        last.ns = last.ns.max(before.ns);
    }
    smooth
}

/// The largest of `rungs`, which ascend, up to which most loads hit `cache` and not the level `behind` it.
pub fn capacity_kib(cache: Level, behind: Level, rungs: &[Rung]) -> u64 {
    let halfway_ns = (cache.ns + behind.ns) / 2.0;
    let beyond = rungs.iter().filter(|rung| rung.kib > cache.kib && rung.kib < behind.kib);
    beyond.take_while(|rung| rung.ns < halfway_ns).last().map_or(cache.kib, |rung| rung.kib)
}

/// How a working set compares with the last cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Within,
    /// The cache may hold a good part of it, or is not measured.
    Unsure,
    Beyond,
    /// No rate over it can owe much to a cache.
    FarBeyond,
}

impl Fit {
    pub fn of(bytes: u64, last_cache_bytes: Option<u64>) -> Self {
        match last_cache_bytes {
            Some(cache) if bytes <= cache => Self::Within,
            Some(cache) if bytes <= cache.saturating_mul(PARTLY_HELD) => Self::Unsure,
            Some(cache) if bytes < cache.saturating_mul(HARDLY_HELD) => Self::Beyond,
            Some(_) => Self::FarBeyond,
            None if bytes < LARGEST_WORKING_SET / PARTLY_HELD => Self::Unsure,
            None if bytes < LARGEST_WORKING_SET => Self::Beyond,
            None => Self::FarBeyond,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From 4 KiB on.
    fn doubling(latencies: &[f64]) -> Vec<Rung> {
        latencies.iter().enumerate().map(|(position, ns)| Rung { kib: 4 << position, ns: *ns }).collect()
    }

    fn found(latencies: &[f64]) -> Vec<(u64, f64)> {
        levels(&doubling(latencies)).iter().map(|level| (level.kib, level.ns)).collect()
    }

    #[test]
    fn an_h100_has_two_caches_which_end_where_half_the_loads_miss() {
        let mut latencies = vec![24.0; 6];
        latencies.extend([116.0, 145.0, 145.0, 145.0, 145.0, 145.0, 150.0, 273.0, 355.0, 355.0, 355.0, 355.0]);
        let [first, last, memory] = levels(&doubling(&latencies))[..] else { panic!("{:?}", found(&latencies)) };
        assert_eq!([first.ns, last.ns, memory.ns], [24.0, 145.0, 355.0]);
        let finer = [(160, 25.0), (192, 46.0), (224, 101.0), (20480, 151.0), (28672, 234.0), (32768, 273.0)];
        let finer = finer.map(|(kib, ns)| Rung { kib, ns });
        assert_eq!([capacity_kib(first, last, &finer), capacity_kib(last, memory, &finer)], [192, 28672]);
    }

    #[test]
    fn four_caches_are_told_apart_up_to_128_mib() {
        let stretches = [(3, 25.0), (3, 45.0), (5, 90.0), (5, 150.0), (2, 260.0)];
        let latencies: Vec<f64> = stretches.iter().flat_map(|(count, ns)| vec![*ns; *count]).collect();
        assert_eq!(found(&latencies), [(16, 25.0), (128, 45.0), (4096, 90.0), (131072, 150.0), (524288, 260.0)]);
    }

    #[test]
    fn neither_an_outlier_nor_a_small_step_is_a_level() {
        assert_eq!(found(&[30.0, 10.0, 10.0, 50.0, 10.0, 10.0, 100.0, 100.0, 5.0]), [(128, 10.0), (1024, 100.0)]);
        assert_eq!(found(&[10.0, 10.0, 100.0, 100.0, 100.0, 140.0, 140.0]), [(8, 10.0), (256, 100.0)]);
        assert_eq!(found(&[10.0; 5]), [(64, 10.0)]);
        assert_eq!(found(&[]), []);
    }

    #[test]
    fn a_fit_follows_the_measured_size() {
        let fits =
            |cache_mib: Option<u64>| [2, 4, 16, 128, 512].map(|mib| Fit::of(mib << 20, cache_mib.map(|mib| mib << 20)));
        assert_eq!(fits(Some(2)), [Fit::Within, Fit::Unsure, Fit::FarBeyond, Fit::FarBeyond, Fit::FarBeyond]);
        assert_eq!(fits(Some(128)), [Fit::Within, Fit::Within, Fit::Within, Fit::Within, Fit::Beyond]);
        assert_eq!(fits(None), [Fit::Unsure, Fit::Unsure, Fit::Unsure, Fit::Unsure, Fit::FarBeyond]);
    }
}
