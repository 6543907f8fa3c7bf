//! The data port's API.

use ragfs_verify::harness::{Client, Shell, Site, value};

use crate::{SMALL, eventually};

for_both_shells!(
    statuses_and_bodies_are_those_of_percas,
    both_routes_reach_the_same_exact_keys,
    bad_requests_name_their_cause_and_change_nothing,
    a_value_lives_for_its_ttl,
    chunked_pipelined_and_expecting_uploads_work,
);

fn statuses_and_bodies_are_those_of_percas(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    let mut client = server.client();
    for (method, body, status, text) in [
        ("GET", "", 404, "404 Not Found"),
        ("HEAD", "", 404, ""),
        ("PUT", "", 201, "201 Created"),
        ("GET", "", 200, ""),
        ("PUT", "hello", 201, "201 Created"),
        ("GET", "", 200, "hello"),
        ("HEAD", "", 200, ""),
        ("POST", "", 405, "method not allowed"),
        ("DELETE", "", 204, ""),
        ("DELETE", "", 204, ""),
        ("GET", "", 404, "404 Not Found"),
    ] {
        for target in ["/notes/today", "/v1/cache?key=other"] {
            let response = client.request(method, target, body.as_bytes());
            assert_eq!(
                (response.status, response.text().as_str()),
                (status, text),
                "{method} {target}"
            );
            let content_type =
                if status == 200 { "application/octet-stream" } else { "text/plain" };
            assert_eq!(response.header("content-type"), (status != 204).then_some(content_type));
        }
    }
}

fn both_routes_reach_the_same_exact_keys(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    let mut client = server.client();
    let longest = "%D0%BA".repeat(2048);
    let spellings = [
        ("", ""),
        ("/a", "%2Fa"),
        ("a/../b", "a/../b"),
        ("a%20b", "a+b"),
        ("a+b", "a%2Bb"),
        (&longest, &longest),
    ];
    spellings.iter().for_each(|(path, _)| client.put(path, path));
    for (path, query) in spellings {
        assert_eq!(client.get(&format!("v1/cache?key={query}")).unwrap(), path.as_bytes());
    }
}

fn bad_requests_name_their_cause_and_change_nothing(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    server.client().put("k", "old");
    let long_key = format!("/{}", "k".repeat(4097));
    for (method, target, len, status, cause) in [
        ("PUT", "/v1/cache", 3, 400, "no key"),
        ("GET", "/v1/cache?key=k&key=k", 0, 400, "more than one key"),
        ("PUT", "/v1/cache?key=k&ttl=soon", 3, 400, "ttl must be"),
        ("GET", "/%ff", 0, 400, "not UTF-8"),
        ("PUT", &long_key, 3, 400, "4097 bytes"),
        ("DELETE", &long_key, 0, 400, "4097 bytes"),
        ("GET", &long_key, 0, 404, "Not Found"),
        // The client sends all of each body before it reads the reply.
        ("PUT", "/k", 2 << 20, 413, "the store takes at most 2097119"),
        ("PUT", "/k", (16 << 20) + 1, 413, "max_body_bytes"),
    ] {
        let response = server.client().request(method, target, &vec![0; len]);
        assert!(
            response.status == status && response.text().contains(cause),
            "{}",
            response.text()
        );
    }
    let mut broken = server.client();
    broken
        .send(b"PUT /k HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n3\r\nnew\r\nnonsense\r\n")
        .unwrap();
    assert_eq!(broken.receive().unwrap().status, 400);
    server.client().send(b"PUT /k HTTP/1.1\r\ncontent-length: 10\r\n\r\nnew").unwrap();
    eventually("the cut upload is refused", || {
        server.metric("ragfs_requests_total{operation=\"put\",status=\"400\"}") == 5
    });
    assert_eq!(server.client().get("k").unwrap(), b"old");
}

fn a_value_lives_for_its_ttl(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    let mut client = server.client();
    client.put("v1/cache?key=lasting&ttl=18446744073709551615", "long");
    client.put("v1/cache?key=brief&ttl=1", "short");
    std::thread::sleep(std::time::Duration::from_millis(1_010));
    assert_eq!((client.get("brief"), client.get("lasting")), (None, Some(b"long".into())));
}

fn chunked_pipelined_and_expecting_uploads_work(shell: Shell) {
    let site = Site::new(shell, SMALL);
    let server = site.start();
    let mut client = server.client();
    client
        .send(
            b"PUT /k HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
        )
        .unwrap();
    client.send(&Client::encode("GET", "/k", &[])).unwrap();
    assert_eq!(
        (client.receive().unwrap().status, client.receive().unwrap().body),
        (201, b"abc".into())
    );

    let large = value("large", 2_000_000);
    client
        .send(b"PUT /k HTTP/1.1\r\nexpect: 100-continue\r\ncontent-length: 2000000\r\n\r\n")
        .unwrap();
    assert_eq!(client.receive().unwrap().status, 100);
    client.send(&large).unwrap();
    assert_eq!(client.receive().unwrap().status, 201);
    assert!(client.get("k") == Some(large));
}
