//! One HTTP/1.1 connection. The call that has it drives it, so no task stands between them.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use socket2::SockRef;
use tokio::net::TcpStream;

use crate::address::Address;

/// The most that a reply's `Content-Length` alone makes us allocate.
const MAX_RESERVED_BYTES: u64 = 32 << 20;

pub(crate) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    driver: Box<http1::Connection<TokioIo<TcpStream>, Full<Bytes>>>,
}

impl Connection {
    pub async fn open(address: &Address) -> io::Result<Self> {
        let stream = TcpStream::connect(address.as_str()).await?;
        stream.set_nodelay(true)?;
        Self::over(TokioIo::new(stream)).await.map_err(io::Error::other)
    }

    /// `None` if the server has closed it. This asks the kernel, as the runtime may not know yet.
    pub async fn if_open(self) -> Option<Self> {
        let stream = self.driver.into_parts().io;
        let peeked = SockRef::from(stream.inner()).peek(&mut [MaybeUninit::uninit()]);
        peeked.err().filter(|error| error.kind() == ErrorKind::WouldBlock)?;
        Self::over(stream).await.ok()
    }

    /// The whole reply, and this connection if it can take another request.
    pub async fn exchange(
        self,
        request: Request<Full<Bytes>>,
    ) -> hyper::Result<(Response<Bytes>, Option<Self>)> {
        let Self { mut sender, driver } = self;
        let mut driver = Some(driver);
        let (response, is_reusable) = {
            let has_body = !request.body().is_end_stream();
            let response = sender.send_request(request);
            let mut exchange = pin!(async {
                let (head, body) = response.await?.into_parts();
                let body = read_whole(body).await?;
                // A server that refuses an upload may leave it unread, and then close.
                let is_in_step = !has_body || head.status.is_success();
                let is_reusable = is_in_step && sender.ready().await.is_ok();
                Ok::<_, hyper::Error>((Response::from_parts(head, body), is_reusable))
            });
            poll_fn(|cx| {
                // Dropping one that has ended fails whatever still waits for it.
                driver.take_if(|driver| Pin::new(&mut **driver).poll(cx).is_ready());
                exchange.as_mut().poll(cx)
            })
            .await?
        };
        Ok((response, driver.filter(|_| is_reusable).map(|driver| Self { sender, driver })))
    }

    async fn over(stream: TokioIo<TcpStream>) -> hyper::Result<Self> {
        let (sender, driver) = http1::handshake(stream).await?;
        Ok(Self { sender, driver: Box::new(driver) })
    }
}

/// A copy, since a slice of the connection's buffer would keep all of that alive.
async fn read_whole(mut body: Incoming) -> hyper::Result<Bytes> {
    let mut whole = Vec::with_capacity(body.size_hint().lower().min(MAX_RESERVED_BYTES) as usize);
    while let Some(frame) = body.frame().await {
        whole.extend_from_slice(frame?.data_ref().map_or(&[], |data| &data[..]));
    }
    Ok(whole.into())
}
