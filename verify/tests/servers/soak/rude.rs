//! Clients that stop halfway, never read, talk nonsense, or ask for ever new names.

use std::thread;
use std::time::{Duration, Instant};

use ragfs_verify::harness::{Client, RespClient, Server};
use ragfs_verify::history::History;

/// Each stays for up to this long, so some leave first and some outstay `body_timeout_ms`.
const MAX_STAY_MILLIS: u64 = 16_000;

pub fn pester(server: &Server, end: Instant) {
    let (data, resp, files) = (server.data, server.resp.unwrap(), server.files.unwrap());
    let (mut rng, mut stalled) = (fastrand::Rng::with_seed(0), Vec::new());
    let half = |request: Vec<u8>| request[..request.len() / 2].to_vec();
    let (large, get_large) = (vec![0; 1 << 20], Client::encode("GET", "/large", &[]));
    while Instant::now() < end {
        // If any of a cut write were kept, the key's readers would get foreign bytes.
        let (key, new) = (History::name(rng.usize(..4)), rng.u64(..));
        let (junk, file) = (&large[..rng.usize(..100_000)], format!("/v1/file?path={key}"));
        let (port, bytes) = match rng.u8(..12) {
            0 => (data, Vec::new()),
            1 => (data, half(Client::encode("PUT", &format!("/{key}"), junk))),
            2 => (files, half(Client::encode("PUT", &file, junk))),
            3 => (resp, half(RespClient::encode(&[b"SET", key.as_bytes(), junk]))),
            4 => (data, get_large.repeat(4)),
            5 => (resp, RespClient::encode(&["GET", "large"]).repeat(4)),
            6 => (data, Client::encode("PUT", "/large", &large)),
            7 => ([data, resp, files][rng.usize(..3)], b"*\x01\r\n\r\n".to_vec()),
            8 => (data, Client::encode("PUT", &format!("/{new}"), b"once")),
            9 => (resp, format!("UNKNOWN-{new}\r\nFLUSH").into_bytes()),
            10 => (files, Client::encode("GET", &format!("/v1/file?path={new}"), &[])),
            _ => (files, Client::encode("GET", &format!("/v1/grep?path=/&pattern={new}"), &[])),
        };
        let mut client = Client::connect(port);
        client.send(&bytes).expect("the server reads");
        let stay = Duration::from_millis(rng.u64(..MAX_STAY_MILLIS) >> rng.u32(..3).pow(3));
        stalled.push((client, Instant::now() + stay));
        thread::sleep(Duration::from_millis(100));
        stalled.retain(|(_, leaves)| Instant::now() < *leaves);
    }
}
