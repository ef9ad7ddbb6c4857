//! Finds the `point_id` that the points of earlier rows have now.

use super::device_lock;
use super::events::send;
use super::prepare::Preparer;
use crate::experiment::Locator;
use crate::protocol::{AxisCells, Event};
use crate::results::PointId;
use rayon::prelude::*;

pub fn identify(preparer: &Preparer, first: usize, points: &[AxisCells]) {
    let _turn = device_lock::take(&preparer.device, || send(&Event::Waiting));
    send(&Event::Preparing);
    let locator = Locator::new(&preparer.spaces[0]);
    let id_of = |cells: &AxisCells| Some(preparer.plan(locator.point(cells)?).id);
    // Entering rayon's pool gives even a lone point one of its large stacks.
    let ids: Vec<Option<PointId>> = rayon::scope(|_| points.par_iter().with_max_len(1).map(id_of).collect());
    preparer.report_reads();
    for (task, id) in (first..).zip(ids) {
        send(&Event::Identified { task, id });
    }
}
