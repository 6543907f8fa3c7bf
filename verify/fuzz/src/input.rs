//! Turns a fuzzer's bytes into choices. Once they run out, every choice is the first.

use arbitrary::{Arbitrary, Unstructured};

pub struct Input<'a>(Unstructured<'a>);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any<T: Arbitrary<'a> + Default>(&mut self) -> T {
        self.0.arbitrary().unwrap_or_default()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.choose_index(bound).unwrap_or(0)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.0.choose(choices).ok().cloned()
    }

    /// Up to 255.
    pub fn bytes(&mut self) -> &'a [u8] {
        let len = self.below(256).min(self.0.len());
        self.0.bytes(len).unwrap_or_default()
    }

    pub fn rest(self) -> &'a [u8] {
        self.0.take_rest()
    }

    /// As a rule the same number, or one near it, since a wild one is soon refused.
    pub fn vary(&mut self, number: u64) -> u64 {
        match self.below(8) {
            4 => number.wrapping_add_signed(self.any::<i8>().into()),
            5 => number.wrapping_add_signed(16 * i64::from(self.any::<i16>())),
            6 => !u64::from(self.any::<u8>()),
            7 => self.any(),
            _ => number,
        }
    }

    /// Flips, cuts and splices `bytes` a few times.
    pub fn edit(&mut self, bytes: &mut Vec<u8>) {
        for _ in 0..self.below(4) {
            let at = self.below(bytes.len());
            match self.below(4) {
                0 => bytes.truncate(at),
                1 => {
                    let end = bytes.len().min(at + self.below(20));
                    bytes.splice(at..end, self.bytes().iter().copied());
                }
                _ if bytes.is_empty() => {}
                _ => bytes[at] ^= self.any::<u8>(),
            }
        }
    }
}
