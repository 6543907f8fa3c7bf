//! Gets, puts and deletes.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::{Method, StatusCode};

use crate::message::Call;
use crate::routes::Routes;
use crate::{Builder, Error};

const ROUTE: &str = "/v1/cache?key=";
const MAX_KEY_BYTES: usize = 4096;
/// What a control port says of a path that it lacks. That is no miss.
const NO_SUCH_PAGE: &str = "not found";

/// A client of one cluster. Clones share its connections and its route table.
#[derive(Clone)]
pub struct Client {
    pub(crate) routes: Arc<Routes>,
    pub(crate) timeout: Duration,
}

impl Client {
    /// The most requests that one batch has in flight.
    pub const BATCH_WIDTH: usize = 16;

    /// Settings that need a data URL, a control URL, or both.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The key's value, or `None` for a miss.
    pub async fn get(&self, key: &str) -> Result<Option<Bytes>, Error> {
        if key.len() > MAX_KEY_BYTES {
            return Ok(None);
        }
        let reply = self.dispatch(key, &Call::new(Method::GET, ROUTE, key)?).await?;
        if reply.status == StatusCode::NOT_FOUND && reply.body != NO_SUCH_PAGE {
            return Ok(None);
        }
        reply.into_body().map(Some)
    }

    /// The values of `keys`, in their order. Each has its own deadline, and an error ends them all.
    pub async fn get_many(&self, keys: &[impl AsRef<str>]) -> Result<Vec<Option<Bytes>>, Error> {
        let gets = stream::iter(0..keys.len()).map(|at| self.get(keys[at].as_ref()));
        gets.buffered(Self::BATCH_WIDTH).try_collect().await
    }

    /// Sets a key's value. If this is cancelled, its outcome is unknown.
    pub async fn put(&self, key: &str, value: impl Into<Bytes>) -> Result<(), Error> {
        self.write(Method::PUT, ROUTE, key, value.into()).await
    }

    /// Sets a value that expires. `ttl` is rounded down to whole seconds, and must be at least one.
    pub async fn put_with_ttl(
        &self,
        key: &str,
        value: impl Into<Bytes>,
        ttl: Duration,
    ) -> Result<(), Error> {
        let route = match ttl.as_secs() {
            0 => return Err(Error::Invalid("a time to live must be at least one second".into())),
            seconds => format!("/v1/cache?ttl={seconds}&key="),
        };
        self.write(Method::PUT, &route, key, value.into()).await
    }

    /// Removes the key, if it is there.
    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        self.write(Method::DELETE, ROUTE, key, Bytes::new()).await
    }

    async fn write(&self, how: Method, route: &str, key: &str, body: Bytes) -> Result<(), Error> {
        if key.len() > MAX_KEY_BYTES {
            return Err(Error::TooLarge(format!("the key is over {MAX_KEY_BYTES} bytes")));
        }
        let call = Call { body, ..Call::new(how, route, key)? };
        match self.dispatch(key, &call).await?.into_body() {
            // A failed disk, or a gateway that gave up, leaves it open.
            Err(error @ Error::Refused { status: 500.., .. }) => {
                Err(Error::UnknownOutcome(error.into()))
            }
            outcome => outcome.map(drop),
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
