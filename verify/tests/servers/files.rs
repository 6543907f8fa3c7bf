//! The file port.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use ragfs_verify::harness::{Client, Proxy, Response, S3Server, Server, Shell, Site, value};
use serde_json::{Value, json};

use crate::{SMALL, eventually};

for_both_shells!(
    files_are_written_read_moved_and_removed,
    bad_requests_name_their_cause,
    ranges_and_conditions,
    the_cache_shows_in_headers_and_metrics,
    a_miss_is_followed_by_a_hit,
    listings_and_searches,
    warm_reports_its_totals,
    large_files_stream_in_bounded_memory,
    an_unfinished_upload_changes_nothing,
    a_download_that_fails_breaks_the_connection,
    slow_readers_are_limited,
    web_pages_are_refused,
    a_token_is_required_once_it_is_named,
    a_port_that_needs_a_token_does_not_start_without_one,
    the_data_port_cannot_reach_cached_files,
);

const MIB: usize = 1 << 20;

/// A site with these files in its root.
pub fn site(shell: Shell, config: &str, files: &[(&str, &str)]) -> Site {
    let site = Site::new(shell, &format!("{SMALL}server.threads = 2\n{config}"));
    fs::create_dir(root(&site)).unwrap();
    for (name, content) in files {
        let path = root(&site).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    site
}

pub fn root(site: &Site) -> PathBuf {
    site.path().join("root")
}

pub fn command(site: &Site) -> Command {
    let mut command = site.command();
    command.args(["--root", "root"]);
    command
}

pub fn start(site: &Site) -> Server {
    Server::start(&mut command(site)).unwrap()
}

/// `request` is like `GET /v1/file?path=a`. It has a loopback `Host`, unless `headers` give one.
fn head(request: &str, headers: &[&str]) -> String {
    let has_host = headers.iter().any(|header| header.starts_with("host:"));
    let headers = headers.iter().copied().chain((!has_host).then_some("host: localhost"));
    headers.fold(format!("{request} HTTP/1.1\r\n"), |head, header| head + header + "\r\n") + "\r\n"
}

fn begin(server: &Server, request: &str, headers: &[&str]) -> Client {
    let mut client = Client::connect(server.files.unwrap());
    client.send(head(request, headers).as_bytes()).unwrap();
    client
}

fn ask(server: &Server, request: &str, headers: &[&str]) -> Response {
    let mut client = begin(server, request, headers);
    if request.starts_with("HEAD") { client.receive_head() } else { client.receive() }.unwrap()
}

fn put(server: &Server, path: &str, content: &[u8]) -> u16 {
    let length = format!("content-length: {}", content.len());
    let mut client = begin(server, &format!("PUT /v1/file?path={path}"), &[&length]);
    client.send(content).unwrap();
    client.receive().unwrap().status
}

fn parsed(response: &Response) -> Value {
    assert_eq!(response.header("content-type"), Some("application/json"));
    serde_json::from_slice(&response.body).unwrap()
}

fn get(server: &Server, target: &str) -> Value {
    let response = ask(server, &format!("GET /v1/{target}"), &[]);
    assert_eq!(response.status, 200, "{target}: {}", response.text());
    parsed(&response)
}

fn column(answer: &Value, name: &str) -> Vec<String> {
    let entries = answer["entries"].as_array().unwrap();
    entries.iter().map(|entry| entry[name].as_str().unwrap().into()).collect()
}

/// A request after which the server closes the connection.
fn raw(addr: SocketAddr, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(addr).unwrap();
    socket.write_all(head(request, &["connection: close"]).as_bytes()).unwrap();
    socket
}

/// A file is cached only once its timestamp is old enough to trust.
fn await_hit(server: &Server, path: &str) -> Response {
    let read = || ask(server, &format!("GET /v1/file?path={path}"), &[]);
    eventually("it is a hit", || read().header("cache-status") == Some("ragfs; hit"));
    read()
}

fn files_are_written_read_moved_and_removed(shell: Shell) {
    let site = site(shell, "", &[]);
    let server = start(&site);
    let status = |request| ask(&server, request, &[]).status;
    assert_eq!(put(&server, "a/b/c+%2B%D0%BA.html", b"one"), 201);
    assert_eq!(put(&server, "/a//b/./c+%2B%D0%BA.html", b"<two>"), 204);
    assert_eq!(fs::read(root(&site).join("a/b/c +к.html")).unwrap(), b"<two>");

    let response = ask(&server, "GET /v1/file?path=a/b/c+%2B%D0%BA.html", &[]);
    assert_eq!(response.text(), "<two>");
    assert_eq!(response.header("content-type"), Some("application/octet-stream"));
    assert_eq!(response.header("x-content-type-options"), Some("nosniff"));
    assert_eq!(response.header("cross-origin-resource-policy"), Some("same-origin"));

    assert_eq!(status("POST /v1/mkdir?path=x/y"), 404);
    assert_eq!(status("POST /v1/mkdir?path=x/y&parents=true"), 201);
    assert_eq!(status("POST /v1/rename?path=a/b&to=x/y/z"), 204);
    assert_eq!(column(&get(&server, "list?path=x/y/z"), "name"), ["c +к.html"]);
    assert_eq!(status("DELETE /v1/file?path=x"), 409);
    assert_eq!(status("DELETE /v1/file?path=x&recursive=true"), 204);
    assert_eq!(status("DELETE /v1/file?path=a"), 204);
    assert_eq!(fs::read_dir(root(&site)).unwrap().count(), 0);
    assert_eq!(server.metric(r#"ragfs_file_requests_total{operation="remove",status="204"}"#), 2);
    server.stop();
}

fn bad_requests_name_their_cause(shell: Shell) {
    let site = site(shell, "", &[("d/f", "text")]);
    let server = start(&site);
    for (request, status, kind, part) in [
        ("GET /v1/file?path=none", 404, "not_found", "/none"),
        ("GET /v1/tree?path=none", 404, "not_found", "/none"),
        ("POST /v1/warm?path=none&progress=true", 404, "not_found", "/none"),
        ("GET /v1/file?path=d", 409, "is_a_directory", "/d"),
        ("PUT /v1/file?path=d", 409, "is_a_directory", "/d"),
        ("GET /v1/list?path=d/f", 409, "not_a_directory", "/d/f"),
        ("POST /v1/mkdir?path=d", 409, "already_exists", "/d"),
        ("GET /v1/file?path=../ragfs.toml", 400, "invalid_path", ".."),
        ("GET /v1/file", 400, "bad_request", "no path"),
        ("GET /v1/file?path=%ff", 400, "bad_request", "UTF-8"),
        ("GET /v1/file?path=d/f&path=d/f", 400, "bad_request", "more than one path"),
        ("DELETE /v1/file?path=d/f&recursve=true", 400, "bad_request", "recursve"),
        ("DELETE /v1/file?path=d&recursive=yes", 400, "bad_request", "recursive"),
        ("GET /v1/tree?path=/&node_limit=-1", 400, "bad_request", "node_limit"),
        ("GET /v1/list?path=/&sort_by=size", 400, "bad_request", "sort_by"),
        ("GET /v1/list?path=/&pattern=a", 400, "bad_request", "pattern"),
        ("GET /v1/grep?path=/", 400, "bad_request", "no pattern"),
        ("GET /v1/grep?path=/&pattern=(", 400, "invalid_operation", "invalid"),
        ("POST /v1/rename?path=d", 400, "bad_request", "no to"),
        ("GET /v1/mkdir?path=e", 405, "method_not_allowed", "POST"),
        ("GET /d/f", 404, "no_route", "/v1/file"),
    ] {
        let response = ask(&server, request, &[]);
        let reason = parsed(&response);
        assert_eq!((response.status, reason["error"].as_str()), (status, Some(kind)), "{request}");
        assert!(reason["message"].as_str().unwrap().contains(part), "{request}: {reason}");
    }
    let date = "if-unmodified-since: Thu, 01 Jan 1970 00:00:00 GMT";
    for request in
        ["PUT /v1/file?path=d/f", "DELETE /v1/file?path=d/f", "POST /v1/rename?path=d/f&to=g"]
    {
        for header in ["if-match: \"a\"", "if-none-match: *", date] {
            let response = ask(&server, request, &[header]);
            assert_eq!(response.status, 400, "{request}, {header}");
            assert!(response.text().contains(header.split_once(':').unwrap().0));
        }
    }
    assert_eq!(fs::read(root(&site).join("d/f")).unwrap(), b"text");
}

fn ranges_and_conditions(shell: Shell) {
    let site = site(shell, "", &[("f", "0123456789")]);
    let server = start(&site);
    let read = |headers: &[&str]| ask(&server, "GET /v1/file?path=f", headers);
    for (range, status, content_range, content) in [
        ("2-4", 206, Some("bytes 2-4/10"), "234"),
        ("0-", 206, Some("bytes 0-9/10"), "0123456789"),
        ("8-99999999999999999999999", 206, Some("bytes 8-9/10"), "89"),
        ("-3", 206, Some("bytes 7-9/10"), "789"),
        ("-30", 206, Some("bytes 0-9/10"), "0123456789"),
        ("10-", 416, Some("bytes */10"), ""),
        ("-0", 416, Some("bytes */10"), ""),
        ("4-2", 200, None, "0123456789"),
        ("0-1,4-5", 200, None, "0123456789"),
    ] {
        let response = read(&[&format!("range: bytes={range}")]);
        assert_eq!((response.status, response.header("content-range")), (status, content_range));
        assert!(status == 416 || response.text() == content, "{range}");
    }

    eventually("it has an ETag", || read(&[]).header("etag").is_some());
    let whole = ask(&server, "HEAD /v1/file?path=f", &[]);
    assert_eq!(whole.header("content-length"), Some("10"));
    assert_eq!(whole.header("accept-ranges"), Some("bytes"));
    assert!(whole.header("last-modified").unwrap().ends_with(" GMT"));
    let etag = whole.header("etag").unwrap();
    let (if_none_match, if_range) =
        (format!("if-none-match: \"a\", W/{etag}"), format!("if-range: {etag}"));
    assert_eq!(read(&[&if_none_match]).status, 304);
    assert_eq!(read(&[&if_range, "range: bytes=0-1"]).text(), "01");
    put(&server, "f", b"abcdefghij");
    assert_eq!(read(&[&if_none_match]).text(), "abcdefghij");
    assert_eq!(read(&[&if_range, "range: bytes=0-1"]).text(), "abcdefghij");
}

fn the_cache_shows_in_headers_and_metrics(shell: Shell) {
    let site = site(shell, "", &[("f", "old")]);
    let server = start(&site);
    let first = ask(&server, "GET /v1/file?path=f", &[]);
    assert!(first.header("cache-status").unwrap().starts_with("ragfs; fwd="));
    assert_eq!(await_hit(&server, "f").text(), "old");
    let part = ask(&server, "GET /v1/file?path=f", &["range: bytes=1-"]);
    assert!(part.header("cache-status").unwrap().starts_with("ragfs; fwd=bypass; detail="));
    assert!(server.metric("ragfs_fs_hits_total") >= 2);
    assert!(server.metric(r#"ragfs_fs_provider_duration_seconds_count{operation="get"}"#) >= 2);
    server.stop();

    let server = start(&site);
    assert_eq!(ask(&server, "GET /v1/file?path=f", &[]).header("cache-status"), Some("ragfs; hit"));
    fs::write(root(&site).join("f"), "new").unwrap();
    assert_eq!(ask(&server, "GET /v1/file?path=f", &[]).text(), "new");
}

fn a_miss_is_followed_by_a_hit(shell: Shell) {
    let site = site(shell, "", &[("f", "text")]);
    let server = start(&site);
    let read = |headers: &[&str]| ask(&server, "GET /v1/file?path=f", headers);
    // A range goes past the cache, so this wait fills nothing.
    eventually("it can be cached", || read(&["range: bytes=1-"]).header("etag").is_some());
    for status in ["ragfs; fwd=miss", "ragfs; hit"] {
        let response = read(&[]);
        assert_eq!((&*response.text(), response.header("cache-status")), ("text", Some(status)));
    }
}

fn listings_and_searches(shell: Shell) {
    let files = [("b.md", "one\nNeedle\nthree\n"), ("d/a.md", "needle"), ("d/.hidden", "")];
    let site = site(shell, "", &files);
    let file = fs::File::open(root(&site).join("b.md")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(86_400)).unwrap();
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o640)).unwrap();
    let server = start(&site);
    let entry = json!({"name": "b.md", "path": "/b.md", "size": 17, "is_dir": false, "mode": 0o640,
        "mod_time": "1970-01-02T00:00:00Z"});
    assert_eq!(get(&server, "stat?path=b.md"), entry);
    assert_eq!(
        get(&server, "list?path=/&offset=1"),
        json!({"entries": [entry], "truncated": false})
    );
    assert_eq!(column(&get(&server, "tree?path=/"), "rel_path"), ["d", "d/a.md", "b.md"]);
    assert_eq!(
        column(&get(&server, "tree?path=d&show_hidden=true"), "path"),
        ["/d/.hidden", "/d/a.md"]
    );

    let page = get(&server, "glob?path=/&pattern=**/*.md&page_size=1");
    assert_eq!(
        (column(&page, "rel_path"), &page["truncated"]),
        (vec!["b.md".into()], &json!(true))
    );
    let token = page["next_token"].as_str().unwrap();
    let rest = get(&server, &format!("glob?path=/&pattern=**/*.md&continuation_token={token}"));
    assert_eq!(column(&rest, "rel_path"), ["d/a.md"]);

    let found = json!({"file": "a.md", "path": "/d/a.md", "line": 1, "content": "needle"});
    let expected = json!({"matches": [found], "count": 1, "truncated": false});
    assert_eq!(get(&server, "grep?path=d&pattern=needle"), expected);
    let cut = get(&server, "grep?path=/&pattern=needle&case_insensitive=true&node_limit=1");
    assert_eq!((&cut["count"], &cut["truncated"]), (&json!(1), &json!(true)));
    let near = get(&server, "grep?path=/&pattern=Needle&after_context=1");
    assert_eq!(near["matches"][0]["after_context"], json!([{"line": 3, "content": "three"}]));
}

fn warm_reports_its_totals(shell: Shell) {
    let site = site(shell, "", &[("a", "12"), ("d/b", "345"), ("large", &"x".repeat(2 * MIB))]);
    let server = start(&site);
    let totals = json!({"directories": 2, "files": 2, "bytes": 5, "skipped": 1, "done": true});
    assert_eq!(parsed(&ask(&server, "POST /v1/warm?path=/", &[])), totals);
    let reply = raw(server.files.unwrap(), "POST /v1/warm?path=/&progress=true");
    let reply = std::io::read_to_string(reply).unwrap();
    let lines: Vec<Value> = reply
        .lines()
        .filter(|line| line.starts_with('{'))
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!((&lines[0]["done"], lines.last()), (&json!(false), Some(&totals)));
}

fn large_files_stream_in_bounded_memory(shell: Shell) {
    let site = site(shell, "server.request_limits.max_body_bytes = 10", &[]);
    let server = start(&site);
    let before = server.process.peak_memory();
    let content = value("large", MIB + 1).repeat(96);
    assert_eq!(put(&server, "new/large", &content), 201);
    assert!(fs::read(root(&site).join("new/large")).unwrap() == content);
    assert_eq!(put(&server, "new/large", &content[1..]), 204);
    assert!(ask(&server, "GET /v1/file?path=new/large", &[]).body == content[1..]);
    let tail = ask(&server, "GET /v1/file?path=new/large", &["range: bytes=-3000000"]);
    assert!(tail.body == content[content.len() - 3_000_000..]);
    let peeked = ask(&server, "HEAD /v1/file?path=new/large", &[]);
    assert_eq!(peeked.header("content-length"), Some(&*(content.len() - 1).to_string()));
    assert_eq!(peeked.header("cache-status"), Some("ragfs; fwd=bypass; detail=head"));
    assert!(server.process.peak_memory() - before < 40 * MIB as u64);
}

fn an_unfinished_upload_changes_nothing(shell: Shell) {
    let site = site(shell, "server.request_limits.body_timeout_ms = 1000", &[("f", "old")]);
    let server = start(&site);
    let mut stalled = Vec::new();
    for (path, sent) in [("f", 10), ("f", 3 * MIB), ("new/f", 10), ("new/f", 3 * MIB)] {
        let [cut, left_open] = [(); 2].map(|()| {
            let request = format!("PUT /v1/file?path={path}");
            let mut client = begin(&server, &request, &["content-length: 9000000"]);
            client.send(&vec![b'x'; sent]).unwrap();
            client
        });
        drop(cut);
        stalled.push(left_open);
    }
    for mut client in stalled {
        let response = client.receive().unwrap();
        assert_eq!((response.status, &parsed(&response)["error"]), (408, &json!("timeout")));
    }
    eventually("all have ended", || server.metric("ragfs_requests_in_progress") == 0);
    eventually("nothing is left", || fs::read_dir(root(&site)).unwrap().count() == 1);
    assert_eq!(ask(&server, "GET /v1/file?path=f", &[]).text(), "old");
}

fn a_download_that_fails_breaks_the_connection(shell: Shell) {
    let site = site(shell, "", &[]);
    let file = fs::File::create(root(&site).join("f")).unwrap();
    file.set_len(1 << 30).unwrap();
    let server = start(&site);
    let mut socket = raw(server.files.unwrap(), "GET /v1/file?path=f");
    let mut start = [0; 1000];
    socket.read_exact(&mut start).unwrap();
    assert!(String::from_utf8_lossy(&start).contains("content-length: 1073741824\r\n"));
    file.set_len(0).unwrap();
    assert!(std::io::copy(&mut socket, &mut std::io::sink()).unwrap_or(0) < 1 << 29);
    eventually("it has ended", || server.metric("ragfs_requests_in_progress") == 0);
}

fn slow_readers_are_limited(shell: Shell) {
    let limits = "[server.request_limits]\nmax_body_bytes = 1\nmax_inflight_body_bytes = '1200 KiB'
        max_concurrent_requests = 2\nmax_connections = 20\nbody_timeout_ms = 60000";
    let site = site(shell, limits, &[("f", &"line\n".repeat(MIB / 5)), ("small", "small")]);
    fs::write(root(&site).join("large"), vec![0; 32 * MIB]).unwrap();
    let server = start(&site);
    let overload = |request| {
        let reason = parsed(&ask(&server, request, &[]));
        assert_eq!(reason["error"], "overloaded");
        reason["message"].as_str().unwrap().to_owned()
    };
    let mut reader = begin(&server, "GET /v1/file?path=large", &[]);
    assert_eq!(reader.receive_head().unwrap().status, 200);
    assert!(overload("GET /v1/file?path=f").contains("max_inflight_body_bytes"));
    assert_eq!(ask(&server, "GET /v1/file?path=small", &[]).text(), "small");
    drop(reader);
    eventually("its memory is free", || server.metric("ragfs_download_bytes") == 0);
    assert_eq!(ask(&server, "GET /v1/file?path=f", &[]).status, 200);

    let _uploads = [(); 2].map(|()| begin(&server, "PUT /v1/file?path=g", &["content-length: 1"]));
    eventually("both are in", || server.metric("ragfs_requests_in_progress") == 2);
    assert!(overload("GET /v1/stat?path=f").contains("max_concurrent_requests"));
    eventually("the others have closed", || server.metric("ragfs_connections") == 2);
    let _idle: Vec<_> = (2..20).map(|_| server.client()).collect();
    eventually("all are in", || server.metric("ragfs_connections") == 20);
    let refusal = Client::connect(server.files.unwrap()).receive().unwrap();
    assert_eq!(parsed(&refusal)["message"], "all of max_connections are in use");
}

fn web_pages_are_refused(shell: Shell) {
    let site = site(shell, "", &[("f", "text")]);
    let server = start(&site);
    for header in ["host: LOCALHOST:1", "host: 127.0.0.2", "host: [::1]:1", "sec-fetch-site: none"]
    {
        assert_eq!(ask(&server, "GET /v1/file?path=f", &[header]).status, 200, "{header}");
    }
    for header in [
        "host: page.test",
        "host: localhost.page.test",
        "host: 127.0.0.1.page.test:7650",
        "host: 0.0.0.0",
        "origin: null",
        "origin: http://localhost",
        "sec-fetch-site: cross-site",
        "sec-fetch-site: same-origin",
    ] {
        for method in ["GET", "DELETE", "OPTIONS"] {
            let response = ask(&server, &format!("{method} /v1/file?path=f"), &[header]);
            assert_eq!(response.status, 403, "{method}, {header}");
            assert!(response.headers.iter().all(|(name, _)| !name.starts_with("access-control")));
        }
    }
    assert!(root(&site).join("f").exists());
}

fn a_token_is_required_once_it_is_named(shell: Shell) {
    let site = site(shell, "server.token_env = 'SECRET'", &[("f", "text")]);
    let server = Server::start(command(&site).env("SECRET", "s3same\n").env("RUST_LOG", "trace"));
    let server = server.unwrap();
    let read = |headers: &[&str]| ask(&server, "GET /v1/file?path=f", headers);
    assert_eq!(read(&[]).header("www-authenticate"), Some("Bearer"));
    for wrong in ["Bearer", "Bearer s3sam", "Bearer s3samee", "Basic s3same", "s3same"] {
        assert_eq!(read(&[&format!("authorization: {wrong}")]).status, 401, "{wrong}");
    }
    assert_eq!(read(&["authorization: bearer s3same", "host: files.test"]).text(), "text");
    assert!(!server.log().contains("s3sam"));
}

fn a_port_that_needs_a_token_does_not_start_without_one(shell: Shell) {
    let site = site(shell, "", &[]);
    let (addr, token_env) =
        ("RAGFS_CONFIG_SERVER_LISTEN_FILES_ADDR", "RAGFS_CONFIG_SERVER_TOKEN_ENV");
    for (env, cause) in [
        (&[(addr, "0.0.0.0:0")][..], "set server.token_env"),
        (&[(token_env, "NO_SUCH_VARIABLE")], "is not set"),
        (&[(token_env, "SECRET"), ("SECRET", " ")], "is empty"),
    ] {
        let refusal = Server::start(command(&site).envs(env.iter().copied())).err().unwrap();
        assert!(refusal.contains(cause) && refusal.lines().count() == 1, "{refusal}");
    }
    assert!(!site.data_dir().exists());
    assert_eq!(site.start().files, None);
}

fn the_data_port_cannot_reach_cached_files(shell: Shell) {
    let site = site(shell, "", &[("f", "private text")]);
    let server = start(&site);
    await_hit(&server, "f");
    server.stop();

    // The keys are taken from the store's own file, so that they are the real ones.
    let stored = fs::read(site.data_dir().join(ragfs_host::DATA_FILE)).unwrap();
    let starts = (0..stored.len()).filter(|&at| stored[at..].starts_with(b"ragfs:v1:"));
    let is_plain = |byte: &&u8| byte.is_ascii_alphanumeric() || b":-_".contains(byte);
    let texts: Vec<String> = starts
        .map(|at| stored[at..].iter().take_while(is_plain).map(|&byte| byte as char).collect())
        .collect();
    assert!(texts.iter().any(|text| text.contains(":file:")));

    let server = start(&site);
    let mut client = server.client();
    // A key runs on into its value, so try each length.
    for key in texts.iter().flat_map(|text| (9..=text.len()).map(|len| &text[..len])) {
        assert_eq!(client.get(key), None);
        assert_eq!(client.request("GET", &format!("/%FF{key}"), &[]).status, 400);
        client.put(key, "forged");
    }
    let response = ask(&server, "GET /v1/file?path=f", &[]);
    assert_eq!(
        (&*response.text(), response.header("cache-status")),
        ("private text", Some("ragfs; hit"))
    );
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_bucket_is_served_under_tokio() {
    a_bucket_is_served(Shell::Tokio);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_bucket_is_served_under_glommio() {
    a_bucket_is_served(Shell::Glommio);
}

fn a_bucket_is_served(shell: Shell) {
    let (site, s3) = (site(shell, "", &[]), S3Server::shared());
    let proxy = Proxy::start(s3.addr());
    let config = proxy.route(s3.config());
    let bucket = json!({"bucket": config.bucket, "endpoint": config.endpoint, "prefix": config.prefix,
        "region": config.region, "access_key": config.access_key, "secret_key": config.secret_key});
    let cache = json!({"enabled": true, "provider": "store"});
    let ov_conf = json!({"storage": {"agfs": {"backend": "s3", "s3": bucket, "cache": cache}}});
    fs::write(site.path().join("ov.conf"), ov_conf.to_string()).unwrap();
    let server = Server::start(site.command().args(["--config", "ov.conf"])).unwrap();

    let large = value("large", 20 * MIB);
    assert_eq!((put(&server, "a/small", b"text"), put(&server, "b/large", &large)), (201, 201));
    assert_eq!(await_hit(&server, "a/small").text(), "text");
    let mut cut = begin(&server, "PUT /v1/file?path=b/large", &["content-length: 90000000"]);
    cut.send(&large[MIB..]).unwrap();
    drop(cut);
    eventually("it has ended", || server.metric("ragfs_requests_in_progress") == 0);
    assert!(ask(&server, "GET /v1/file?path=b/large", &[]).body == large);

    proxy.take_requests();
    assert_eq!(ask(&server, "HEAD /v1/file?path=b/large", &[]).status, 200);
    assert!(proxy.take_requests().iter().all(|request| request.operation() != "GET"));
    assert!(!server.log().contains(&config.secret_key));
    server.stop();
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_bucket_is_a_root_with_the_aws_variables() {
    let (site, s3) = (site(Shell::Tokio, "", &[]), S3Server::shared());
    let config = s3.config();
    let mut command = site.command();
    command.args(["--root", &format!("s3://{}/{}", config.bucket, config.prefix)]);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"AWS_") {
            command.env_remove(name);
        }
    }
    command.env("AWS_ENDPOINT_URL", &config.endpoint).env("AWS_REGION", &config.region);
    command.env("AWS_ACCESS_KEY_ID", &config.access_key);
    let server = Server::start(command.env("AWS_SECRET_ACCESS_KEY", &config.secret_key)).unwrap();

    let key = |name| format!("{}/{name}", config.prefix);
    assert_eq!(s3.request("PUT", &key("theirs"), b"one").status, 200);
    assert_eq!(await_hit(&server, "theirs").text(), "one");
    assert_eq!(put(&server, "a@b", b"two"), 201);
    assert_eq!(s3.request("GET", &key("a%40b"), b"").text(), "two");
    assert!(!server.log().contains(&config.secret_key));
    server.stop();
}
