//! ragfs, with its defaults but for the capacities.

use std::path::Path;

use ragfs_host::{Options, Store};

use crate::rows::{Cache, Key, Room};

pub struct Ragfs(Store);

impl Cache for Ragfs {
    const NAME: &'static str = "ragfs";

    async fn open(dir: &Path, room: Room) -> Self {
        let mut options = Options::new(dir);
        (options.disk_capacity, options.l1_capacity) = (room.disk(|len| len + 64), Some(room.ram));
        Self(Store::open(&options).unwrap())
    }

    async fn get(&self, key: &Key, look: impl Fn(&[u8]) -> bool) -> Option<bool> {
        self.0.get(key).await.unwrap().map(|value| look(&value))
    }

    async fn put(&self, key: &Key, value: &[u8]) -> bool {
        self.0.put(key, value, None).await.is_ok()
    }

    async fn close(self) {
        self.0.close().unwrap();
    }
}
