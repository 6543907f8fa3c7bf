//! Keys, in two spaces.

use crate::format::Secret;

/// A key. Any bytes convert into one of the public space.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    /// Its bytes.
    pub bytes: &'a [u8],
    /// Whether it is in the private space, which no public key reaches, whatever its bytes.
    pub is_private: bool,
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Key<'a> {
    fn from(bytes: &'a T) -> Self {
        Self { bytes: bytes.as_ref(), is_private: false }
    }
}

impl Key<'_> {
    /// Equal bytes get different tags in the two spaces, so neither finds the other's entry.
    #[inline]
    pub(super) fn hash(self, secret: &Secret) -> u64 {
        secret.hash(self.bytes) ^ u64::from(self.is_private) << 1
    }
}
