//! Takes a call to its key's owner: past redirects, and around nodes that are gone.

use hyper::StatusCode;
use hyper::header::LOCATION;
use ragfs_core::cluster::position;
use tokio::time::Instant;

use crate::address::Address;
use crate::message::{Call, Reply};
use crate::transport::within;
use crate::{Client, Error};

const MAX_HOPS: usize = 6;
/// On a redirect, the control port of the node that sends it.
const CONTROL_PORT: &str = "ragfs-control-port";

impl Client {
    /// A write moves on only from a node that has redirected it or never had it.
    pub(crate) async fn dispatch(&self, key: &str, call: &Call) -> Result<Reply, Error> {
        let (position, now) = (position(key.as_bytes()), Instant::now());
        let deadline = now + self.timeout;
        let mut gone = Vec::new();
        let mut node = match self.routes.owner(position, now) {
            Some(owner) => owner,
            None => detour(deadline, self.stand_in(position, &gone)).await?,
        };
        for _ in 0..MAX_HOPS {
            node = match self.routes.transport.send(&node, call, deadline).await {
                Ok(reply) if reply.status == StatusCode::TEMPORARY_REDIRECT => {
                    detour(deadline, self.follow(position, &reply)).await?
                }
                Ok(reply) => {
                    if reply.status == StatusCode::SERVICE_UNAVAILABLE {
                        self.routes.refresh_soon();
                    }
                    return Ok(reply);
                }
                Err(error) => {
                    self.routes.refresh_soon();
                    let Error::Unreachable { .. } = error else { return Err(error) };
                    gone.push((node, error.clone()));
                    detour(deadline, self.stand_in(position, &gone)).await.or(Err(error))?
                }
            };
            if let Some((_, error)) = gone.iter().find(|(gone, _)| *gone == node) {
                return Err(error.clone());
            }
        }
        Err(gone.pop().map_or(Error::TooManyRedirects, |(_, error)| error))
    }

    /// Any node that isn't gone. It knows who has the key now, which our table may not.
    async fn stand_in(&self, position: u32, gone: &[(Address, Error)]) -> Result<Address, Error> {
        if !self.routes.has_table() {
            self.routes.refreshed().await?;
        }
        let is_left = |node: &Address| gone.iter().all(|(gone, _)| gone != node);
        self.routes.find(position, is_left).ok_or_else(|| Error::BadReply("no node is left".into()))
    }

    /// Only the host and port of a redirect count, so it can't change the key.
    async fn follow(&self, position: u32, redirect: &Reply) -> Result<Address, Error> {
        let header = |name| redirect.headers.get(name)?.to_str().ok();
        let from = &redirect.from;
        let to = header(LOCATION.as_str()).and_then(|url| Address::of(&url.parse().ok()?));
        let to =
            to.ok_or_else(|| Error::BadReply(format!("{from} redirects to no http:// URL")))?;
        if let Some(seed) = header(CONTROL_PORT).and_then(|port| from.with_port(port.parse().ok()?))
        {
            self.routes.suggest_seed(seed);
        }
        self.routes.refresh_soon();

        let may_go = || {
            !self.routes.transport.has_token()
                || self.routes.find(position, |member| *member == to).is_some()
        };
        // The first refresh may have begun, or asked a peer that hadn't heard, before it joined.
        for _ in 0..2 {
            if !may_go() {
                _ = self.routes.refreshed().await;
            }
        }
        if may_go() { Ok(to) } else { Err(Error::ForeignRedirect(to.to_string())) }
    }
}

/// Boxed, so that what is rare doesn't weigh on every call.
fn detour(
    deadline: Instant,
    search: impl Future<Output = Result<Address, Error>>,
) -> impl Future<Output = Result<Address, Error>> {
    Box::pin(within(deadline, search))
}
