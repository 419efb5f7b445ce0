//! Encoding in parallel, and writing in order.

use std::io::Write;

use crate::crew::Crew;
use crate::error::Result;

/// Enough for each thread to stay busy, and few enough to stay in its cache.
const PIECES_PER_THREAD: usize = 8;
/// For fewer, the fresh memory of more buffers costs more than the other threads save.
const LEAST_SHARED_PIECES: usize = 12;

/// Renders each piece into a buffer and writes the buffers in order.
///
/// While the calling thread writes one batch, the pool renders the next into a second set of
/// buffers. So memory does not grow with the output, and `out` need not seek.
pub(crate) fn write_in_order<T: Sync>(
    out: &mut dyn Write,
    pieces: &[T],
    render: impl Fn(&T, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    if pieces.len() < LEAST_SHARED_PIECES {
        let mut buffer = Vec::new();
        return pieces.iter().try_for_each(|piece| {
            buffer.clear();
            render(piece, &mut buffer)?;
            Ok(out.write_all(&buffer)?)
        });
    }
    let render_batch = |pieces: &[T], buffers: &mut Vec<Vec<u8>>| {
        buffers.resize_with(pieces.len(), Vec::new);
        let rendered = Crew::Team.try_map(pieces.iter().zip(buffers), |(piece, buffer)| {
            buffer.clear();
            render(piece, buffer)
        });
        rendered.map(drop)
    };
    let mut write_batch =
        |buffers: &[Vec<u8>]| buffers.iter().try_for_each(|buffer| out.write_all(buffer));

    let batch = PIECES_PER_THREAD * rayon::current_num_threads();
    let mut batches = pieces.chunks(batch);
    let (mut ready, mut next) = (Vec::new(), Vec::new());
    render_batch(batches.next().unwrap_or_default(), &mut ready)?;
    for batch in batches {
        let mut rendered = Ok(());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| rendered = render_batch(batch, &mut next));
            write_batch(&ready)
        })?;
        rendered?;
        std::mem::swap(&mut ready, &mut next);
    }
    Ok(write_batch(&ready)?)
}
