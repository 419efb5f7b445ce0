//! Encoding in parallel, and writing in order.

use std::hint::black_box;
use std::io::Write;
use std::iter::zip;

use crate::crew::{Crew, LEAST_SHARED_PIECES};
use crate::error::Result;

/// Enough for each thread to stay busy, and few enough to stay in its cache.
const PIECES_PER_THREAD: usize = 4;

/// Renders each piece into a buffer, and writes the buffers in order.
pub(crate) fn write_in_order<T: Send>(
    out: &mut dyn Write,
    pieces: impl Iterator<Item = T> + Send,
    render: impl Fn(T, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    render_in_order(pieces, render, |(), bytes| Ok(out.write_all(bytes)?))
}

/// Renders each piece into a buffer, and gives `emit` the results and buffers in order.
///
/// While the calling thread emits one batch, the pool draws the next and renders it into a second
/// set of buffers. So memory does not grow with the output, and no writer need seek.
pub(crate) fn render_in_order<T: Send, R: Send>(
    mut pieces: impl Iterator<Item = T> + Send,
    render: impl Fn(T, &mut Vec<u8>) -> Result<R> + Sync,
    mut emit: impl FnMut(R, &[u8]) -> Result<()>,
) -> Result<()> {
    let first = Vec::from_iter(pieces.by_ref().take(LEAST_SHARED_PIECES));
    if first.len() < LEAST_SHARED_PIECES {
        let mut buffer = Vec::new();
        return first.into_iter().try_for_each(|piece| {
            buffer.clear();
            emit(render(piece, &mut buffer)?, &buffer)
        });
    }

    let render = |(buffer, piece): (&mut Vec<u8>, T)| {
        // Another core has read it since. Zeros take it back in bulk, not a cache line at a time.
        buffer.fill(0);
        black_box(&mut *buffer).clear();
        render(piece, buffer)
    };
    let mut pieces = first.into_iter().chain(pieces).fuse();
    let mut emitting = vec![Vec::new(); PIECES_PER_THREAD * rayon::current_num_threads()];
    let mut rendering = emitting.clone();
    let mut ready = Vec::new();
    loop {
        let mut next = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = Crew::Team.try_map(zip(&mut rendering, &mut pieces), render));
            zip(ready, &emitting).try_for_each(|(result, bytes)| emit(result, bytes))
        })?;
        ready = next?;
        if ready.is_empty() {
            return Ok(());
        }
        std::mem::swap(&mut emitting, &mut rendering);
    }
}
