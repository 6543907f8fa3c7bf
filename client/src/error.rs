//! Why a call failed.

/// Why a call failed, in one line that never holds the token.
///
/// A write that fails with anything but [`Error::UnknownOutcome`] is over: it can't undo a later one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or an argument can't work.
    #[error("{0}")]
    Invalid(String),
    /// The node is at one of its limits (429). Try again.
    #[error("the server is overloaded: {0}")]
    Overloaded(String),
    /// The node takes no writes until it is sure that it owns the key (503). Try again.
    #[error("the key's node takes no writes for now: {0}")]
    Fenced(String),
    /// The node wants a token, or another one (401).
    #[error("the token is missing or wrong")]
    Unauthorized,
    /// The key or the value is over a limit (413).
    #[error("too large: {0}")]
    TooLarge(String),
    /// The deadline passed.
    #[error("there was no answer in time")]
    Timeout,
    /// There was no connection to a node, or it broke.
    #[error("no answer from {url}: {cause}")]
    Unreachable {
        /// The node's port.
        url: String,
        /// What the system said.
        cause: String,
    },
    /// A write was sent and not acknowledged, for this reason. It may have taken effect, or yet.
    #[error("the write may or may not take effect: {0}")]
    UnknownOutcome(Box<Error>),
    /// A redirect led to this URL, which is no known member's, so the token wasn't sent there.
    #[error("redirected to {0}, which is not known to be a member of the cluster")]
    ForeignRedirect(String),
    /// The nodes disagree about the key's owner, as they may while members change. Try again.
    #[error("the nodes redirect to each other")]
    TooManyRedirects,
    /// Any other status.
    #[error("{url} answered {status}: {cause}")]
    Refused {
        /// The node's port.
        url: String,
        /// The HTTP status.
        status: u16,
        /// The start of the reply's body.
        cause: String,
    },
    /// The reply is not what a node sends.
    #[error("{0}")]
    BadReply(String),
}
