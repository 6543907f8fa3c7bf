//! Keys, and the spaces that keep them apart.

use crate::format::Secret;

/// A key. Equal bytes in two spaces are two keys.
#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    /// Its bytes.
    pub bytes: &'a [u8],
    /// Its space. Whoever moves to a new one leaves all older values behind, at no cost.
    pub space: u64,
}

/// A [`Key`], or any bytes, which name a key of [`Key::PUBLIC`].
pub trait AsKey {
    /// The key.
    fn as_key(&self) -> Key<'_>;
}

impl<T: AsRef<[u8]> + ?Sized> AsKey for T {
    fn as_key(&self) -> Key<'_> {
        self.into()
    }
}

impl AsKey for Key<'_> {
    fn as_key(&self) -> Key<'_> {
        *self
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Key<'a> {
    fn from(bytes: &'a T) -> Self {
        Self { bytes: bytes.as_ref(), space: Self::PUBLIC }
    }
}

impl Key<'_> {
    /// The space of plain bytes.
    pub const PUBLIC: u64 = 0;
    /// The space of a host's own objects.
    pub const PRIVATE: u64 = u64::MAX;

    /// The factor is odd, so equal bytes never hash alike in two spaces.
    #[inline]
    pub(super) fn hash(self, secret: &Secret) -> u64 {
        secret.hash(self.bytes) ^ self.space.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}
