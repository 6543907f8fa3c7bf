//! What reads give, and what they cost.

use std::time::Duration;

use ragfs_fs::ByteRange;
use ragfs_verify::harness::value;

use super::*;

#[test]
#[ignore = "needs SeaweedFS"]
fn each_read_is_one_request_and_all_agree() {
    let rig = Rig::new();
    assert!(rig.operations().is_empty());
    block_on(rig.fs.mkdir_all(&path("d/sub"))).unwrap();
    rig.write("d/f", "content");
    rig.operations();

    let open = block_on(rig.fs.open(&path("d/f"), ByteRange::ALL)).unwrap();
    let stat = block_on(rig.fs.stat(&path("d/f"))).unwrap();
    let entries = block_on(rig.fs.list(&path("d"))).unwrap().entries;
    assert!(rig.names("d/sub").is_empty());
    assert_eq!(rig.operations(), ["GET", "HEAD", "LIST", "LIST"]);

    assert!(matches!(open.body, Body::Whole(bytes) if bytes == "content"));
    assert!(stat.size == 7 && stat.modified > 0 && stat.validator.is_some());
    assert_eq!((open.metadata, entries[0].metadata), (stat, stat));
    let dir = block_on(rig.fs.stat(&path("d/sub"))).unwrap();
    assert_eq!((entries[1].metadata, dir.modified, dir.validator), (dir, 0, None));
    rig.write("d/f", "CONTENT");
    assert_ne!(block_on(rig.fs.stat(&path("d/f"))).unwrap().validator, stat.validator);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn ranges_are_clipped() {
    let rig = Rig::new();
    let numbers = [0, 1, 9, 10, 11, u64::MAX];
    for content in ["", "0123456789"] {
        rig.write("f", content);
        let lens = numbers.map(Some).into_iter().chain([None]);
        let from = lens.flat_map(|len| numbers.map(|offset| ByteRange::From { offset, len }));
        for range in from.chain(numbers.map(ByteRange::Last)) {
            let open = block_on(rig.fs.open(&path("f"), range)).unwrap();
            let wanted = range.within(content.len() as u64);
            let wanted = &content[wanted.start as usize..wanted.end as usize];
            assert_eq!(open.metadata.size, content.len() as u64);
            assert_eq!(block_on(open.body.collect()).unwrap(), wanted, "{range:?}");
        }
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn idle_streams_hold_up_no_one_and_outlive_the_backend() {
    let (rig, content) = (Rig::new(), value("large", MIB + 1));
    rig.write("large", content.clone());
    rig.operations();
    let open = |_| block_on(rig.fs.open(&path("large"), ByteRange::ALL)).unwrap().body;
    let mut bodies: Vec<_> = (0..130).map(open).collect();
    assert_eq!(rig.operations(), ["GET"; 130]);
    assert_eq!(rig.names("/"), ["large"]);
    drop(rig.fs);
    assert!(matches!(bodies[0], Body::Stream(_)));
    assert!(block_on(bodies.swap_remove(0).collect()).unwrap() == content);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn at_most_128_requests_are_in_flight() {
    let rig = Rig::new();
    rig.write("f", "x");
    rig.proxy.set_delay(Duration::from_millis(300));
    let opened = block_on(rig.fs.open_many(&vec![path("f"); 300]));
    assert!(opened.iter().all(Result::is_ok));
    assert!((2..=128).contains(&rig.proxy.most_delayed()));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_directory_goes_past_1000_keys() {
    let rig = Rig::new();
    let names: Vec<_> = (0..1100).map(|number| format!("{number:04}")).collect();
    for name in &names {
        assert_eq!(rig.raw("PUT", &format!("d/{name}"), b"").status, 200);
    }
    assert_eq!(rig.names("d"), names);
    assert_eq!(rig.operations(), ["LIST"; 2]);
    block_on(rig.fs.remove_all(&path("d"))).unwrap();
    assert!(rig.operations().len() < 10);
    assert!(rig.names("/").is_empty());
}
