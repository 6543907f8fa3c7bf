use std::thread::sleep;
use std::time::Duration;

use ragfs_host::{Error, MAX_KEY_LEN, OpenError, Options, SizeError, Start, Store};

use crate::{BlockingStore, MIB, bytes, open, small};

#[test]
fn values_of_every_size_are_readable_at_once_and_after_a_restart() {
    let (_dir, mut options) = small();
    options.disk_capacity = 64 * MIB;
    let largest = 2 * MIB as usize - 32 - 8;
    let lens = [0, 1, 471, 472, 473, 4096, 65_536, 73_688, 73_689, 300_000, largest];
    let check = |store: &BlockingStore, len: usize| {
        assert_eq!(store.get(len.to_le_bytes()).unwrap().unwrap(), bytes(len as u64, len), "{len}");
    };
    for l1_capacity in [Some(0), None] {
        options.l1_capacity = l1_capacity;
        let store = open(&options);
        for len in lens {
            store.put(len.to_le_bytes(), bytes(len as u64, len), None).unwrap();
            check(&store, len);
        }
        drop(store);
        let store = open(&options);
        lens.iter().chain(&lens).for_each(|&len| check(&store, len));
    }
}

#[test]
fn a_refused_put_changes_nothing() {
    let (_dir, options) = small();
    let store = open(&options);
    for key in [vec![], vec![0xff; MAX_KEY_LEN]] {
        store.put(&key, "old", None).unwrap();
        let max = 2 * MIB as usize - 32 - key.len();
        let refused = store.put(&key, vec![0; max + 1], None);
        assert_eq!(refused, Err(Error::ValueTooLarge { len: max + 1, max }));
        assert_eq!(store.get(&key).unwrap().unwrap(), "old");
    }
    let long = [0; MAX_KEY_LEN + 1];
    assert_eq!(store.put(long, "", None), Err(Error::KeyTooLong { len: long.len() }));
    assert_eq!(store.delete(long), Err(Error::KeyTooLong { len: long.len() }));
    assert_eq!(store.get(long), Ok(None));
}

#[test]
fn an_expired_value_is_gone_and_so_is_the_one_before_it() {
    let (_dir, mut options) = small();
    options.l1_capacity = None;
    let store = open(&options);
    for key in ["in RAM", "on disk"] {
        store.put(key, "for ever", None).unwrap();
        store.put(key, "briefly", Some(Duration::from_millis(50))).unwrap();
    }
    store.put("lasting", "long", Some(Duration::MAX)).unwrap();
    sleep(Duration::from_millis(60));
    assert_eq!(store.get("in RAM"), Ok(None));
    drop(store);
    let store = open(&options);
    assert_eq!(
        store.get_many(&["in RAM", "on disk", "lasting"]),
        Ok(vec![None, None, Some("long".into())])
    );
    assert_eq!(store.usage().entries, 1);
}

#[test]
fn the_figures_follow_puts_deletes_and_a_clear() {
    let (_dir, options) = small();
    let store = open(&options);
    (0..300_u32).for_each(|n| store.put((n % 200).to_le_bytes(), [0; 988], None).unwrap());
    (150..250_u32).for_each(|n| store.delete(n.to_le_bytes()).unwrap());
    let keys: Vec<_> = (100..200_u32).map(u32::to_le_bytes).collect();
    let hits: Vec<_> = store.get_many(&keys).unwrap().iter().map(Option::is_some).collect();
    assert_eq!(hits, [[true; 50], [false; 50]].concat());
    let usage = store.usage();
    assert_eq!((usage.entries, usage.disk_hits, usage.ram_hits, usage.misses), (150, 50, 0, 50));
    assert!((300 * 1024..310 * 1024).contains(&usage.disk_used_bytes), "{usage:?}");

    store.clear().unwrap();
    assert_eq!((store.usage().entries, store.usage().disk_used_bytes), (0, 0));
    store.put("after", "kept", None).unwrap();
    drop(store);
    let store = open(&options);
    assert_eq!(store.usage().entries, 1);
    assert_eq!(store.get(keys[0]), Ok(None));
}

