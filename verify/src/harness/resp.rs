//! A Redis client that sends exactly what it is told to, and keeps replies as they came.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// One connection.
pub struct RespClient(BufReader<TcpStream>);

impl RespClient {
    /// Connects.
    pub fn connect(addr: SocketAddr) -> Self {
        let socket = TcpStream::connect(addr).expect("the server listens");
        let patience = Some(Duration::from_secs(60));
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(patience).and(socket.set_write_timeout(patience)).unwrap();
        Self(BufReader::new(socket))
    }

    /// The bytes of a command.
    pub fn encode(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let strings = words.iter().map(|word| Self::bulk(word.as_ref()));
        let count = format!("*{}\r\n", words.len()).into_bytes();
        Vec::from_iter([count].into_iter().chain(strings)).concat()
    }

    /// The bytes of a string.
    pub fn bulk(bytes: &[u8]) -> Vec<u8> {
        [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
    }

    /// Runs the words of `line`. The reply is as [`text`](Self::text) gives it.
    pub fn run(&mut self, line: &str) -> String {
        self.send(&Self::encode(&line.split(' ').collect::<Vec<_>>())).expect("the server reads");
        self.text()
    }

    /// Runs a command, and returns the bytes of its reply.
    pub fn call(&mut self, words: &[&[u8]]) -> Vec<u8> {
        self.send(&Self::encode(words)).and_then(|()| self.receive()).expect("the server answers")
    }

    /// Sends raw bytes.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    /// The next reply, with a space between its lines, such as `*2 $1 a $-1`.
    pub fn text(&mut self) -> String {
        let reply = self.receive().expect("the server answers");
        String::from_utf8_lossy(&reply).trim_end().replace("\r\n", " ")
    }

    /// The bytes of the next reply.
    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (mut reply, mut items) = (Vec::new(), 1);
        while items > 0 {
            let line = self.line()?;
            let number = String::from_utf8_lossy(&line[1..]).trim_end().parse::<usize>();
            reply.extend(&line);
            items -= 1;
            match (line[0], number) {
                (b'*' | b'~', Ok(count)) => items += count,
                (b'%', Ok(count)) => items += 2 * count,
                (b'$' | b'=', Ok(len)) => {
                    let start = reply.len();
                    reply.resize(start + len + 2, 0);
                    self.0.read_exact(&mut reply[start..])?;
                }
                _ => {}
            }
        }
        Ok(reply)
    }

    /// The next line with its end, such as the first of an array that is too long to keep.
    pub fn line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        match self.0.read_until(b'\n', &mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line),
        }
    }

    /// Whether the server has closed the connection, with nothing more to say.
    pub fn is_closed(&mut self) -> bool {
        self.line().is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock)
    }
}
