//! An HTTP client that sends exactly what it is told to, well-formed or not.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// One connection.
pub struct Client(BufReader<TcpStream>);

/// A whole reply.
#[derive(Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Each header, with its name in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// The body, as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// Where a 307 points: the address, and the path and query.
    pub fn redirect(&self) -> Option<(SocketAddr, &str)> {
        let url =
            self.header("location").filter(|_| self.status == 307)?.strip_prefix("http://")?;
        let (addr, target) = url.split_at(url.find('/')?);
        Some((addr.parse().ok()?, target))
    }

    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }
}

impl Client {
    /// Connects.
    pub fn connect(addr: SocketAddr) -> Self {
        Self::try_connect(addr, Duration::from_secs(30)).expect("the server listens")
    }

    /// Connects to a server that may be gone, and gives up on each reply after `patience`.
    pub fn try_connect(addr: SocketAddr, patience: Duration) -> io::Result<Self> {
        let socket = TcpStream::connect_timeout(&addr, patience)?;
        socket.set_nodelay(true).and(socket.set_read_timeout(Some(patience)))?;
        Ok(Self(BufReader::new(socket)))
    }

    /// One request on new connections, with up to five redirects followed.
    pub fn follow(
        addr: SocketAddr,
        method: &str,
        target: &str,
        body: &[u8],
    ) -> io::Result<Response> {
        let ask = |addr, target: &str| {
            Self::try_connect(addr, Duration::from_secs(30))?.try_request(method, target, body)
        };
        let mut response = ask(addr, target)?;
        for _ in 0..5 {
            let Some((addr, target)) = response.redirect() else { break };
            response = ask(addr, target)?;
        }
        Ok(response)
    }

    /// The key's value, or `None` for a 404.
    pub fn get(&mut self, key: &str) -> Option<Vec<u8>> {
        let response = self.request("GET", &format!("/{key}"), &[]);
        assert!(matches!(response.status, 200 | 404), "GET {key}: {}", response.text());
        (response.status == 200).then_some(response.body)
    }

    /// A put that must succeed.
    pub fn put(&mut self, key: &str, value: impl AsRef<[u8]>) {
        let response = self.request("PUT", &format!("/{key}"), value.as_ref());
        assert_eq!(response.status, 201, "PUT {key}: {}", response.text());
    }

    /// A delete that must succeed.
    pub fn delete(&mut self, key: &str) {
        assert_eq!(self.request("DELETE", &format!("/{key}"), &[]).status, 204);
    }

    /// A request that must be answered.
    pub fn request(&mut self, method: &str, target: &str, body: &[u8]) -> Response {
        self.try_request(method, target, body).expect("the server answers")
    }

    /// A request to a server that may die.
    pub fn try_request(&mut self, method: &str, target: &str, body: &[u8]) -> io::Result<Response> {
        self.send(&Self::encode(method, target, body))?;
        if method == "HEAD" { self.receive_head() } else { self.receive() }
    }

    /// The bytes of a request.
    pub fn encode(method: &str, target: &str, body: &[u8]) -> Vec<u8> {
        let head = format!(
            "{method} {target} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n",
            body.len()
        );
        [head.as_bytes(), body].concat()
    }

    /// Sends raw bytes.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    /// Reads the next reply.
    pub fn receive(&mut self) -> io::Result<Response> {
        let mut response = self.receive_head()?;
        let len =
            response.header("content-length").map_or(0, |len| len.parse().expect("it is a number"));
        response.body.resize(len, 0);
        self.0.read_exact(&mut response.body)?;
        Ok(response)
    }

    /// Reads the next reply's status and headers, and leaves its body.
    pub fn receive_head(&mut self) -> io::Result<Response> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if self.0.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 16];
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let text = |header: &httparse::Header| {
            (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into())
        };
        let headers = parsed.headers.iter().map(text).collect();
        Ok(Response { status: parsed.code.expect("the head is whole"), headers, body: Vec::new() })
    }
}
