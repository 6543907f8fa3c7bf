//! Seeds of the simulator, and scenarios of the store on its machine.

mod between_runs;
mod dead_stay_dead;
mod seeds;
mod starts;
mod upkeep;

use ragfs_sim::store::{Machine, Rig};

fn machine() -> Machine {
    Machine::new(1, &Rig::LAYOUT)
}

/// Runs one life, which ends in a kill unless it closes the store.
fn live<T>(machine: &Machine, life: impl FnOnce(&mut Rig) -> T) -> T {
    Rig::live(machine, &Rig::PLAN, life)
}

fn after_restart(machine: &Machine, key: &str) -> Option<String> {
    live(machine, |rig| rig.get(key))
}

/// A machine on which `key` is `old`, on disk and in a sealed segment.
fn with_old_value() -> Machine {
    let machine = machine();
    live(&machine, |rig| {
        rig.put("key", "old");
        fill(rig, 10);
        rig.close();
    });
    machine
}

/// Appends 256 bytes a put.
fn fill(rig: &mut Rig, puts: usize) {
    for n in 0..puts {
        rig.put(&format!("filler {}", n % 7), &"x".repeat(210));
    }
    rig.settle();
}
