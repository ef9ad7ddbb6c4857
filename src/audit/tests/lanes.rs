//! Lane use, and the branches and loops that idle the lanes.

use super::{WIDTH, at, block, branch, entered};
use crate::audit::Profile;
use crate::audit::divergence::{ControlFlow, narrowed_width};
use crate::audit::profile::{Construct, Fork};
use crate::shader::instrument::{Block, Visits};

fn profile_of(blocks: &[Block], visits: &[Visits]) -> Profile {
    let mut profile = Profile::default();
    profile.add(blocks, visits, WIDTH);
    profile
}

/// For each block, the header that is blamed when one subgroup enters each with so many lanes.
fn blamed(blocks: &[Block], lanes: &[f64]) -> Vec<Option<usize>> {
    let visits: Vec<Visits> = lanes.iter().map(|lanes| entered(1.0, *lanes)).collect();
    let flow = ControlFlow::new(blocks, &visits);
    (0..blocks.len()).map(|position| flow.divergent_header(position)).collect()
}

/// The start, then a loop's header, test, body and increment, then the end.
fn for_loop() -> Vec<Block> {
    vec![
        block(1, 0.0, &[1]),
        Block { merge: Some(5), is_loop: true, ..block(2, 0.0, &[2]) },
        block(2, 0.0, &[3, 5]),
        block(3, 10.0, &[4]),
        block(2, 0.0, &[1]),
        block(4, 0.0, &[]),
    ]
}

#[test]
fn a_branch_that_splits_subgroups_is_blamed_for_the_idle_lanes_of_its_body() {
    let profile = profile_of(&branch(), &[entered(4.0, 32.0), entered(4.0, 8.0), entered(4.0, 32.0)]);
    let body = profile.lines[&at(2)];
    assert_eq!((profile.mix.flops(), body.executions, body.lane_use), (3200.0, 32.0, 0.25));
    let fork = Fork { location: Some(at(1)), construct: Construct::Branch };
    assert_eq!(profile.diverged_time, [(fork, 0.75 * body.time)].into());
    assert_eq!((profile.unfilled_time, profile.lines[&at(3)].lane_use), (0.0, 1.0));
}

#[test]
fn a_branch_that_whole_subgroups_take_or_skip_idles_nothing() {
    let profile = profile_of(&branch(), &[entered(4.0, 32.0), entered(1.0, 32.0), entered(4.0, 32.0)]);
    assert!(profile.diverged_time.is_empty() && profile.lane_use() == Some(1.0), "{profile:?}");
    let never = profile_of(&branch(), &[entered(4.0, 32.0), Visits::default(), entered(4.0, 32.0)]);
    assert!(!never.lines.contains_key(&at(2)));
}

#[test]
fn lanes_that_are_missing_from_the_start_are_no_divergence() {
    let profile = profile_of(&branch(), &[entered(4.0, 8.0); 3]);
    assert!(profile.diverged_time.is_empty());
    assert!((profile.unfilled_time / profile.time - 0.75).abs() < 1e-12, "{profile:?}");
}

#[test]
fn subgroups_may_be_wider_than_reported() {
    let profile = profile_of(&branch(), &[entered(1.0, 48.0); 3]);
    assert_eq!(profile.lines[&at(2)].lane_use, 0.75);
}

#[test]
fn a_loop_that_lanes_leave_at_different_times_is_blamed_and_not_its_test() {
    let header = Some(1);
    assert_eq!(
        blamed(&for_loop(), &[32.0, 18.0, 18.0, 16.0, 16.0, 32.0]),
        [None, header, header, header, header, None]
    );
    let profile = profile_of(&for_loop(), &[32.0, 18.0, 18.0, 16.0, 16.0, 32.0].map(|lanes| entered(1.0, lanes)));
    let forks: Vec<&Fork> = profile.diverged_time.keys().collect();
    assert_eq!(forks, [&Fork { location: Some(at(2)), construct: Construct::Loop }]);
}

#[test]
fn a_branch_inside_an_even_loop_is_blamed_itself() {
    let blocks = [
        block(1, 0.0, &[1]),
        Block { merge: Some(5), is_loop: true, ..block(2, 0.0, &[2]) },
        Block { merge: Some(4), ..block(3, 0.0, &[3, 4]) },
        block(4, 10.0, &[4]),
        block(5, 0.0, &[1, 5]),
        block(6, 0.0, &[]),
    ];
    assert_eq!(blamed(&blocks, &[32.0, 32.0, 32.0, 4.0, 32.0, 32.0]), [None, None, None, Some(2), None, None]);
}

