//! Drives the bare core on a device of its own, through a crash.
//!
//! `cargo run -p ragfs-core --example bare_core`

mod board;

use board::{Board, Driver};
use ragfs_core::{Capacities, Plan};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plan = Plan::new(&Capacities {
        disk_capacity: Some(2 << 20),
        memory_capacity: 2 << 20,
        l1_capacity: None,
        region_size: 1 << 20,
        append_shards: 1,
    })?;
    let board = Board::new(&plan.layout.expect("the plan has a disk"));

    {
        let engine = board.open(&plan);
        let mut driver = Driver::new(&engine);
        driver.apply(engine.put(b"kept", b"hello", None)?)?;
        driver.apply(engine.put(b"deleted", b"goodbye", None)?)?;
        driver.settle();
        driver.apply(engine.delete(b"deleted")?)?;
        // The engine is dropped without being closed, as in a crash.
    }

    let engine = board.open(&plan);
    let mut driver = Driver::new(&engine);
    let mut buf = [0; 4096];
    for key in ["kept", "deleted"] {
        let value = driver.get(key.as_bytes(), &mut buf)?;
        println!("{key}: {:?}", value.map(String::from_utf8_lossy));
    }
    driver.close();
    Ok(())
}
