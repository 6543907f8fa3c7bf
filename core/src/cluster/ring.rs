//! The hash ring, which is bit for bit that of Percas, so that its clients route correctly.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::NodeId;

const VNODES: u32 = 64;

/// A key's place on the ring.
#[inline]
pub fn position(key: &[u8]) -> u32 {
    mur3::murmurhash3_x86_32(key, 0)
}

/// A node's places on the ring.
pub fn vnodes(node: NodeId) -> impl Iterator<Item = u32> {
    (0..VNODES).map(move |index| {
        let mut bytes = [0; 20];
        bytes[..16].copy_from_slice(&node.to_be_bytes());
        bytes[16..].copy_from_slice(&index.to_le_bytes());
        position(&bytes)
    })
}

/// A circle of positions. Each vnode has those after the vnode before it, up to its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ring<T>(Vec<(u32, T)>);

/// Of equal vnodes, the least owner wins.
impl<T: Ord> FromIterator<(u32, T)> for Ring<T> {
    fn from_iter<I: IntoIterator<Item = (u32, T)>>(vnodes: I) -> Self {
        let mut vnodes = Vec::from_iter(vnodes);
        vnodes.sort_unstable();
        vnodes.dedup_by_key(|(vnode, _)| *vnode);
        Self(vnodes)
    }
}

impl<T> Ring<T> {
    /// Who has that position. `None` if the ring is empty.
    #[inline]
    pub fn owner(&self, position: u32) -> Option<&T> {
        let next = self.0.partition_point(|&(vnode, _)| vnode < position);
        self.0.get(next).or(self.0.first()).map(|(_, owner)| owner)
    }

    /// The vnodes, in order, with their owners.
    pub fn vnodes(&self) -> &[(u32, T)] {
        &self.0
    }

    /// The part of the ring, from 0 to 1, whose owner passes `is_counted`.
    pub fn share(&self, is_counted: impl Fn(&T) -> bool) -> f64 {
        let before = self.0.iter().cycle().skip(self.0.len().saturating_sub(1));
        let arcs = self.0.iter().zip(before).filter(|((_, owner), _)| is_counted(owner));
        let len = |end: u32, start: u32| u64::from(end.wrapping_sub(start).wrapping_sub(1)) + 1;
        arcs.map(|((end, _), (start, _))| len(*end, *start)).sum::<u64>() as f64
            / (1u64 << 32) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: NodeId = 0;
    const B: NodeId = 0x01234567_89ab_7def_8123_456789abcdef;
    const C: NodeId = NodeId::MAX;

    fn ring(nodes: &[NodeId]) -> Ring<NodeId> {
        nodes.iter().flat_map(|&node| vnodes(node).map(move |vnode| (vnode, node))).collect()
    }

    #[test]
    fn vnodes_are_those_of_percas() {
        for (node, expected) in [
            (A, [4003277130, 2000944712, 769036359, 1933512502]),
            (B, [2808394191, 735560660, 2078393672, 3477222782]),
            (C, [2636548775, 1846202520, 3579768039, 1258733513]),
        ] {
            let all = Vec::from_iter(vnodes(node));
            assert_eq!((all.len(), [all[0], all[1], all[2], all[63]]), (64, expected));
        }
    }

    #[test]
    fn owners_are_those_of_percas() {
        for (key, at, among_all, without_b) in [
            ("", 0, B, C),
            ("a", 1009084850, B, A),
            ("my/lovely/key", 1091283445, A, A),
            ("hello world", 1586663183, B, C),
            ("ключ", 2589532226, C, C),
            ("wrap-201", 4292690195, B, C),
        ] {
            assert_eq!(position(key.as_bytes()), at, "{key}");
            assert_eq!(ring(&[A, B, C]).owner(at), Some(&among_all), "{key}");
            assert_eq!(ring(&[A, C]).owner(at), Some(&without_b), "{key}");
        }
    }

    #[test]
    fn a_vnode_has_its_own_position_and_the_least_owner_wins_a_tie() {
        let ring = Ring::from_iter([(1 << 30, 'b'), (1 << 30, 'a'), (1 << 31, 'c')]);
        let owners = [1 << 30, (1 << 30) + 1, u32::MAX].map(|at| *ring.owner(at).unwrap());
        assert_eq!(owners, ['a', 'c', 'a']);
        assert_eq!(['a', 'b', 'c'].map(|x| ring.share(|&owner| owner == x)), [0.75, 0.0, 0.25]);
        assert_eq!(Ring::from_iter([(7, 'a')]).share(|_| true), 1.0);
    }
}
