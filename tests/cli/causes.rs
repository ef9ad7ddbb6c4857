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
