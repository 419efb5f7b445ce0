//! An order of functions that makes a program start with few page faults.

use hashbrown::HashMap;

use super::partition::{self, Group};
use crate::model::Trace;

/// LLVM's measure assumes this many.
const FUNCTIONS_PER_PAGE: usize = 32;

/// The functions of some temporal traces, ordered so that those that start together lie together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FunctionOrder {
    functions: Vec<u64>,
}

impl FunctionOrder {
    /// Computes the order, which is the same on every run. Weights play no part.
    ///
    /// Takes time in proportion to the traces' total length, and to the logarithm of the number of
    /// functions.
    pub fn new(traces: &[Trace]) -> Self {
        // Start from the order of first use, which ties then keep.
        let mut earliest = HashMap::<u64, usize>::new();
        for (position, &md5) in traces.iter().flat_map(|trace| trace.functions.iter().enumerate()) {
            earliest
                .entry(md5)
                .and_modify(|known| *known = position.min(*known))
                .or_insert(position);
        }
        let mut functions = Vec::from_iter(earliest.keys().copied());
        functions.sort_unstable_by_key(|md5| (earliest[md5], *md5));
        let numbers = HashMap::<u64, u32>::from_iter(functions.iter().copied().zip(0..));

        let traces = traces.iter().map(|trace| {
            let mut seen = hashbrown::HashSet::new();
            Vec::from_iter(
                trace
                    .functions
                    .iter()
                    .map(|md5| numbers[md5])
                    .filter(|&number| seen.insert(number)),
            )
        });
        let traces = Vec::from_iter(traces);
        let order = partition::arrange(
            functions.len(),
            &Vec::from_iter(traces.iter().flat_map(|trace| prefixes(trace))),
        );
        Self { functions: order.into_iter().map(|number| functions[number as usize]).collect() }
    }

    /// The [`name_hash`](crate::name_hash) of each function, in order.
    pub fn functions(&self) -> &[u64] {
        &self.functions
    }

    /// The pages touched so far, summed over every step of `traces`. Lower is better.
    ///
    /// A page holds 32 functions. Steps with a function that is not in the order do not count.
    pub fn page_fault_area(&self, traces: &[Trace]) -> u64 {
        let page_of = HashMap::<u64, usize>::from_iter(
            self.functions.iter().enumerate().map(|(at, &md5)| (md5, at / FUNCTIONS_PER_PAGE)),
        );
        let area = |trace: &Trace| {
            let mut touched = hashbrown::HashSet::new();
            let steps = trace.functions.iter().filter_map(|md5| page_of.get(md5)).map(|page| {
                touched.insert(page);
                touched.len() as u64
            });
            steps.sum::<u64>()
        };
        traces.iter().map(area).sum()
    }
}

/// The functions that have run by steps 2, 4, 8 and so on should each lie on few pages. Those pages
/// stay touched from there on, so a prefix matters in proportion to the steps that it stands for.
fn prefixes(trace: &[u32]) -> impl Iterator<Item = Group<'_>> {
    let lengths =
        (1..usize::BITS).map(|power| 1 << power).take_while(|&length| length / 2 < trace.len());
    lengths.map(|length: usize| {
        let members = &trace[..length.min(trace.len())];
        Group { members, weight: (members.len() - length / 2) as f32 }
    })
}
