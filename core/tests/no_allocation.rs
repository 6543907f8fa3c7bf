//! Once open, the core allocates nothing, whatever it is asked to do.

#[path = "../examples/bare_core/board.rs"]
mod board;

use board::{Board, Driver};
use ragfs_core::{Capacities, Plan};

#[test]
fn nothing_is_allocated_after_open() {
    let plan = Plan::new(&Capacities {
        disk_capacity: Some(8 << 20),
        memory_capacity: 4 << 20,
        l1_capacity: Some(1 << 20),
        region_size: 1 << 20,
        append_shards: 2,
    })
    .unwrap();
    let board = Board::new(&plan.layout.unwrap());
    let engine = board.open(&plan);
    let mut driver = Driver::new(&engine);
    let (value, mut buf) = (vec![7; 400_000], vec![0; 500_000]);
    let mut rng = fastrand::Rng::with_seed(1);
    assert_eq!(allocation_counter::measure(|| drop(std::hint::black_box(vec![1]))).count_total, 1);

    let allocations = allocation_counter::measure(|| {
        for step in 0..60_000 {
            let key = (rng.u32(..20_000) >> rng.u32(..8)).to_le_bytes();
            match rng.u8(..10) {
                0 => driver.apply(engine.delete(&key).unwrap()).unwrap(),
                1..5 => _ = driver.get(&key, &mut buf).unwrap(),
                _ => {
                    let len = rng.usize(..if step % 500 == 0 { value.len() } else { 3_000 });
                    let ttl = rng.bool().then(|| rng.u64(..2_000));
                    driver.apply(engine.put(&key, &value[..len], ttl).unwrap()).unwrap();
                }
            }
            if step == 30_000 {
                let clear = engine.clear().unwrap();
                driver.settle();
                assert!(clear.poll(0).is_ready() && engine.usage().entries == 0);
            }
        }
        driver.close();
    });

    assert_eq!(allocations.count_total, 0);
    let usage = engine.usage();
    assert!(usage.appended_bytes > 4 * usage.disk_capacity_bytes, "{usage:?}");
    assert!(
        usage.ram_hits * usage.disk_hits * usage.evictions * usage.copied_bytes > 0,
        "{usage:?}"
    );
}
