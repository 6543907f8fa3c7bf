//! What is in the bucket, as other tools see it.

use super::*;

#[test]
#[ignore = "needs SeaweedFS"]
fn a_marker_is_as_its_mode_says() {
    // SeaweedFS keeps only a marker's MD5.
    for (mode, md5) in [
        (DirectoryMarkerMode::Empty, "\"d41d8cd98f00b204e9800998ecf8427e\""),
        (DirectoryMarkerMode::Nonempty, "\"68b329da9893e34099c7d8ad5cb9c940\""),
    ] {
        let rig = Rig::with(|config| config.directory_marker_mode = mode);
        block_on(rig.fs.mkdir(&path("d"))).unwrap();
        assert_eq!(rig.raw("HEAD", "d/", b"").header("etag"), Some(md5));
        assert!(rig.names("/") == ["d"] && rig.names("d").is_empty());
        block_on(rig.fs.remove(&path("d"))).unwrap();
        assert_eq!(rig.raw("HEAD", "d/", b"").status, 404);
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn with_no_markers_a_write_needs_no_parent() {
    let rig = Rig::with(|config| config.directory_marker_mode = DirectoryMarkerMode::None);
    block_on(rig.fs.mkdir_all(&path("a/b"))).unwrap();
    assert!(!rig.operations().contains(&"PUT".into()));
    rig.write("a/b/f", "x");
    assert_eq!(rig.names("a"), ["b"]);
    assert_eq!(kind(rig.fs.write(&path("a/b/f/g/h"), Bytes::new())), ErrorKind::NotADirectory);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn keys_imply_directories_which_outlast_them() {
    let rig = Rig::new();
    rig.raw("PUT", "a/b/f", b"x");
    assert!(block_on(rig.fs.stat(&path("a/b"))).unwrap().is_dir);
    assert_eq!(kind(rig.fs.read(&path("a"))), ErrorKind::IsADirectory);
    block_on(rig.fs.rename(&path("a"), &path("z"))).unwrap();
    assert_eq!(rig.names("/"), ["z"]);
    block_on(rig.fs.remove(&path("z/b/f"))).unwrap();
    assert!(rig.names("z") == ["b"] && rig.names("z/b").is_empty());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn any_name_works_and_none_is_an_alias() {
    let mut names =
        ["a?", "a!3F", "a!213F", "hi!", " a b ", "%2F+#@", "<&>'\"", "日本é", "x\u{1}\ny"];
    names.sort_unstable();
    for (chosen, key) in [("?#%+@", "a%213F"), ("", "a%3F")] {
        let rig = Rig::with(|config| config.normalize_encoding_chars = chosen.into());
        for name in names {
            block_on(rig.fs.mkdir_all(&path(&format!("d/{name}")))).unwrap();
            rig.write(&format!("d/{name}/{name}"), name);
        }
        assert_eq!(rig.raw("GET", &format!("d/{key}/{key}"), b"").text(), "a?");
        block_on(rig.fs.rename(&path("d"), &path("e"))).unwrap();
        assert_eq!(rig.names("e"), names);
        for name in names {
            assert_eq!(rig.names(&format!("e/{name}")), [name]);
            assert_eq!(rig.read(&format!("e/{name}/{name}")), name);
        }
        block_on(rig.fs.remove_all(&path("e"))).unwrap();
        assert!(rig.names("/").is_empty());
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn an_odd_key_does_not_break_its_directory() {
    let rig = Rig::new();
    for key in ["d/plain", "d/%01", "d/not%3Fencoded"] {
        assert_eq!(rig.raw("PUT", key, b"x").status, 200);
    }
    assert_eq!(rig.names("d"), ["\u{1}", "plain"]);
    block_on(rig.fs.rename(&path("d"), &path("e"))).unwrap();
    assert_eq!(rig.raw("GET", "e/not%3Fencoded", b"").text(), "x");
    assert_eq!(kind(rig.fs.stat(&path(&"name/".repeat(240)))), ErrorKind::InvalidPath);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn content_types_are_detected_if_asked_for() {
    // Asking SeaweedFS would prove nothing, as it makes guesses of its own.
    for (detects, expected) in
        [(true, &["application/json", "image/png"][..]), (false, &["application/octet-stream"])]
    {
        let rig = Rig::with(|config| config.auto_detect_content_type = detects);
        rig.write("f.json", "{}");
        block_on(rig.fs.rename(&path("f.json"), &path("f.png"))).unwrap();
        let sent = rig.proxy.take_requests().into_iter().filter_map(|it| it.content_type);
        assert_eq!(Vec::from_iter(sent), expected);
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn batch_delete_can_be_switched_off() {
    for (is_disabled, unused) in [(true, "POST"), (false, "DELETE")] {
        let rig = Rig::with(|config| config.disable_batch_delete = is_disabled);
        for key in ["d/f", "d/sub/f", "dd"] {
            rig.raw("PUT", key, b"x");
        }
        block_on(rig.fs.remove_all(&path("d"))).unwrap();
        assert!(!rig.operations().contains(&unused.into()));
        assert_eq!(rig.names("/"), ["dd"]);
    }
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_identity_is_the_endpoint_bucket_and_prefix() {
    let rig = Rig::with(|config| {
        config.endpoint = config.endpoint.replace("http://", "");
        (config.use_ssl, config.prefix) = (false, format!("/{}/a b/", config.prefix));
    });
    rig.write("f", "x");
    let (addr, prefix) = (rig.proxy.addr(), &rig.config.prefix);
    assert_eq!(rig.fs.backend().identity, format!("http://{addr}/ragfs{prefix}"));
    assert_eq!(rig.names("/"), ["f"]);
}
