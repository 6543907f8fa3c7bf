//! Runs that each fail without one of the rules. Most are too intricate for the search to come upon.

use crate::world::{Link, World};

/// A formed cluster in which nobody is taken for dead unless the test says so.
pub fn patient(members: &[usize]) -> World {
    let mut world = World::formed(members);
    world.is_patient = true;
    world
}

pub fn assert_safe(world: &World) {
    assert_eq!((world.had_two_owners, world.was_stale), (false, false));
    assert!(world.has_lost_values(), "no key changed hands");
}

#[test]
fn a_node_that_has_just_started_borrows_no_lease() {
    let mut world = patient(&[0, 1, 2]);
    world.kill(2);
    world.run(4);
    world.links[0][1] = Link::Late;
    world.accuse(0, 2);
    world.settle();
    // Node 0 has seen it refuse, and node 1 has yet to hear that it is out.
    (world.links[0][2], world.links[2][0]) = (Link::Lossy, Link::Lossy);
    world.start(2);
    world.settle();
    (world.links[1][2], world.links[0][1]) = (Link::Lossy, Link::Up);
    world.settle();
    assert_safe(&world);
}

#[test]
fn a_member_that_came_and_went_unseen_still_takes_its_arcs() {
    let mut world = patient(&[0, 1, 2]);
    world.isolate(2, Link::Lossy, Link::Lossy);
    world.start(3);
    world.run(10);
    world.kill(3);
    world.run(4);
    world.accuse(0, 3);
    world.run(1);
    world.isolate(2, Link::Up, Link::Up);
    world.run(5);
    assert!(world.is_whole());
    assert_safe(&world);
}

#[test]
fn a_candidate_has_no_lease_of_its_own() {
    let mut world = World::formed(&[0, 1]);
    world.kill(1);
    world.start(2);
    world.run(10);
    // Node 1 has never heard of it, and so serves its keys without it.
    world.isolate(2, Link::Lossy, Link::Lossy);
    world.kill(0);
    world.start(1);
    world.run(40);
    world.kill(1);
    world.isolate(2, Link::Up, Link::Up);
    world.start(0);
    world.run(40);
    assert!(world.is_whole());
    assert_safe(&world);
}

#[test]
fn a_last_survivor_outwaits_the_lease_of_a_candidate_that_it_never_heard_of() {
    let mut world = patient(&[0, 1, 2]);
    world.isolate(2, Link::Lossy, Link::Lossy);
    world.start(3);
    world.run(10);
    world.kill(0);
    world.kill(1);
    // Node 2 finds all that it knows of stopped, while node 3 still serves on their word.
    world.isolate(2, Link::Up, Link::Up);
    world.isolate(3, Link::Lossy, Link::Lossy);
    world.run(10);
    assert_safe(&world);
}

#[test]
fn a_node_that_is_restored_from_before_a_turn_of_its_own_keeps_nothing() {
    let mut world = World::formed(&[0, 1, 2]);
    let backup = world.nodes[2].disk.clone();
    world.kill(2);
    world.run(10);
    world.start(2);
    world.run(10);
    world.kill(2);
    world.nodes[2].disk = backup;
    world.start(2);
    world.run(5);
    assert!(world.is_whole());
    assert_safe(&world);
}

#[test]
fn a_cluster_that_restarts_slowly_is_warm() {
    let mut world = World::formed(&[0, 1, 2]);
    (0..3).for_each(|node| world.kill(node));
    for node in 0..3 {
        world.start(node);
        world.run(12);
    }
    assert!(world.is_whole() && !world.has_lost_values());
}

#[test]
fn a_node_that_is_cut_off_stops_in_time_though_it_founded_the_cluster_or_is_half_of_it() {
    for members in [&[0, 1, 2][..], &[0, 1]] {
        let mut world = World::formed(members);
        world.isolate(0, Link::Lossy, Link::Lossy);
        world.run(15);
        assert_safe(&world);
    }
}

#[test]
fn a_quorum_outwaits_the_lease_of_a_member_that_it_takes_out() {
    let mut world = patient(&[0, 1, 2]);
    (world.links[0][2], world.links[2][0]) = (Link::Lossy, Link::Lossy);
    world.run(4);
    world.isolate(2, Link::Lossy, Link::Lossy);
    world.accuse(0, 2);
    world.run(10);
    assert_safe(&world);
}

#[test]
fn a_refusal_from_before_a_view_binds_nobody_to_it_however_late_it_comes() {
    let mut world = patient(&[0, 1, 2]);
    world.kill(2);
    world.run(4);
    world.links[2][0] = Link::Late;
    world.run(1);
    world.links[2][0] = Link::Up;
    world.start(2);
    // All but the refusal, so node 2 has a lease again.
    while world.deliver(1) {}
    world.isolate(2, Link::Lossy, Link::Up);
    world.accuse(0, 2);
    world.run(10);
    assert_safe(&world);
}

#[test]
fn a_cut_at_any_point_of_a_join_leaves_one_quorum() {
    for messages in 0..60 {
        let mut world = World::formed(&[0, 1]);
        world.start(2);
        (0..messages).for_each(|_| _ = world.deliver(0));
        world.isolate(0, Link::Lossy, Link::Lossy);
        world.run(15);
        assert_eq!((world.had_two_owners, world.was_stale), (false, false), "{messages}");
    }
}

#[test]
fn an_answer_counts_from_when_it_was_asked_for() {
    let mut world = World::formed(&[0, 1, 2]);
    world.isolate(2, Link::Late, Link::Up);
    world.run(1);
    world.isolate(2, Link::Late, Link::Lossy);
    world.run(10);
    world.isolate(2, Link::Up, Link::Up);
    world.run(5);
    assert_safe(&world);
}

#[test]
fn an_answer_to_an_earlier_run_gives_no_lease() {
    let mut world = patient(&[0, 1, 2]);
    world.isolate(2, Link::Lossy, Link::Up);
    world.run(4);
    world.isolate(2, Link::Up, Link::Up);
    world.ask_around(2);
    (0..2).for_each(|_| _ = world.deliver(0));
    world.kill(2);
    world.accuse(0, 2);
    // All but the two answers, so the others take over.
    while world.deliver(2) {}
    world.start(2);
    world.run(5);
    assert_safe(&world);
}

#[test]
fn a_node_that_was_taken_out_waits_before_it_returns() {
    let mut world = World::formed(&[0, 1, 2]);
    world.isolate(2, Link::Lossy, Link::Lossy);
    world.run(10);
    world.isolate(2, Link::Up, Link::Up);
    world.run(1);
    assert!(!world.is_whole());
    world.run(1);
    assert!(world.is_whole());
}
