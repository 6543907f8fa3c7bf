//! Large and concurrent writes.

use std::thread;

use ragfs_fs::{Error, WriteMode};
use ragfs_verify::harness::value;

use super::*;

#[test]
#[ignore = "needs SeaweedFS"]
fn a_large_file_is_uploaded_and_rewritten_in_parts() {
    let (rig, file, mut content) = (Rig::new(), path("f"), value("large", 17 * MIB));
    block_on(rig.fs.write_with(&file, streamed(&content), WriteMode::Replace)).unwrap();
    assert_eq!(rig.operations()[2..], ["POST", "PUT", "PUT", "PUT", "POST"]);
    let listed = block_on(rig.fs.list(&path("/"))).unwrap().entries[0].metadata;
    assert_eq!(block_on(rig.fs.stat(&file)), Ok(listed));

    let patch = value("patch", 9 * MIB);
    block_on(rig.fs.write_with(&file, streamed(&patch), WriteMode::At(5))).unwrap();
    content[5..][..patch.len()].copy_from_slice(&patch);
    block_on(rig.fs.write_with(&file, "end".into(), WriteMode::Append)).unwrap();
    content.extend(b"end");
    assert!(rig.read("f") == content);
    for len in [16 * MIB, 3, 70_000] {
        block_on(rig.fs.truncate(&file, len as u64)).unwrap();
        content.resize(len, 0);
        assert!(rig.read("f") == content);
    }
    assert_eq!(kind(rig.fs.truncate(&file, u64::MAX)), ErrorKind::TooLarge);
    assert_eq!(kind(rig.fs.chmod(&file, 0o600)), ErrorKind::InvalidOperation);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_body_that_fails_aborts_its_upload() {
    let (rig, error) = (Rig::new(), Error::new(ErrorKind::TooLarge, "the body broke"));
    rig.write("f", "old");
    let body = streamed(&value("new", 9 * MIB)).into_stream();
    let body = Body::Stream(body.chain(stream::once(Err(error.clone()))).boxed());
    assert_eq!(block_on(rig.fs.write_with(&path("f"), body, WriteMode::Replace)), Err(error));
    let requests = rig.proxy.take_requests();
    assert!(requests.iter().any(|it| it.method == "DELETE" && it.target.contains("uploadId=")));
    assert_eq!(rig.read("f"), "old");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn concurrent_appends_lose_nothing() {
    let rig = Rig::new();
    let clients = [(); 3].map(|()| S3Fs::new(&rig.config).unwrap());
    let append = |byte: u8| {
        let fs = &clients[usize::from(byte) % clients.len()];
        block_on(fs.write_with(&path("f"), vec![byte].into(), WriteMode::Append))
    };
    let outcomes: [_; 30] = thread::scope(|scope| {
        let threads = std::array::from_fn(|byte| scope.spawn(move || append(byte as u8)));
        threads.map(|thread| thread.join().unwrap())
    });
    let content = rig.read("f");
    assert!(content.len() >= 25, "{outcomes:?}");
    for (byte, outcome) in (0..).zip(outcomes) {
        let count = content.iter().filter(|it| **it == byte).count();
        match outcome {
            Ok(()) => assert_eq!(count, 1),
            // SeaweedFS faults now and then under contention, which leaves an outcome unknown.
            Err(error) => assert!(count <= 1 && error.to_string().contains("500"), "{error}"),
        }
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_large_append_that_is_overtaken_starts_again() {
    let (rig, rival) = (Rig::new(), value("rival", 9 * MIB));
    rig.write("f", value("old", 9 * MIB));
    let (key, mut pending) = (format!("{}/f", rig.config.prefix), Some(rival.clone()));
    rig.proxy.fail(move |request| {
        let completes = request.method == "POST" && request.target.contains("uploadId=");
        S3Server::shared().request("PUT", &key, &pending.take_if(|_| completes)?);
        None
    });
    block_on(rig.fs.write_with(&path("f"), "end".into(), WriteMode::Append)).unwrap();
    assert!(rig.read("f") == [&rival[..], b"end"].concat());
}
