//! What nodes say to each other. A message may be lost, late or repeated.

use serde::{Deserialize, Serialize};

use super::View;
use crate::Millis;

/// When a node asked something, and what it knew then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// A time means nothing to another run of the node.
    pub(super) run: u64,
    pub(super) at: Millis,
    pub(super) digest: u128,
}

/// "This is what I know. What do you?"
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ask {
    pub(super) stamp: Stamp,
    /// Left out for a node that is known to have it.
    pub(super) view: Option<View>,
}

/// The reply, from a node that has merged and stored the asker's view.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Answer {
    /// The ask's.
    pub(super) stamp: Stamp,
    pub(super) digest: u128,
    /// Left out if it is the asker's.
    pub(super) view: Option<View>,
    pub(super) lease_left: Millis,
}

impl Ask {
    /// When it was made.
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Whether it is from a node that is in no cluster yet.
    pub fn is_from_newcomer(&self) -> bool {
        self.view.as_ref().is_some_and(|view| !view.is_founded())
    }
}
