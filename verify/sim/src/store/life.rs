//! One life of the store: open, serve, stop or die, and what befalls the files after.

use std::cell::Cell;

use ragfs_core::{Flusher, Next, Opening, Plan, Start};

use super::client::{Client, SimEngine, is_held};
use super::scheduler::{Scheduler, Wait, run_alone};
use super::world::World;
use super::{Faults, Machine};

/// `kill -9` may cost the puts of this long.
const LAST_SECOND: u64 = 1_000;

/// Opens the store as a host does. `None` if the disk refuses.
pub(super) async fn open<'m>(
    mut machine: &'m Machine,
    plan: &Plan,
) -> Option<(SimEngine<'m>, Start)> {
    let boot = machine.identity();
    let mut opening = Opening::begin(plan, machine, &mut machine, boot).await.ok()?;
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
            world.coverage.borrow_mut().kills_in_recovery += u64::from(world.is_dead());
            world.is_synced.set(false);
        }
    }
    befall(world);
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
            Client { world, engine }.run(world.below(400) >> world.below(3)).await;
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
    if world.chance(0.6) {
        world.kill_after(world.below(8_000) >> world.below(6));
    }
    let stop_at = if world.chance(0.2) { world.elapsed() + world.below(2_000) } else { u64::MAX };
    scheduler.run(|| running.get() == 0 || world.elapsed() >= stop_at);

    let keys = world.model.borrow().keys();
    let held: Vec<usize> = (0..keys).filter(|&key| is_held(engine, key)).collect();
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
    let mut coverage = world.coverage.borrow_mut();
    coverage.log_wraps += (usage.appended_bytes - appended_before) / usage.disk_capacity_bytes;
    coverage.copied_bytes += usage.copied_bytes;
    coverage.write_errors += usage.write_errors;
    if world.is_dead() {
        world.step(format_args!("killed"));
        coverage.kills += 1;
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
            assert!(is_held(engine, key), "not warm: key {key} lost version {}", put.version);
        }
    }
}

/// What happens while no process runs.
fn befall(world: &World) {
    world.faults.set(Faults::default());
    world.advance(world.below(2_000));
    if world.chance(0.15) {
        world.step(format_args!("power loss"));
        world.lose_power();
        world.coverage.borrow_mut().power_losses += 1;
        if !world.is_synced.get() {
            world.model.borrow_mut().excuse_since(0);
        }
    }
    if world.chance(0.1) {
        world.step(format_args!("the clock is turned back"));
        world.turn_clock_back(world.below(20_000));
        world.model.borrow_mut().clock_was_turned_back = true;
    }
    if !world.is_strict && world.chance(0.3) {
        world.tamper(|data, journal| damage(world, data, journal));
    }
}

fn damage(world: &World, data: &mut [u8], journal: &mut [u64]) {
    let (byte, word) = (world.below(data.len() as u64), world.below(journal.len() as u64));
    let (byte, word) = (byte as usize, word as usize);
    let kind = world.below(6);
    world.step(format_args!("damage of kind {kind}, at data byte {byte} or journal word {word}"));
    match kind {
        0 => data[byte..].fill(0),
        1 => journal[word..].fill(0),
        2 => journal[word] = 0,
        3 => journal[word] ^= 1 << world.below(64),
        _ => data[byte..].iter_mut().step_by(997).for_each(|byte| *byte ^= 1 << world.below(8)),
    }
}
