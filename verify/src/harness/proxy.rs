//! An HTTP proxy that records requests, and makes a server slow or faulty.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::Duration;

use ragfs_fs::backend::S3Config;

/// What the proxy saw of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProxiedRequest {
    /// Such as `GET`.
    pub method: String,
    /// The path and query, as they were sent.
    pub target: String,
    /// Its `Content-Type`.
    pub content_type: Option<String>,
}

impl ProxiedRequest {
    /// Its method, but `LIST` for an S3 listing.
    pub fn operation(&self) -> &str {
        if self.target.contains("list-type=") { "LIST" } else { &self.method }
    }
}

/// How a request fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProxyFault {
    /// It gets this status, and never reaches the server.
    Status(u16),
    /// The same, with an S3 error of this code as the body.
    Code(u16, &'static str),
    /// It is redirected to `/login`, and never reaches the server.
    Redirect,
    /// The server carries it out, but the connection closes in place of the answer.
    LostAnswer,
    /// The connection closes after so many bytes of the answer.
    CutAnswer(u64),
    /// It is never answered, and never reaches the server.
    Silence,
}

type Picker = Box<dyn FnMut(&ProxiedRequest) -> Option<ProxyFault> + Send>;

#[derive(Default)]
struct State {
    delay: Duration,
    picker: Option<Picker>,
    requests: Vec<ProxiedRequest>,
    delayed: usize,
    most_delayed: usize,
}

/// Listens on a loopback port until it is dropped. Requests pass unchanged, so signatures hold.
pub struct Proxy {
    addr: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// Starts in front of `server`, with no delay and no faults.
    pub fn start(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
        let proxy =
            Self { addr: listener.local_addr().expect("it is bound"), state: Arc::default() };
        let state = Arc::downgrade(&proxy.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| state.strong_count() > 0) {
                let state = state.clone();
                thread::spawn(move || relay(&client, server, &state));
            }
        });
        proxy
    }

    /// Where it listens.
    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// `config`, with this proxy as its endpoint.
    pub fn route(&self, config: S3Config) -> S3Config {
        S3Config { endpoint: format!("http://{}", self.addr), ..config }
    }

    /// Holds each request for so long.
    pub fn set_delay(&self, delay: Duration) {
        lock(&self.state).delay = delay;
    }

    /// Fails the requests for which `picker` gives a fault. It replaces the picker before it.
    pub fn fail(&self, picker: impl FnMut(&ProxiedRequest) -> Option<ProxyFault> + Send + 'static) {
        lock(&self.state).picker = Some(Box::new(picker));
    }

    /// The requests since the last call, in the order that they came.
    pub fn take_requests(&self) -> Vec<ProxiedRequest> {
        std::mem::take(&mut lock(&self.state).requests)
    }

    /// The most requests that it has held at once.
    pub fn most_delayed(&self) -> usize {
        lock(&self.state).most_delayed
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // A connection wakes the listener, which then finds its state gone.
        self.state = Arc::default();
        _ = TcpStream::connect(self.addr);
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no picker panics")
}

/// Serves one connection: requests on this thread, and answers on another.
fn relay(client: &TcpStream, server: SocketAddr, state: &Weak<Mutex<State>>) -> io::Result<()> {
    let server = TcpStream::connect(server)?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    thread::scope(|scope| {
        scope.spawn(|| {
            _ = io::copy(&mut &server, &mut &*client);
            _ = client.shutdown(Shutdown::Both);
        });
        let outcome = forward_requests(client, &server, state);
        _ = server.shutdown(Shutdown::Both);
        outcome
    })
}

fn forward_requests(
    client: &TcpStream,
    mut server: &TcpStream,
    state: &Weak<Mutex<State>>,
) -> io::Result<()> {
    let mut reader = BufReader::new(client);
    loop {
        let (request, bytes) = read_request(&mut reader)?;
        let Some(state) = state.upgrade() else { return Ok(()) };
        match hold(request, &state) {
            None => server.write_all(&bytes)?,
            Some(ProxyFault::Status(status)) => answer(client, status, "", "")?,
            Some(ProxyFault::Code(status, code)) => {
                answer(client, status, "", &format!("<Error><Code>{code}</Code></Error>"))?;
            }
            Some(ProxyFault::Redirect) => answer(client, 302, "location: /login\r\n", "")?,
            Some(ProxyFault::LostAnswer) => return answer_in_part(&bytes, server, 0, client),
            Some(ProxyFault::CutAnswer(len)) => return answer_in_part(&bytes, server, len, client),
            Some(ProxyFault::Silence) => {}
        }
    }
}

fn answer(mut client: &TcpStream, status: u16, headers: &str, body: &str) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status} Fault\r\n{headers}content-length: {}", body.len());
    client.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}

/// Asks on a connection of its own, since the usual one's answers are relayed whole.
fn answer_in_part(
    request: &[u8],
    server: &TcpStream,
    len: u64,
    mut client: &TcpStream,
) -> io::Result<()> {
    let mut aside = TcpStream::connect(server.peer_addr()?)?;
    aside.write_all(request)?;
    aside.peek(&mut [0])?;
    io::copy(&mut aside.take(len), &mut client).map(drop)
}

/// Records and delays a request, and decides its fate.
fn hold(request: ProxiedRequest, shared: &Mutex<State>) -> Option<ProxyFault> {
    let mut state = lock(shared);
    let (delay, fault) = (state.delay, state.picker.as_mut().and_then(|pick| pick(&request)));
    state.requests.push(request);
    state.delayed += 1;
    state.most_delayed = state.most_delayed.max(state.delayed);
    drop(state);
    thread::sleep(delay);
    lock(shared).delayed -= 1;
    fault
}

/// The next request, and all its bytes. A body needs a `Content-Length`.
fn read_request(reader: &mut impl BufRead) -> io::Result<(ProxiedRequest, Vec<u8>)> {
    let mut bytes = Vec::new();
    while !bytes.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut bytes)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Request::new(&mut headers);
    head.parse(&bytes).map_err(io::Error::other)?;
    let header = |name| {
        let found = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value).into_owned())
    };
    let len = header("content-length").map_or(Ok(0), |len| len.parse());
    let content_type = header("content-type");
    let (method, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
    let request = ProxiedRequest { method: method.into(), target: target.into(), content_type };
    reader.take(len.map_err(io::Error::other)?).read_to_end(&mut bytes)?;
    Ok((request, bytes))
}
