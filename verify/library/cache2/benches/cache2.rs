//! cache2, set to wait for a read rather than miss.

#[path = "../../benches/library/rows.rs"]
mod rows;

use std::path::Path;
use std::time::Duration;

use cache2::{
    CacheConfig, ErrorKind, IoEngineOptions, IoMode, IoUringOptions, ReadAdmission, RuntimeOptions,
    StorageOptions,
};

use self::rows::{Cache, DEPTH, Key, Room};

struct Cache2(cache2::Cache);

impl Cache for Cache2 {
    const NAME: &'static str = "cache2";
    const MAY_MISS: f64 = 0.01;

    async fn open(dir: &Path, room: Room) -> Self {
        let disk = room.disk(|len| len + 128);
        let mut storage = StorageOptions::new(disk);
        // It divides its RAM by the average size that this implies.
        storage.expected_entries = Some(disk as usize / room.value_len);
        let mut runtime = RuntimeOptions::default();
        (runtime.io_mode, runtime.l1_capacity_bytes) = (IoMode::Direct, room.ram as usize);
        let mut uring = IoUringOptions::default();
        uring.read.max_in_flight = DEPTH;
        runtime.io_engine = IoEngineOptions::IoUring(uring);
        runtime.read_admission =
            ReadAdmission::Wait { timeout: Duration::from_secs(5), max_waiters: None };
        let config = CacheConfig::new(storage.build().unwrap(), runtime).unwrap();
        Self(cache2::Cache::open(dir.join("data"), config).await.unwrap())
    }

    async fn get(&self, key: &Key, look: impl Fn(&[u8]) -> bool) -> Option<bool> {
        self.0.get(key).await.unwrap().map(|value| look(&value))
    }

    async fn put(&self, key: &Key, value: &[u8]) -> bool {
        match self.0.put(key, value) {
            Err(error) if error.kind() == ErrorKind::Overloaded => false,
            outcome => outcome.map(|_| true).unwrap(),
        }
    }

    async fn settle(&self) {
        self.0.drain().await.unwrap();
    }

    async fn close(self) {
        self.0.close_warm().await.unwrap();
    }
}

fn main() {
    let mut criterion = rows::criterion();
    rows::all::<Cache2>(&mut criterion);
    criterion.final_summary();
}
