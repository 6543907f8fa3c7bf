//! A server that is wrongly set up, faulty or gone.

use std::net::TcpListener;

use ragfs_fs::{ByteRange, WriteMode};
use ragfs_verify::harness::{ProxyFault, value};

use super::*;

fn errors(fs: &S3Fs) -> [ragfs_fs::Error; 6] {
    let (root, file) = (path("/"), path("d/f"));
    block_on(async {
        [
            fs.stat(&root).await.unwrap_err(),
            fs.list(&root).await.unwrap_err(),
            fs.stat(&file).await.unwrap_err(),
            fs.read(&file).await.unwrap_err(),
            fs.write(&path("f"), Bytes::new()).await.unwrap_err(),
            fs.remove_all(&file).await.unwrap_err(),
        ]
    })
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_missing_bucket_or_a_wrong_key_is_named() {
    for error in errors(&Rig::with(|config| config.bucket = "missing".into()).fs) {
        assert_eq!(error.kind(), ErrorKind::Backend);
        assert!(error.to_string().contains("the bucket doesn't exist"), "{error}");
    }
    for error in errors(&Rig::with(|config| config.secret_key = "hush".into()).fs) {
        assert_eq!(error.kind(), ErrorKind::PermissionDenied);
        assert!(error.to_string().contains("credentials") && !error.to_string().contains("hush"));
    }
}

#[test]
fn an_endpoint_that_hangs_up_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = S3Config {
        bucket: "b".into(),
        endpoint: format!("http://{}", listener.local_addr().unwrap()),
        access_key: "key".into(),
        secret_key: "secret".into(),
        ..S3Config::default()
    };
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let fs = S3Fs::new(&config).unwrap();
    let error = block_on(fs.read(&path("f"))).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Backend && error.to_string().contains("no answer"),
        "{error}"
    );
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_silent_server_times_out() {
    let rig = Rig::new();
    rig.proxy.fail(|_| Some(ProxyFault::Silence));
    let error = block_on(rig.fs.read(&path("f"))).unwrap_err();
    assert!(error.kind() == ErrorKind::Backend && error.to_string().contains("timed out"));
    assert_eq!(rig.operations(), ["GET"]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn passing_faults_are_retried_but_not_for_ever() {
    let rig = Rig::new();
    let mut seen = std::collections::HashSet::new();
    rig.proxy.fail(move |it| seen.insert(format!("{it:?}")).then_some(ProxyFault::Status(503)));
    rig.write("f", "x");
    assert_eq!(rig.read("f"), "x");
    rig.operations();
    rig.proxy.fail(|_| Some(ProxyFault::Status(500)));
    assert_eq!(kind(rig.fs.read(&path("f"))), ErrorKind::Backend);
    assert!((2..=4).contains(&rig.operations().len()));
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_error_counts_by_its_code_even_after_a_200() {
    let rig = Rig::new();
    let fail_once = |part: &'static str, status, code| {
        let mut fault = Some(ProxyFault::Code(status, code));
        rig.proxy.fail(move |it| {
            fault.take_if(|_| it.method != "HEAD" && it.method != "GET" && it.target.contains(part))
        });
    };
    for (status, code) in [(400, "RequestTimeout"), (409, "OperationAborted"), (200, "SlowDown")] {
        fail_once("/from", status, code);
        rig.write("from", code);
        fail_once("/to", status, code);
        block_on(rig.fs.rename(&path("from"), &path("to"))).unwrap();
        assert_eq!(rig.read("to"), code);
    }
    fail_once("/from", 200, "NoSuchBucket");
    assert_eq!(kind(rig.fs.rename(&path("to"), &path("from"))), ErrorKind::Backend);
    fail_once("/to", 200, "PreconditionFailed");
    block_on(rig.fs.write_with(&path("to"), "!".into(), WriteMode::Append)).unwrap();
    assert_eq!(rig.read("to"), "SlowDown!");

    let lookalike = "<Error><Code>SlowDown</Code></Error>";
    rig.write("file", lookalike);
    assert_eq!(rig.read("file"), lookalike);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_page_that_a_redirect_leads_to_is_neither_a_file_nor_a_stored_write() {
    let rig = Rig::new();
    rig.proxy.fail(|request| match request.operation() {
        _ if request.target == "/login" => Some(ProxyFault::Status(200)),
        "GET" | "PUT" => Some(ProxyFault::Redirect),
        _ => None,
    });
    let read = block_on(rig.fs.read(&path("f"))).unwrap_err();
    for error in [read, block_on(rig.fs.write(&path("f"), "x".into())).unwrap_err()] {
        assert!(error.to_string().contains("302 Found: check the region and the"), "{error}");
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_key_that_xml_cannot_hold_is_deleted_by_itself() {
    let rig = Rig::new();
    rig.raw("PUT", "dir/a%EF%BF%BF", b"x");
    block_on(rig.fs.remove_all(&path("dir"))).unwrap();
    assert_eq!(rig.raw("HEAD", "dir/a%EF%BF%BF", b"").status, 404);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_append_whose_answer_is_lost_is_not_made_twice() {
    let rig = Rig::new();
    rig.write("f", "a");
    rig.proxy.fail(|request| (request.method == "PUT").then_some(ProxyFault::LostAnswer));
    rig.operations();
    let file = path("f");
    assert_eq!(kind(rig.fs.write_with(&file, "b".into(), WriteMode::Append)), ErrorKind::Backend);
    assert_eq!(rig.operations().iter().filter(|it| *it == "PUT").count(), 1);
    assert_eq!(rig.read("f"), "ab");
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_rename_that_fails_midway_loses_no_file() {
    for (failing, intact) in [("/to/sub/7", "from"), ("?delete=", "to")] {
        let rig = Rig::new();
        for number in 0..10 {
            rig.raw("PUT", &format!("from/sub/{number}"), &[number]);
        }
        rig.proxy.fail(move |it| it.target.ends_with(failing).then_some(ProxyFault::Status(403)));
        assert_eq!(kind(rig.fs.rename(&path("from"), &path("to"))), ErrorKind::Backend);
        for number in 0..10 {
            assert_eq!(rig.read(&format!("{intact}/sub/{number}")), [number][..]);
        }
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_broken_download_resumes_but_never_in_another_version() {
    let (rig, content) = (Rig::new(), value("old", 2 * MIB));
    rig.write("f", content.clone());
    let [first, second] = [(); 2].map(|()| {
        let mut fault = Some(ProxyFault::CutAnswer(10_000));
        rig.proxy.fail(move |_| fault.take());
        block_on(rig.fs.open(&path("f"), ByteRange::ALL)).unwrap().body
    });
    assert!(block_on(first.collect()).unwrap() == content);
    rig.write("f", value("new", 2 * MIB));
    assert_eq!(kind(second.collect()), ErrorKind::Backend);
}
