//! How a store starts, and the reason that it gives.

use ragfs_core::{ColdReason, FORMAT_VERSION, Layout, OpenError, Opening, Plan, Platform, Start};
use ragfs_sim::store::{Faults, Machine, Rig};

use crate::{fill, live, machine, with_old_value};

fn start(machine: &Machine) -> Start {
    live(machine, |rig| rig.start)
}

#[test]
fn a_cold_start_names_its_cause() {
    assert_eq!(start(&machine()), Start::Cold(ColdReason::NoData));
    type Damage = fn(&mut Vec<u8>, &mut [u64]);
    let damages: [(Damage, _); 4] = [
        (|data, _| data.clear(), ColdReason::LostData),
        (|data, _| data[20] ^= 1, ColdReason::DamagedHeader),
        (|_, journal| journal.fill(0), ColdReason::DamagedJournal),
        (|data, journal| _ = (data.clear(), journal.fill(0)), ColdReason::NoData),
    ];
    for (damage, reason) in damages {
        let machine = with_old_value();
        machine.tamper(damage);
        assert_eq!(start(&machine), Start::Cold(reason));
        assert_eq!(start(&machine), Start::Crashed);
    }
    for machine in [machine(), with_old_value()] {
        machine.faults.set(Faults { failed_reads: 1.0, ..Faults::default() });
        assert_eq!(start(&machine), Start::Cold(ColdReason::DamagedHeader));
    }
    let plan = Plan { layout: Some(Layout { logs: 2, ..Rig::LAYOUT }), stripes: 2, ..Rig::PLAN };
    let start = Rig::live(&with_old_value(), &plan, |rig| rig.start);
    assert_eq!(start, Start::Cold(ColdReason::LayoutChanged));
}

#[test]
fn without_a_boot_id_only_a_clean_stop_is_warm() {
    let machine = with_old_value();
    machine.set_boot_id(0);
    assert_eq!(
        [start(&machine), start(&machine)],
        [Start::Clean, Start::Cold(ColdReason::PowerLoss)]
    );
}

#[test]
fn a_kill_in_the_first_open_after_a_reboot_loses_nothing() {
    for steps in 0..50 {
        let machine = with_old_value();
        machine.lose_power();
        Rig::die_while_opening(&machine, steps);
        assert_eq!(live(&machine, |rig| rig.get("key")).as_deref(), Some("old"), "{steps}");
    }
}

#[test]
fn only_a_later_version_is_refused() {
    for version in [FORMAT_VERSION - 1, FORMAT_VERSION, FORMAT_VERSION + 1] {
        let mut block = with_old_value().tamper(|data, _| data[..512].to_vec());
        block[12..16].copy_from_slice(&version.to_le_bytes());
        let crc = <&Machine>::crc32c(&[&block[12..]]);
        block[8..12].copy_from_slice(&crc.to_le_bytes());
        let outcome = Opening::<&Machine>::check_version::<()>(&block);
        assert_eq!(matches!(outcome, Err(OpenError::NewerFormat(_))), version > FORMAT_VERSION);
    }
}

#[test]
fn a_log_that_has_lost_its_end_recovers_no_entry() {
    let machine = with_old_value();
    live(&machine, |rig| fill(rig, 3));
    assert_eq!(live(&machine, |rig| rig.engine.usage().entries), 8);
    machine.tamper(|data, _| data.pop());
    assert_eq!(live(&machine, |rig| (rig.start, rig.engine.usage().entries)), (Start::Crashed, 0));
}

#[test]
fn either_copy_of_the_checkpoint_is_enough() {
    for word in [2, 18] {
        let machine = with_old_value();
        machine.tamper(|_, journal| journal[word] ^= 1 << 10);
        assert_eq!(
            live(&machine, |rig| (rig.start, rig.get("key"))),
            (Start::Clean, Some("old".into()))
        );
    }
}
