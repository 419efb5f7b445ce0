//! Getting along with the memory system: overlapping cache misses, and sharing page faults.

use std::alloc::{Layout, handle_alloc_error};

use zerocopy::FromZeros;

const CACHE_LINE: usize = 64;

/// Asks for `items` to be brought into the cache, and goes on without waiting.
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

/// Zeros. New pages are not touched yet, so that the threads which fill them share the faults.
pub(crate) fn zeroed<T: FromZeros>(count: usize) -> Vec<T> {
    T::new_vec_zeroed(count).unwrap_or_else(|_| handle_alloc_error(Layout::new::<T>()))
}

/// Cuts `items` into consecutive parts.
pub(crate) fn split_by_lengths<T>(
    mut items: &mut [T],
    lengths: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.map_while(move |length| items.split_off_mut(..length))
}
