//! Finding what lay at a run-time address.

/// The addresses of one function or vtable.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    /// 0 if the address was not recorded.
    pub start: u64,
    pub size: u64,
    pub md5: u64,
}

/// Spans sorted by address.
#[derive(Debug, Clone, Default)]
pub(crate) struct AddressMap(Vec<Span>);

impl AddressMap {
    /// The hash of the name of what holds `address`.
    #[inline]
    pub fn find(&self, address: u64) -> Option<u64> {
        let span = self.0[..self.0.partition_point(|span| span.start <= address)].last()?;
        (address - span.start < span.size).then_some(span.md5)
    }
}

impl FromIterator<Span> for AddressMap {
    fn from_iter<Spans: IntoIterator<Item = Span>>(spans: Spans) -> Self {
        let mut spans =
            Vec::from_iter(spans.into_iter().filter(|span| span.start != 0 && span.size != 0));
        // A linker folds identical functions into one. The first of them stands for all.
        spans.sort_by_key(|span| span.start);
        spans.dedup_by_key(|span| span.start);
        Self(spans)
    }
}
