//! The arcs of the ring that a node has taken over, and where it keeps their values.

use serde::{Deserialize, Serialize};

use super::{NodeId, Ring};

/// Each arc that a node holds has a [space](crate::Key::space) of its store. An arc that is lost
/// and gained again gets a new one, so its older values are never found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Holdings(Ring<Option<u64>>);

impl Holdings {
    /// The whole ring, in one space.
    pub(super) fn everything(space: u64) -> Self {
        Self(Ring::from_iter([(0, Some(space))]))
    }

    /// The space of the keys at `position`, if they are held.
    #[inline]
    pub fn space(&self, position: u32) -> Option<u64> {
        *self.0.owner(position)?
    }

    /// What `me` holds under `ring`: its own arcs keep their space, or else get `fresh`.
    pub(super) fn under(&self, ring: &Ring<NodeId>, me: NodeId, fresh: Option<u64>) -> Self {
        let ends = self.0.vnodes().iter().map(|&(end, _)| end);
        let ends = ends.chain(ring.vnodes().iter().map(|&(end, _)| end));
        let space = |end| self.space(end).or(fresh).filter(|_| ring.owner(end) == Some(&me));
        let arcs = Ring::from_iter(ends.map(|end| (end, space(end))));
        // An arc runs on into a next one of the same space, so the table doesn't grow with time.
        let runs = arcs.vnodes().chunk_by(|(_, one), (_, next)| one == next);
        Self(runs.filter_map(|run| run.last().copied()).collect())
    }
}
