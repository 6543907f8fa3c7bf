//! Requests and replies, apart from the connections that carry them.

use bytes::Bytes;
use hyper::{HeaderMap, Method, StatusCode, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use crate::Error;
use crate::address::Address;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const MAX_CAUSE_BYTES: usize = 300;

/// A request that can go to any node.
pub(crate) struct Call {
    pub method: Method,
    pub target: Uri,
    pub body: Bytes,
}

impl Call {
    /// The target is `route`, and then `name` with all that is special in it escaped.
    pub fn new(method: Method, route: &str, name: &str) -> Result<Self, Error> {
        let mut target = String::with_capacity(route.len() + 3 * name.len());
        target.push_str(route);
        target.extend(utf8_percent_encode(name, ESCAPED));
        let target = target.try_into().map_err(|_| Error::TooLarge("the request's URL".into()))?;
        Ok(Self { method, target, body: Bytes::new() })
    }

    pub fn is_write(&self) -> bool {
        self.method != Method::GET
    }
}

/// A whole reply.
pub(crate) struct Reply {
    pub from: Address,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    /// The body of a success, or else the error that the status stands for.
    pub fn into_body(self) -> Result<Bytes, Error> {
        Err(match self.status {
            status if status.is_success() => return Ok(self.body),
            StatusCode::UNAUTHORIZED => Error::Unauthorized,
            StatusCode::PAYLOAD_TOO_LARGE => Error::TooLarge(self.cause()),
            StatusCode::TOO_MANY_REQUESTS => Error::Overloaded(self.cause()),
            StatusCode::SERVICE_UNAVAILABLE => Error::Fenced(self.cause()),
            _ => self.refusal(),
        })
    }

    pub fn refusal(&self) -> Error {
        let (url, status) = (self.from.to_string(), self.status.as_u16());
        Error::Refused { url, status, cause: self.cause() }
    }

    /// A page of the control port.
    pub fn into_json<T: DeserializeOwned>(self) -> Result<T, Error> {
        let from = self.from.clone();
        let wrong =
            |cause| Error::BadReply(format!("{from} is not a node's control port: {cause}"));
        if matches!(self.status, StatusCode::NOT_FOUND | StatusCode::TEMPORARY_REDIRECT) {
            return Err(wrong(format!("it answers {}", self.status)));
        }
        serde_json::from_slice(&self.into_body()?).map_err(|error| wrong(error.to_string()))
    }

    fn cause(&self) -> String {
        let text = String::from_utf8_lossy(&self.body[..self.body.len().min(MAX_CAUSE_BYTES)]);
        let text = text.strip_prefix(&format!("{}: ", self.status)).unwrap_or(&text);
        text.trim().replace(char::is_control, " ")
    }
}
