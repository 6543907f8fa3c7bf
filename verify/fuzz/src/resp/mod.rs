//! A client's bytes go to a real connection twice: all at once, and in pieces.

mod socket;

use std::rc::Rc;

use bytes::Bytes;
use futures_lite::future::block_on;
use ragfs_host::{Options, Store};
use ragfs_service::RespPort;
use ragfs_service::config::Config;

use self::socket::{Bare, Socket};
use crate::input::Input;
use crate::within_memory;

const MAX_BODY_BYTES: usize = 80_000;
/// About the sizes of a connection's buffers, and of the longest value and command.
const LONG: [usize; 6] = [4096, 31 << 10, 32 << 10, 64 << 10, MAX_BODY_BYTES, 1 << 20];
const MAX_REQUEST_BYTES: usize = 3 << 19;
/// The longest command, and the two spools as they grow.
const MAX_MEMORY: usize = 16 << 20;

thread_local! {
    /// One that is open to all, and one with a token.
    static PORTS: [(RespPort<Bare>, Store); 2] = [None, Some("hush")].map(start);
}

/// The replies are well formed and the same either way, and all memory is given back.
pub fn resp(input: &[u8]) {
    let (input_len, mut input) = (input.len(), Input::new(input));
    let (has_token, seed) = (input.below(8) == 7, input.any::<u8>());
    let requests = Bytes::from(expand(input.rest()));
    let words: Vec<u8> = requests
        .iter()
        .filter(|&&byte| !b"v\"'\\".contains(&byte))
        .map(u8::to_ascii_lowercase)
        .collect();
    let has = |word: &str| words.windows(word.len()).any(|part| part == word.as_bytes());
    // Each has the node rest for 0.1 s, so few inputs get to have one.
    if has("flush") && input_len > 40 {
        return;
    }
    let [whole, chopped] = [None, Some(fastrand::Rng::with_seed(seed.into()))].map(|chopper| {
        let replies = Rc::default();
        let socket = Socket { requests: requests.clone(), replies: Rc::clone(&replies), chopper };
        PORTS.with(|ports| {
            let (port, store) = &ports[usize::from(has_token)];
            block_on(store.clear()).expect("the store is open");
            assert_eq!(within_memory(MAX_MEMORY, || block_on(port.serve(socket))), 0);
        });
        replies.take()
    });
    let shown =
        |replies: &[u8]| replies[replies.len().saturating_sub(300)..].escape_ascii().to_string();
    assert_eq!(count(&whole), count(&chopped), "{}\n{}", shown(&whole), shown(&chopped));
    // Times and a connection's id differ, and an `\x` can spell any word.
    let may_differ = ["x", "info", "client", "hello"].into_iter().any(has);
    assert!(may_differ || whole == chopped, "{}\n{}", shown(&whole), shown(&chopped));
}

fn start(token: Option<&str>) -> (RespPort<Bare>, Store) {
    let (dir, mut config) = (tempfile::tempdir().expect("there is room"), Config::default());
    config.server.dir = dir.path().into();
    config.server.request_limits.max_body_bytes = MAX_BODY_BYTES;
    let mut options = Options::in_memory();
    options.memory_capacity = Some(1 << 20);
    let store = Store::open(&options).expect("the sizes fit");
    (RespPort::new(&config, store.clone(), token).expect("the node starts"), store)
}

/// Lets short inputs stand for long and well-framed ones. Other bytes stand for themselves.
fn expand(mut script: &[u8]) -> Vec<u8> {
    let mut requests = Vec::new();
    let long =
        |n: u8| vec![b'v'; LONG[usize::from(n % 8) % LONG.len()] + 8 - usize::from(n / 8) * 2];
    while requests.len() < MAX_REQUEST_BYTES {
        script = match *script {
            [] => break,
            [0xff, n, ref rest @ ..] => {
                requests.extend(long(n));
                rest
            }
            // The words up to the end of the line, as a frame.
            [0xfe, ref rest @ ..] => {
                let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
                let word = |word: &[u8]| if let &[0xff, n] = word { long(n) } else { word.into() };
                let words: Vec<_> = line.split(|&byte| byte == b' ').take(8).map(word).collect();
                requests.extend(format!("*{}\r\n", words.len()).bytes());
                for word in words {
                    requests.extend(
                        [format!("${}\r\n", word.len()).as_bytes(), &word, b"\r\n"].concat(),
                    );
                }
                rest.get(line.len() + 1..).unwrap_or_default()
            }
            // The last few bytes, many times over.
            [0xfd, n, ref rest @ ..] => {
                let start = requests.len().saturating_sub(usize::from(n));
                requests.extend(requests[start..].repeat(130));
                rest
            }
            [byte, ref rest @ ..] => {
                requests.push(byte);
                rest
            }
        };
    }
    requests
}

/// The number of replies, which must all be whole.
fn count(mut replies: &[u8]) -> usize {
    let (mut count, mut owed) = (0, 0);
    while let Some(end) = replies.iter().position(|byte| b"\r\n".contains(byte)) {
        let (line, rest) = replies.split_at(end);
        replies = rest.strip_prefix(b"\r\n").expect("a line ends with CRLF");
        let number = || str::from_utf8(&line[1..]).ok().and_then(|text| text.parse::<usize>().ok());
        (count, owed) = if owed == 0 { (count + 1, 0) } else { (count, owed - 1) };
        match line {
            [b'+' | b'-' | b':', ..] | b"_" | b"$-1" => {}
            [b'*', ..] => owed += number().expect("an array has a count"),
            [b'%', ..] => owed += 2 * number().expect("a map has a count"),
            [b'$' | b'=', ..] => {
                let rest = &replies[number().expect("a string has a length")..];
                replies = rest.strip_prefix(b"\r\n").expect("a string ends with CRLF");
            }
            _ => panic!("no reply starts with {}", line.escape_ascii()),
        }
    }
    assert!(replies.is_empty() && owed == 0, "the last reply is cut short");
    count
}