#[test]
fn a_full_store_keeps_everything_over_many_restarts_and_new_memory_sizes() {
    let (_dir, mut options) = small();
    let store = open(&options);
    (0..10_000_u64).for_each(|n| store.put(n.to_le_bytes(), bytes(n, 4_000), None).unwrap());
    store.close().unwrap();
    // Each flusher may still have had a segment to reclaim.
    let first = open(&options);
    sleep(Duration::from_millis(100));
    first.close().unwrap();
    let usage = first.usage();
    assert!(usage.entries * 4_000 > 14 * MIB, "{usage:?}");
    for restart in 0..20 {
        options.memory_capacity = Some((8 + restart) * MIB);
        options.l1_capacity = Some(restart % 3 * MIB);
        let store = open(&options);
        assert_eq!(
            (store.recovery().start, store.recovery().entries),
            (Start::Clean, usage.entries)
        );
        assert_eq!(store.usage().appended_bytes, usage.appended_bytes);
    }
    let store = open(&options);
    let is_hit =
        |n: &u64| store.get(n.to_le_bytes()).unwrap().is_some_and(|got| got == bytes(*n, 4_000));
    assert_eq!((0..10_000).filter(is_hit).count() as u64, usage.entries);
}

#[test]
fn entries_that_are_hit_outlive_the_logs_wrapping() {
    let (_dir, mut options) = small();
    for l1_capacity in [0, 4 * MIB] {
        options.l1_capacity = Some(l1_capacity);
        let store = open(&options);
        store.clear().unwrap();
        store.put("cold", "x", None).unwrap();
        (0..100_u64).for_each(|n| store.put(format!("hot {n}"), bytes(n, 2_000), None).unwrap());
        for lap in 0..20 {
            for n in 0..100 {
                assert_eq!(store.get(format!("hot {n}")).unwrap().unwrap(), bytes(n, 2_000));
            }
            (0..1_000).for_each(|n| store.put(format!("{lap} {n}"), [0; 4_000], None).unwrap());
        }
        assert_eq!(store.get("cold"), Ok(None));
    }
}

#[test]
fn a_full_index_evicts_the_oldest() {
    let (_dir, mut options) = small();
    options.disk_capacity = 64 * MIB;
    options.memory_capacity = Some(3 * MIB);
    let store = open(&options);
    let room = store.usage().max_entries;
    (0..3 * room).for_each(|n| store.put(n.to_le_bytes(), "", None).unwrap());
    assert!(store.usage().disk_used_bytes < 32 * MIB);
    let newest =
        (3 * room - room * 3 / 4..3 * room).filter(|n| store.get(n.to_le_bytes()) == Ok(None));
    assert!(newest.count() < room as usize / 1_000);
}

#[test]
fn expired_entries_that_were_freed_take_no_room_after_a_restart() {
    let (_dir, mut options) = small();
    (options.memory_capacity, options.append_shards) = (Some(MIB), 1);
    let store = open(&options);
    let live = store.usage().max_entries / 4;
    (0..live).for_each(|n| store.put(n.to_le_bytes(), "", None).unwrap());
    for n in live..7 * live {
        store.put(n.to_le_bytes(), "", Some(Duration::ZERO)).unwrap();
        assert_eq!(store.get(n.to_le_bytes()), Ok(None));
    }
    store.close().unwrap();
    let again = open(&options);
    assert_eq!(again.recovery().entries, store.usage().entries);
    assert!((0..live).all(|n| again.get(n.to_le_bytes()).unwrap().is_some()));
}

#[test]
fn deletes_evict_nothing_while_the_disk_has_room() {
    let (_dir, options) = small();
    let store = open(&options);
    (0..100_u32).for_each(|n| store.put(n.to_le_bytes(), "", None).unwrap());
    (100..900_000_u32).for_each(|n| store.delete(n.to_le_bytes()).unwrap());
    assert_eq!(store.usage().entries, 100);
}

