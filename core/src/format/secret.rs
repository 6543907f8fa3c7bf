//! The secret that keys every hash and checksum of one life of the data.

use siphasher::sip::SipHasher13;

/// Drawn at each cold start, so that nothing left from before passes a check,
/// and clients can't choose keys that collide.
#[derive(Clone, Copy)]
pub(crate) struct Secret(pub [u64; 2]);

impl Secret {
    #[inline]
    pub fn hash(&self, key: &[u8]) -> u64 {
        SipHasher13::new_with_keys(self.0[0], self.0[1]).hash(key)
    }

    pub fn seed(&self, log: usize) -> Seed {
        // The swapped keys keep this apart from any key's hash.
        let hasher = SipHasher13::new_with_keys(self.0[1], self.0[0]);
        Seed(hasher.hash(&(log as u64).to_le_bytes()))
    }
}

/// Ties a check to one log of one life of the data.
#[derive(Clone, Copy)]
pub(crate) struct Seed(u64);

impl Seed {
    /// A checksum of a few words. Each round is SplitMix64's bijection.
    #[inline]
    pub fn check(self, words: &[u64]) -> u32 {
        let mixed = words.iter().fold(self.0, |state, word| {
            let x = (state ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
            let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            x ^ (x >> 31)
        });
        (mixed >> 32) as u32
    }
}