#[test]
fn of_nested_branches_each_is_blamed_for_the_lanes_that_it_lost() {
    let blocks = [
        Block { merge: Some(4), ..block(1, 0.0, &[1, 4]) },
        Block { merge: Some(3), ..block(2, 0.0, &[2, 3]) },
        block(3, 1.0, &[3]),
        block(4, 1.0, &[4]),
        block(5, 1.0, &[]),
    ];
    assert_eq!(blamed(&blocks, &[32.0, 16.0, 4.0, 16.0, 32.0]), [None, Some(0), Some(1), Some(0), None]);
}

#[test]
fn an_early_return_is_blamed_for_the_rest_of_the_shader() {
    let blocks = [Block { merge: Some(2), ..block(1, 0.0, &[1, 2]) }, block(1, 0.0, &[]), block(2, 9.0, &[])];
    assert_eq!(blamed(&blocks, &[32.0, 8.0, 24.0]), [None, Some(0), Some(0)]);
}

#[test]
fn a_function_inherits_the_blame_of_its_caller() {
    let mut blocks = branch();
    blocks[1].callees.push(3);
    blocks.push(block(9, 1.0, &[]));
    assert_eq!(blamed(&blocks, &[32.0, 8.0, 32.0, 8.0]), [None, Some(0), None, Some(0)]);
}

#[test]
fn a_line_shows_its_most_wasteful_block_and_the_time_of_all() {
    let blocks = [Block { merge: Some(2), ..block(1, 0.95, &[1, 2]) }, block(1, 0.95, &[2]), block(1, 0.95, &[])];
    let line = profile_of(&blocks, &[entered(1.0, 32.0), entered(1.0, 2.0), entered(1.0, 32.0)]).lines[&at(1)];
    assert_eq!((line.executions, line.lane_use, line.time), (2.0, 2.0 / WIDTH, 3.0 * WIDTH));
}

#[test]
fn a_line_that_two_shaders_share_shows_the_sum_of_both() {
    let mut profile = profile_of(&[block(1, 1.0, &[])], &[entered(1.0, 32.0)]);
    profile.add(&[block(1, 1.0, &[])], &[entered(3.0, 16.0)], WIDTH);
    let line = profile.lines[&at(1)];
    assert_eq!((line.executions, line.lane_use), (80.0, 0.625));
}

#[test]
fn the_helpers_of_a_draw_are_not_laid_to_the_size_of_a_workgroup() {
    let mut profile = profile_of(&branch(), &[entered(4.0, 24.0); 3]);
    let unfilled_time = profile.unfilled_time;
    profile.add_drawn(&branch(), &[entered(4.0, 16.0); 3], WIDTH);
    assert_eq!((profile.unfilled_time, profile.helper_time), (unfilled_time, 2.0 * unfilled_time));
}

#[test]
fn no_blocks_and_blocks_in_a_circle_do_no_harm() {
    assert_eq!(profile_of(&[], &[]).lane_use(), None);
    assert_eq!(blamed(&[Block { callees: vec![0], ..block(1, 1.0, &[]) }], &[32.0]), [None]);
}

#[test]
fn subgroups_that_are_narrower_than_reported_have_no_idle_lanes() {
    // Intel, RADV, Turnip; a last subgroup that is partly filled; and lavapipe, which gives each row of 4 a subgroup.
    for (reported, least, invocations, subgroups, width) in [
        (32, 8, 256.0, 32.0, 8),
        (32, 8, 256.0, 16.0, 16),
        (64, 32, 64.0, 2.0, 32),
        (128, 64, 256.0, 4.0, 64),
        (32, 0, 40.0, 3.0, 16),
        (32, 8, 8.0, 1.0, 32),
        (8, 8, 32.0, 8.0, 8),
    ] {
        let entry = Visits { lanes: 10.0 * invocations, subgroups: 10.0 * subgroups, busiest: 10.0 };
        assert_eq!(narrowed_width(&entry, reported, least), width, "{entry:?}");
    }
    let mut profile = Profile::default();
    profile.add(&branch(), &[entered(4.0, 8.0); 3], 8.0);
    assert_eq!(profile.lane_use(), Some(1.0));
}
