//! Getting along with the memory system: overlapping cache misses, and sorting without comparing.

use std::hint::black_box;

const CACHE_LINE: usize = 64;

/// Brings a long run of bytes into the cache, and waits for that.
///
/// A parser waits for each miss in turn, because where it reads next depends on what it has read.
/// These loads depend on nothing, so many are in flight at once.
#[inline]
pub(crate) fn preload(bytes: &[u8]) {
    black_box(bytes.iter().step_by(CACHE_LINE).fold(0, |seen, byte| seen ^ byte));
}

/// Asks for `items` to be brought into the cache, and goes on without waiting.
///
/// For scattered names this is faster than [`preload`], where each wrongly guessed length holds up
/// the loads behind it.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T]) {
    prefetch_at(items, 0, size_of_val(items));
}

/// The same for `length` bytes from `offset` on, which need not be within `items`.
#[inline(always)]
#[cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "stable Rust has no safe prefetch")
)]
pub(crate) fn prefetch_at<T>(items: &[T], offset: usize, length: usize) {
    let start = items.as_ptr().cast::<i8>().wrapping_add(offset);
    for line in 0..=length.div_ceil(CACHE_LINE) {
        let address = start.wrapping_add(length.min(line * CACHE_LINE));
        #[cfg(target_arch = "x86_64")]
        // SAFETY: Every x86-64 processor has SSE, and a prefetch neither reads nor faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }
}

/// Items sorted by a small key, in linear time. Those with one key keep their order.
#[derive(Debug, Default)]
pub(crate) struct Grouped<T> {
    pub items: Vec<T>,
    /// Where the items of each key start, and then their end.
    starts: Vec<usize>,
}

impl<T: Copy + Default> Grouped<T> {
    /// Goes through `items` twice. Each key is below `keys`.
    #[inline]
    pub fn new(items: impl Iterator<Item = (usize, T)> + Clone, keys: usize) -> Self {
        let mut starts = vec![0; keys + 2];
        items.clone().for_each(|(key, _)| starts[key + 2] += 1);
        (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut sorted = vec![T::default(); starts.pop().unwrap_or(0)];
        items.for_each(|(key, item)| {
            sorted[starts[key + 1]] = item;
            starts[key + 1] += 1;
        });
        Self { items: sorted, starts }
    }

    pub fn keys(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Empty if there is no such key.
    #[inline]
    pub fn get(&self, key: usize) -> &[T] {
        match self.starts.get(key..) {
            Some(&[start, end, ..]) => &self.items[start..end],
            _ => &[],
        }
    }

    /// The items of each key in turn.
    pub fn groups_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let mut rest = &mut self.items[..];
        self.starts.array_windows().map_while(move |[start, end]| rest.split_off_mut(..end - start))
    }
}