#[test]
fn the_private_space_is_out_of_reach_of_the_public_one() {
    let (_dir, mut options) = small();
    options.l1_capacity = None;
    for is_restarted in [false, true] {
        let store = Store::open(&options).unwrap();
        let (public, private) = (store.blocking(), store.private().blocking());
        if !is_restarted {
            private.put("key", "private", None).unwrap();
            assert_eq!(public.get("key"), Ok(None));
            public.delete("key").unwrap();
            public.put("key", "public", None).unwrap();
        }
        assert_eq!(private.get("key").unwrap().unwrap(), "private");
        assert_eq!(public.get("key").unwrap().unwrap(), "public");
    }
}

#[tokio::test]
async fn favoured_values_outlast_others() {
    let (_dir, options) = small();
    let store = Store::open(&options).unwrap();
    store.put_favoured("favoured", "x", None).await.unwrap();
    store.put("plain", "x", None).await.unwrap();
    (0..10_000_u32).for_each(|n| store.blocking().put(n.to_le_bytes(), [0; 4_000], None).unwrap());
    assert_eq!(store.get_many(&["favoured", "plain"]).await, Ok(vec![Some("x".into()), None]));
}

#[test]
fn a_store_in_memory_needs_no_files() {
    let mut options = Options::in_memory();
    options.memory_capacity = Some(8 * MIB);
    let store = open(&options);
    store.put("large", bytes(1, 1 << 20), None).unwrap();
    assert_eq!(store.get("large").unwrap().unwrap(), bytes(1, 1 << 20));
    assert!(matches!(store.put("large", vec![0; 4 << 20], None), Err(Error::ValueTooLarge { .. })));
    store.delete("large").unwrap();
    assert_eq!(store.get("large"), Ok(None));
    (0..10_000_u32).for_each(|n| store.put(n.to_le_bytes(), [1; 2_000], None).unwrap());
    assert!((3_000..4_200).contains(&store.usage().entries));
    store.clear().unwrap();
    assert_eq!((store.usage().entries, store.get(9_999_u32.to_le_bytes())), (0, Ok(None)));
}

#[test]
fn a_closed_store_answers_nothing() {
    let (_dir, mut options) = small();
    options.l1_capacity = None;
    let store = open(&options);
    store.put("key", "old", None).unwrap();
    store.clone().close().unwrap();
    open(&options).put("key", "new", None).unwrap();
    assert_eq!(store.get("key"), Err(Error::Closed));
    assert_eq!(
        [store.put("key", "", None), store.delete("key"), store.clear()],
        [Err(Error::Closed); 3]
    );
    store.close().unwrap();
}

#[test]
fn a_tiny_capacity_is_refused_and_the_least_one_works() {
    let (dir, mut options) = small();
    options.region_size = MIB;
    for given in [0, 4095, 4096, 5 * MIB - 1] {
        options.disk_capacity = given;
        let expected = SizeError::TooSmall { setting: "disk_capacity", given, least: 5 * MIB };
        assert!(matches!(Store::open(&options), Err(OpenError::Size(error)) if error == expected));
    }
    options.disk_capacity = 5 * MIB;
    options.memory_capacity = Some(0);
    let Err(OpenError::Size(SizeError::TooSmall { least, .. })) = Store::open(&options) else {
        panic!("no memory is too little");
    };
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);

    options.memory_capacity = Some(least);
    let store = open(&options);
    for n in 0..1_064_u64 {
        let value = bytes(n, if n < 1_024 { 4_096 } else { MIB as usize - 40 });
        store.put(n.to_le_bytes(), &value, None).unwrap();
        assert_eq!(store.get(n.to_le_bytes()).unwrap().unwrap(), value);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tokio_tasks_share_a_store() {
    let (_dir, options) = small();
    let store = Store::open(&options).unwrap();
    let tasks = (0..8).map(|task| {
        let store = store.clone();
        tokio::spawn(async move {
            let keys: Vec<String> = (0..100).map(|n| format!("{task} {n}")).collect();
            for key in &keys {
                store.put(key, key.repeat(1_000), None).await.unwrap();
            }
            for (key, value) in keys.iter().zip(store.get_many(&keys).await.unwrap()) {
                assert_eq!(value.unwrap(), key.repeat(1_000));
            }
        })
    });
    for task in tasks.collect::<Vec<_>>() {
        task.await.unwrap();
    }
}
