//! A FIFO of unbroken byte ranges, inside a fixed part of an arena.

use core::ops::Range;

pub(super) struct Queue {
    bounds: Range<usize>,
    oldest: usize,
    next: usize,
    /// Where the older entries end, while the newer have wrapped to the start.
    wrapped_at: Option<usize>,
    /// The bytes of entries that haven't been removed.
    pub live_bytes: usize,
}

impl Queue {
    pub fn new(bounds: Range<usize>) -> Self {
        Self { oldest: bounds.start, next: bounds.start, bounds, wrapped_at: None, live_bytes: 0 }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.bounds.clone());
    }

    pub fn capacity(&self) -> usize {
        self.bounds.len()
    }

    pub fn contains(&self, offset: usize) -> bool {
        self.bounds.contains(&offset)
    }

    /// The offset of the oldest entry. The queue must not be empty.
    pub fn oldest(&self) -> usize {
        self.oldest
    }

    pub fn fits(&self, size: usize) -> bool {
        match self.wrapped_at {
            Some(_) => self.next + size <= self.oldest,
            None => self.next + size <= self.bounds.end || self.bounds.start + size <= self.oldest,
        }
    }

    /// Takes `size` bytes, which must fit. What was just popped always does.
    pub fn push(&mut self, size: usize) -> usize {
        debug_assert!(self.fits(size));
        if self.wrapped_at.is_none() && self.next + size > self.bounds.end {
            self.wrapped_at = Some(self.next);
            self.next = self.bounds.start;
        }
        self.next += size;
        self.next - size
    }

    /// Frees the oldest entry, which has `size` bytes.
    pub fn pop(&mut self, size: usize) {
        self.oldest += size;
        if self.wrapped_at == Some(self.oldest) {
            self.wrapped_at = None;
            self.oldest = self.bounds.start;
        } else if self.wrapped_at.is_none() && self.oldest == self.next {
            self.oldest = self.bounds.start;
            self.next = self.bounds.start;
        }
    }
}
