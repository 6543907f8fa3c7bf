//! One life of the store: open, serve, and stop or die.

use std::cell::Cell;

use ragfs_core::{Flusher, Next, Opening, Plan, Start};

use super::client::{Client, name};
use super::requests::{SimEngine, is_held};
use super::scheduler::{Scheduler, Wait, run_alone};
use super::world::World;
use super::{Machine, mishaps};

/// `kill -9` may cost the puts of this long.
const LAST_SECOND: u64 = 1_000;

/// Opens the store as a host does. `None` if the disk refuses.
pub(super) async fn open<'m>(
    mut machine: &'m Machine,
    plan: &Plan,
) -> Option<(SimEngine<'m>, Start)> {
    let found_len = plan.layout.map_or(0, |layout| machine.resize(&layout));
    let boot = machine.identity(plan.layout);
    let mut opening = Opening::begin(plan, machine, &mut machine, boot).await.ok()?;
    opening.discard_beyond(found_len);
    for replay in opening.replays() {
        replay.run(&mut machine).await;
    }
    let start = opening.start();
    Some((opening.finish(), start))
}

pub(super) fn live(world: &World) {
    let plan = world.draw_plan();
    world.restart();
    world.model.borrow_mut().next_life();
    if plan.layout.is_none() {
        let floors = world.model.borrow_mut().begin_clear();
        world.model.borrow_mut().end_clear(&floors);
        world.count("lives with no disk", 1);
    }
    world.faults.set(world.draw_faults());
    world.step(format_args!("open with {plan:?} and {:?}", world.faults.get()));
    if world.chance(0.2) {
        world.kill_after(world.below(150));
    }
    match run_alone(world, open(world, &plan)).flatten() {
        Some((engine, start)) => {
            world.step(format_args!("opened: {start:?}"));
            world.digest(engine.usage().entries);
            check_kept(world, &engine);
            serve(world, &engine);
        }
        None => {
            world.step(format_args!("the open did not finish"));
            world.count("kills in recovery", world.is_dead().into());
            world.is_synced.set(false);
        }
    }
}

fn serve<'a>(world: &'a World, engine: &'a SimEngine<'a>) {
    let appended_before = engine.usage().appended_bytes;
    let running = Cell::new(1 + world.below(4));
    let mut scheduler = Scheduler::new(world);
    for log in 0..engine.logs() {
        scheduler.spawn(flush(world, log, engine.flusher(log)));
    }
    for _ in 0..running.get() {
        scheduler.spawn(async {
            _ = Client { world, engine }.run(world.below(400) >> world.below(3)).await;
            running.update(|count| count - 1);
        });
    }
    // One more reads every key, as soon as the store is up.
    scheduler.spawn(async {
        let keys = world.model.borrow().keys();
        for key in 0..keys {
            _ = Client { world, engine }.get(key).await;
        }
    });
    if !world.is_strict {
        scheduler.spawn(mishaps::strike(world));
    }
    if world.chance(0.6) {
        world.kill_after(world.below(8_000) >> world.below(6));
    }
    let stop_at = if world.chance(0.2) { world.elapsed() + world.below(2_000) } else { u64::MAX };
    scheduler.run(|| running.get() == 0 || world.elapsed() >= stop_at);

    let keys = world.model.borrow().keys();
    let held: Vec<usize> = (0..keys).filter(|&key| is_held(engine, name(key))).collect();
    let evictions = engine.usage().evictions;
    if world.chance(0.2) {
        world.kill();
    } else if world.chance(0.2) {
        world.kill_after(world.below(60));
    }
    world.step(format_args!("stop"));
    engine.stop();
    scheduler.run(|| false);
    let closed = (!world.is_dead()).then(|| run_alone(world, engine.close(&mut &world.machine)));
    world.is_synced.set(closed == Some(Some(Ok(()))));

    let usage = engine.usage();
    // A job that was under way at the stop may have evicted some more.
    world.held.replace(if usage.evictions == evictions { held } else { Vec::new() });
    let appended = usage.appended_bytes - appended_before;
    world.count("log wraps", appended.checked_div(usage.disk_capacity_bytes).unwrap_or(0));
    world.count("copied bytes", usage.copied_bytes);
    world.count("write errors", usage.write_errors);
    world.count("corrupt records", usage.corruptions);
    if world.is_dead() {
        world.step(format_args!("killed"));
        world.count("kills", 1);
        world.model.borrow_mut().excuse_since(world.elapsed().saturating_sub(LAST_SECOND));
    }
}

async fn flush(mut machine: &Machine, log: usize, mut flusher: Flusher<'_, &Machine>) {
    loop {
        let wait = match flusher.step(&mut machine).await {
            Next::Step => Wait::Turn,
            Next::Sleep(time) => {
                Wait::Flusher { log, until: time.map(|time| machine.elapsed() + time) }
            }
            Next::Stop => return,
        };
        machine.waits.wait(wait).await;
    }
}

/// Warm: what the last life held at its end, and had no excuse to lose, is still there.
fn check_kept(world: &World, engine: &SimEngine) {
    for key in world.held.take() {
        if let Some(put) = world.model.borrow().owed(key, world.elapsed()) {
            let is_kept = is_held(engine, name(key));
            assert!(is_kept, "not warm: key {key} lost version {}", put.version);
        }
    }
}
