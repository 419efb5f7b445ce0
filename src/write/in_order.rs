//! Encoding in parallel, and writing in order.

use std::io::Write;
use std::iter::zip;

use crate::crew::{Crew, LEAST_SHARED_PIECES};
use crate::error::Result;

/// Enough for each thread to stay busy, and few enough to stay in its cache.
const PIECES_PER_THREAD: usize = 4;

/// Renders each piece into a buffer, and writes the buffers in order.
pub(crate) fn write_in_order<T: Sync>(
    out: &mut dyn Write,
    pieces: &[T],
    render: impl Fn(&T, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    render_in_order(pieces, render, |(), bytes| Ok(out.write_all(bytes)?))
}

/// Renders each piece into a buffer, and gives `emit` the results and buffers in order.
///
/// While the calling thread emits one batch, the pool renders the next into a second set of
/// buffers. So memory does not grow with the output, and no writer need seek.
pub(crate) fn render_in_order<T: Sync, R: Send>(
    pieces: &[T],
    render: impl Fn(&T, &mut Vec<u8>) -> Result<R> + Sync,
    mut emit: impl FnMut(R, &[u8]) -> Result<()>,
) -> Result<()> {
    let render = |(piece, buffer): (&T, &mut Vec<u8>)| {
        buffer.clear();
        render(piece, buffer)
    };
    let batch = PIECES_PER_THREAD * rayon::current_num_threads();
    if pieces.len() < LEAST_SHARED_PIECES {
        let mut buffer = Vec::new();
        return pieces.iter().try_for_each(|piece| emit(render((piece, &mut buffer))?, &buffer));
    }

    let [mut emitting, mut rendering] = [(); 2].map(|()| vec![Vec::new(); batch]);
    let mut ready = Vec::new();
    // The last round has nothing more to render.
    for pieces in pieces.chunks(batch).chain([&[][..]]) {
        let mut next = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| next = Crew::Team.try_map(zip(pieces, &mut rendering), render));
            zip(ready, &emitting).try_for_each(|(result, bytes)| emit(result, bytes))
        })?;
        ready = next?;
        std::mem::swap(&mut emitting, &mut rendering);
    }
    Ok(())
}
