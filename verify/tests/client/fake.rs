//! A port that answers as it is told to, and remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use crate::url;

#[derive(Clone)]
pub struct Seen {
    /// The request line and the headers.
    pub head: String,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    /// Sent to every request. Empty is silence.
    answer: String,
    seen: Vec<Seen>,
    connections: Vec<TcpStream>,
}

pub struct Fake {
    addr: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Fake {
    /// One that never answers.
    pub fn silent() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let fake = Self { addr: listener.local_addr().unwrap(), state: Arc::default() };
        let state = fake.state.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                state.lock().unwrap().connections.push(socket.try_clone().unwrap());
                let state = state.clone();
                thread::spawn(move || serve(&socket, &state));
            }
        });
        fake
    }

    /// One that answers 200 with `body`.
    pub fn saying(body: &str) -> Self {
        let fake = Self::silent();
        fake.answer(200, "", body);
        fake
    }

    pub fn url(&self) -> String {
        url(self.addr)
    }

    pub fn answer(&self, status: u16, headers: &str, body: &str) {
        let len = body.len();
        self.state.lock().unwrap().answer =
            format!("HTTP/1.1 {status} Fake\r\n{headers}content-length: {len}\r\n\r\n{body}");
    }

    pub fn redirect_to(&self, url: &str) {
        self.answer(307, &format!("location: {url}/another-key\r\n"), "");
    }

    /// Makes it a control port, with members as their status, data URL and control URL. Each has
    /// the one vnode 0, so the first that isn't dead has every key.
    pub fn list(&self, members: &[(&str, &str, &str)]) {
        let describe = |(id, (status, data, control)): (usize, &(&str, &str, &str))| {
            json!({
                "node_id": id.to_string(), "status": status, "vnodes": [0],
                "advertise_data_url": data, "advertise_ctrl_url": control,
            })
        };
        let members: Vec<Value> = members.iter().enumerate().rev().map(describe).collect();
        self.answer(200, "", &json!({ "members": members }).to_string());
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().unwrap().seen.clone()
    }

    pub fn connections(&self) -> usize {
        self.state.lock().unwrap().connections.len()
    }

    pub fn hang_up(&self) {
        let state = self.state.lock().unwrap();
        state.connections.iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }
}

/// A port of ours on which nothing listens: the near end of a connection.
pub struct Closed(TcpStream, #[expect(dead_code, reason = "it keeps the far end")] TcpListener);

impl Closed {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self(TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener)
    }

    pub fn url(&self) -> String {
        url(self.0.local_addr().unwrap())
    }
}

fn serve(mut socket: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let len = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        io::copy(&mut reader.by_ref().take(len.unwrap_or(0)), &mut io::sink())?;
        let mut state = state.lock().unwrap();
        state.seen.push(Seen { head, at: Instant::now() });
        socket.write_all(state.answer.as_bytes())?;
    }
}
