//! Counters by function, whatever the context.

use hashbrown::HashMap;

use super::ContextualProfile;

/// How the counters of a function's contexts are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flattening {
    /// What was counted. Sums stop at the largest `u64`.
    Sum,
    /// What LLVM computes: each tree is multiplied by its root's total entry count, and sums wrap.
    /// A root that was entered 10 times so gets the entry count 100.
    Llvm,
}

impl ContextualProfile {
    /// Each GUID with its counters, in ascending order. One pass over the nodes.
    pub fn flatten(&self, flattening: Flattening) -> Vec<(u64, Vec<u64>)> {
        let mut functions = HashMap::<u64, Vec<u64>>::new();
        let mut factor = 1;
        for (node, depth) in self.walk() {
            if depth == 0 {
                factor = node.total_entry_count().unwrap_or(1);
            }
            let sums = functions.entry(node.guid()).or_default();
            sums.resize(sums.len().max(node.counters().len()), 0);
            for (sum, count) in sums.iter_mut().zip(node.counters().iter()) {
                *sum = match flattening {
                    Flattening::Sum => sum.saturating_add(count),
                    Flattening::Llvm => sum.wrapping_add(count.wrapping_mul(factor)),
                };
            }
        }
        let mut functions = Vec::from_iter(functions);
        functions.sort_unstable_by_key(|&(guid, _)| guid);
        functions
    }
}
