//! Resets and removals, in runs that each fail without one of the rules.

use crate::scenarios::{assert_safe, patient};
use crate::world::{Link, World};

#[test]
fn two_clusters_that_meet_keep_nothing() {
    let mut world = World::formed(&[0]);
    world.isolate(1, Link::Lossy, Link::Lossy);
    world.start(1);
    world.found(1);
    world.run(1);
    world.isolate(1, Link::Up, Link::Up);
    world.run(5);
    assert!(world.is_whole() && !world.was_stale);
}

#[test]
fn what_a_survivor_has_taken_since_its_reset_outlasts_the_others_return() {
    let mut world = patient(&[0, 1, 2]);
    world.isolate(0, Link::Lossy, Link::Lossy);
    world.run(4);
    world.accuse(1, 0);
    world.run(5);
    (1..3).for_each(|node| world.kill(node));
    world.isolate(0, Link::Up, Link::Up);
    world.run(10);
    let holdings = world.nodes[0].disk.holdings.clone();
    (1..3).for_each(|node| world.start(node));
    world.run(5);
    assert!(world.is_whole() && world.nodes[0].disk.holdings == holdings);
    assert_safe(&world);
}

#[test]
fn a_node_with_no_lease_that_removes_another_keeps_nothing() {
    let mut world = World::formed(&[0, 1]);
    world.isolate(1, Link::Lossy, Link::Lossy);
    world.run(15);
    world.kill(0);
    world.remove(1, 0);
    world.run(5);
    assert!(world.is_whole());
    assert_safe(&world);
}

#[test]
fn only_a_silent_node_is_removed_and_it_lets_go_once_it_hears() {
    let mut world = patient(&[0, 1, 2]);
    world.remove(0, 2);
    assert!(!world.nodes[2].is_gone);
    world.isolate(2, Link::Lossy, Link::Lossy);
    world.run(4);
    world.remove(0, 2);
    world.isolate(2, Link::Up, Link::Up);
    world.run(2);
    let holdings = &world.nodes[2].disk.holdings;
    assert!((0..=u32::MAX).step_by(1 << 20).all(|at| holdings.space(at).is_none()));
    assert_safe(&world);
}
