//! One call to one node. It follows no redirect, uses no proxy, and never sends a write twice.

use std::error::Error as _;
use std::pin::pin;

use http_body_util::Full;
use hyper::Request;
use hyper::header::{AUTHORIZATION, HOST, HeaderValue};
use tokio::time::{Instant, timeout, timeout_at};

use crate::Error;
use crate::address::Address;
use crate::connection::Connection;
use crate::message::{Call, Reply};
use crate::pool::Pool;

pub(crate) struct Transport {
    authorization: Option<HeaderValue>,
    pool: Pool,
}

impl Transport {
    pub fn new(authorization: Option<HeaderValue>) -> Self {
        Self { authorization, pool: Pool::new() }
    }

    pub fn has_token(&self) -> bool {
        self.authorization.is_some()
    }

    /// The token goes to `to`, so that must be a configured address or a member's.
    pub async fn send(&self, to: &Address, call: &Call, deadline: Instant) -> Result<Reply, Error> {
        let mut is_sent = false;
        let exchange = async {
            match self.pool.take(to) {
                // A read is harmless to repeat, so it just tries.
                Some(pooled) if !call.is_write() => {
                    if let Ok(reply) = self.exchange(pooled, to, call).await {
                        return Ok(reply);
                    }
                }
                Some(pooled) => {
                    if let Some(open) = pooled.if_open().await {
                        is_sent = true;
                        return self.exchange(open, to, call).await;
                    }
                }
                None => {}
            }
            let new = Box::pin(connect(to, deadline)).await?;
            is_sent = true;
            self.exchange(new, to, call).await
        };
        // Pinned here, so that it isn't copied into each future around it.
        let outcome = within(deadline, pin!(exchange)).await;
        match outcome {
            Err(error) if is_sent && call.is_write() => Err(Error::UnknownOutcome(error.into())),
            outcome => outcome,
        }
    }

    async fn exchange(&self, over: Connection, to: &Address, call: &Call) -> Result<Reply, Error> {
        let mut request = Request::new(Full::new(call.body.clone()));
        *request.method_mut() = call.method.clone();
        *request.uri_mut() = call.target.clone();
        request.headers_mut().insert(HOST, to.to_header());
        if let Some(authorization) = &self.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        let (response, reusable) = (over.exchange(request).await)
            .map_err(|error| unreachable(to, error.source().unwrap_or(&error)))?;
        if let Some(connection) = reusable {
            self.pool.put(to, connection);
        }
        let (head, body) = response.into_parts();
        Ok(Reply { from: to.clone(), status: head.status, headers: head.headers, body })
    }
}

pub(crate) async fn within<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    timeout_at(deadline, work).await.unwrap_or(Err(Error::Timeout))
}

/// It gets half of the time that is left, so that another node can be asked.
async fn connect(to: &Address, deadline: Instant) -> Result<Connection, Error> {
    match timeout((deadline - Instant::now()) / 2, Connection::open(to)).await {
        Ok(opened) => opened.map_err(|error| unreachable(to, error)),
        Err(_) => Err(unreachable(to, "connecting timed out")),
    }
}

fn unreachable(node: &Address, cause: impl ToString) -> Error {
    Error::Unreachable { url: node.to_string(), cause: cause.to_string() }
}
