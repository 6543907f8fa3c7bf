use super::*;
use crate::memory::BUCKET_SLOTS;

const GIB: u64 = 1 << 30;

const DEFAULTS: Capacities = Capacities {
    disk_capacity: Some(512 * MIB),
    memory_capacity: GIB,
    l1_capacity: None,
    region_size: 32 * MIB,
    append_shards: 4,
};

fn least(capacities: Capacities, expected: &str) -> u64 {
    match Plan::new(&capacities) {
        Err(SizeError::TooSmall { setting, least, .. }) if setting == expected => least,
        other => panic!("{capacities:?} gave {other:?}"),
    }
}

fn ram(capacities: Capacities) -> u64 {
    let plan = Plan::new(&capacities).unwrap();
    ((plan.ram_bytes * plan.stripes) as u64).next_multiple_of(64 * KIB)
}

#[test]
fn one_region_more_than_the_shards_suffices() {
    for (region_size, append_shards) in
        [(MIB, 1), (MIB, 4), (MIB, 16), (2 * MIB, 32), (32 * MIB, 4), (GIB, 16)]
    {
        let none = Capacities { disk_capacity: Some(0), region_size, append_shards, ..DEFAULTS };
        assert_eq!(least(none, "disk_capacity"), (append_shards as u64 + 1) * region_size);
    }
}

#[test]
fn the_least_sizes_given_are_exact_and_the_files_fit() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let mut sizes = Capacities {
            disk_capacity: Some(0),
            memory_capacity: 0,
            l1_capacity: rng.bool().then(|| rng.u64(..GIB) >> rng.u32(..30)),
            region_size: MIB + (rng.u64(..GIB - MIB) >> rng.u32(..20)),
            append_shards: (rng.usize(..256) >> rng.u32(..8)) + 1,
        };
        let disk = least(sizes, "disk_capacity");
        sizes.disk_capacity = Some(disk - 1);
        assert_eq!(least(sizes, "disk_capacity"), disk);
        let disk = disk + (rng.u64(..1 << 40) >> rng.u32(..45));
        sizes.disk_capacity = Some(disk);
        let memory = least(sizes, "memory_capacity");
        sizes.memory_capacity = memory - 1;
        assert_eq!(least(sizes, "memory_capacity"), memory);
        sizes.memory_capacity = memory + (rng.u64(..1 << 36) >> rng.u32(..40));

        let plan = Plan::new(&sizes).unwrap();
        let layout = plan.layout.unwrap();
        assert!(layout.data_bytes() + 8 * layout.journal_words() as u64 <= disk);
        assert!(layout.max_record as u64 + layout.flusher_reserve() < layout.usable_bytes());
        assert_eq!(plan.stripes % layout.logs, 0);
    }
}

#[test]
fn the_ram_tier_is_half_the_memory_up_to_256_mib_and_shrinks_only_if_automatic() {
    assert_eq!(ram(DEFAULTS), 256 * MIB);
    assert_eq!(ram(Capacities { memory_capacity: 100 * MIB, ..DEFAULTS }), 50 * MIB);
    assert!(ram(Capacities { memory_capacity: 5 * MIB, ..DEFAULTS }) < 2 * MIB);
    assert_eq!(ram(Capacities { l1_capacity: Some(0), ..DEFAULTS }), 0);
    assert_eq!(ram(Capacities { l1_capacity: Some(900 * MIB), ..DEFAULTS }), 900 * MIB);
    assert!(least(Capacities { l1_capacity: Some(GIB), ..DEFAULTS }, "memory_capacity") > GIB);
}

#[test]
fn ten_million_entries_fit_128_mib() {
    let plan = Plan::new(&Capacities {
        disk_capacity: Some(2 * GIB),
        memory_capacity: 128 * MIB,
        l1_capacity: Some(8 * MIB),
        ..DEFAULTS
    })
    .unwrap();
    assert!(plan.stripes * plan.index_buckets * (BUCKET_SLOTS - 1) > 10_500_000);
}

/// As `docs/performance.md` works it out.
#[test]
fn a_4_tb_drive_of_4_kib_values_fits_12_gib() {
    let plan = Plan::new(&Capacities {
        disk_capacity: Some(4_000_000_000_000),
        memory_capacity: 12 * GIB,
        l1_capacity: Some(2 * GIB),
        append_shards: 32,
        ..DEFAULTS
    })
    .unwrap();
    let entries = plan.stripes * plan.index_buckets * (BUCKET_SLOTS - 1);
    assert!(entries as u64 > plan.layout.unwrap().data_bytes() / (4096 + 64));
    assert!(plan.stripes > 1_200);
}
