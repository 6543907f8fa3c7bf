//! A client for a ragfs or Percas cluster, which sends each key straight to its owner.
//!
//! Its calls need a tokio runtime with I/O and timers. `docs/client.md` says how it routes.
//!
//! ```no_run
//! # async fn example() -> Result<(), ragfs_client::Error> {
//! let client = ragfs_client::Client::builder()
//!     .data_url("http://127.0.0.1:7654")
//!     .control_url("http://127.0.0.1:7655")
//!     .build()?;
//! client.put("greeting", "hello").await?;
//! assert_eq!(client.get("greeting").await?.unwrap(), "hello");
//! # Ok(())
//! # }
//! ```

mod address;
mod admin;
mod builder;
mod client;
mod connection;
mod dispatch;
mod error;
mod members;
mod message;
mod pool;
mod routes;
mod transport;

pub use admin::{MemberReport, NodeStatus};
pub use builder::Builder;
pub use bytes::Bytes;
pub use client::Client;
pub use error::Error;
pub use members::Liveness;
