//! The tour of the audit's causes, and the unit costs that they are weighed with.

use crate::sandbox::*;

fn saved_costs(sandbox: &Sandbox) -> Vec<f64> {
    let file = std::fs::read_to_string(&sandbox.list("cache/peaks", ".json")[0]).unwrap();
    let saved: serde_json::Value = serde_json::from_str(&file).unwrap();
    let tests = saved["tests"].as_object().unwrap();
    tests.iter().filter(|(name, _)| name.ends_with("_ns")).map(|(_, value)| value.as_f64().unwrap()).collect()
}

#[test]
fn unit_costs_are_measured_once_and_stay_within_their_buffers() {
    let sandbox = Sandbox::new();
    sandbox.run("examples .").expect(0);
    let audit = "audit experiments/dispatch_overhead.toml --set groups=1 --set dispatches=1";
    sandbox.run(audit).expect(0).says("measuring the unit costs");
    let costs = saved_costs(&sandbox);
    assert!(costs.len() == 22 && costs.iter().all(|cost| *cost > 0.0), "{costs:?}");
    assert!(!sandbox.run(audit).expect(0).stderr.contains("measuring the unit costs"));
}

/// Which cause wins depends on the device. What it is decided from does not, and a twin must have nothing to show.
#[test]
fn each_planted_fault_shows_in_the_evidence_and_its_twin_computes_the_same_without_it() {
    let sandbox = Sandbox::new();
    sandbox.run("examples .").expect(0);
    sandbox.run("audit experiments/bottlenecks.toml --strict").expect(0);
    let rows = sandbox.rows("results/bottlenecks.audit.csv");
    assert_eq!(rows.len(), 22);
    for row in &rows {
        assert!(row["verdict"].starts_with(&format!("{}: ", row["cause"])), "{row:?}");
        assert!(!row["notes"].contains("not traced") && !row["notes"].contains("not counted"), "{row:?}");
    }
    let pair = |fault: &str| -> Vec<&Row> { rows.iter().filter(|row| row["fault"] == fault).collect() };
    for (fault, column, least_ratio) in [
        ("arithmetic", "counted_integer", 5.0),
        ("bandwidth", "counted_bytes", 16.0),
        ("uncoalesced", "sectors_stored", 7.9),
        ("bank_conflicts", "shared_store_passes", 7.9),
        ("dependency", "buffer_bytes_loaded", 1.9),
        ("barriers", "counted_barriers", 50.0),
    ] {
        let [planted, fixed] = pair(fault)[..] else { panic!("{fault}") };
        assert!(
            number(planted, column) >= least_ratio * number(fixed, column),
            "{fault}: {} {}",
            planted[column],
            fixed[column]
        );
    }
    assert!(pair("divergence")[0]["verdict"].contains("the branch at divergence.comp:14 diverges"));
    for fault in ["uncoalesced", "bank_conflicts", "divergence", "spills"] {
        assert_ne!(pair(fault)[1]["cause"], fault);
    }
}
