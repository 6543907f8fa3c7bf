//! What befalls the machine, its clock and its files, during a life and between two.

use super::Faults;
use super::scheduler::Wait;
use super::world::World;

/// A few strokes of bad luck while the store serves.
pub(super) async fn strike(world: &World<'_>) {
    for _ in 0..world.below(4) {
        world
            .waits
            .wait(Wait::Until(world.elapsed() + (world.below(2_000) >> world.below(8))))
            .await;
        match world.below(4) {
            0 => {
                world.step(format_args!("the disk is full"));
                world.faults.update(|faults| Faults { is_full: true, ..faults });
                world.count("full disks", 1);
                world.waits.wait(Wait::Until(world.elapsed() + world.below(3_000))).await;
                world.step(format_args!("the disk has room again"));
                world.faults.update(|faults| Faults { is_full: false, ..faults });
            }
            1 => step_clock_forward(world),
            _ => {
                let files = &mut *world.files.borrow_mut();
                damage(world, &mut files.data, &mut files.journal);
            }
        }
    }
}

/// What happens while no process runs.
pub(super) fn befall(world: &World) {
    world.faults.take();
    world.advance(world.below(2_000));
    if world.chance(0.15) {
        world.step(format_args!("power loss"));
        world.lose_power();
        world.count("power losses", 1);
        if !world.is_synced.get() {
            world.model.borrow_mut().excuse_since(0);
        }
    }
    if world.chance(0.1) {
        step_clock_forward(world);
    }
    if world.chance(0.1) {
        let by = draw_clock_step(world);
        world.step(format_args!("the clock is turned back by {by} ms"));
        world.turn_clock_back(by);
        world.model.borrow_mut().clock_was_turned_back = true;
        world.count("clock steps back", 1);
    }
    if !world.is_strict {
        world.tamper(|data, journal| meddle(world, data, journal));
    }
}

/// The store can't tell this from a sleep of the machine, so the model takes it for one.
fn step_clock_forward(world: &World) {
    world.advance(draw_clock_step(world));
    world.step(format_args!("the clock has leapt forward"));
    world.count("clock steps forward", 1);
}

/// Mostly seconds, and now and then decades.
fn draw_clock_step(world: &World) -> u64 {
    world.below(if world.chance(0.3) { 1 << 41 } else { 20_000 })
}

fn meddle(world: &World, data: &mut Vec<u8>, journal: &mut [u64]) {
    match world.below(20) {
        0..4 => damage(world, data, journal),
        4 => {
            data.truncate(world.below(data.len() as u64) as usize + 1);
            world.step(format_args!("the data file is cut to {} bytes", data.len()));
        }
        5..9 => {
            world.step(format_args!("the data file is backed up"));
            world.backup.replace(Some(data.clone()));
        }
        9..13 if let Some(backup) = world.backup.take() => {
            world.step(format_args!("the data file is put back"));
            world.count("data files put back", 1);
            *data = backup;
        }
        _ => {}
    }
}

fn damage(world: &World, data: &mut [u8], journal: &mut [u64]) {
    let (byte, word) = (world.below(data.len() as u64), world.below(journal.len() as u64));
    let (byte, word) = (byte as usize, word as usize);
    let kind = world.below(6);
    world.step(format_args!("damage of kind {kind}, at data byte {byte} or journal word {word}"));
    world.count("damaged files", 1);
    match kind {
        0 => data[byte..].fill(0),
        1 => journal[word..].fill(0),
        2 => journal[word] = 0,
        3 => journal[word] ^= 1 << world.below(64),
        _ => data[byte..].iter_mut().step_by(997).for_each(|byte| *byte ^= 1 << world.below(8)),
    }
}
