//! The functions that have regions in one source, decoded.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::places::Body;
use crate::base::Result;
use crate::coverage::read::mapping::Decoder;
use crate::coverage::{Coverage, Decision, FileId, Function};

/// Held while one source is worked on, and no longer.
///
/// Instantiations that never ran, and have the same mapping, share one [`Function`].
#[derive(Debug)]
pub(crate) struct Decoded<'c> {
    /// The names that compilers gave to the source.
    files: &'c [FileId],
    functions: Vec<Cow<'c, Function>>,
    /// The index of each function in the coverage, in order, with its place in `functions`.
    places: Vec<(usize, usize)>,
}

impl<'c> Decoded<'c> {
    pub fn new(
        coverage: &'c Coverage<'_>,
        files: &'c [FileId],
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let touching = files.iter().flat_map(|&file| coverage.functions_touching(file));
        let mut indices = Vec::from_iter(touching.filter(|&index| is_wanted(index)));
        indices.sort_unstable();
        indices.dedup();

        let (mut functions, mut places) = (Vec::new(), Vec::with_capacity(indices.len()));
        let (mut decoder, mut never_run) = (Decoder::default(), HashMap::new());
        for index in indices {
            let (info, next) = (&coverage.functions()[index], functions.len());
            let place = if info.counters.is_some() {
                next
            } else {
                *never_run.entry(info.fingerprint).or_insert(next)
            };
            if place == next {
                functions.push(match coverage.shared_function(index, &mut decoder)? {
                    Some(shared) => Cow::Borrowed(shared),
                    None => Cow::Owned(decoder.take_copy()),
                });
            }
            places.push((index, place));
        }
        Ok(Self { files, functions, places })
    }

    /// The own body of the function with this index.
    pub fn main_body(&self, index: usize) -> Option<Body<'_>> {
        let found = self.places.binary_search_by_key(&index, |&(index, _)| index).ok()?;
        let function = &*self.functions[self.places[found].1];
        Some(Body { function, id: function.main_id() })
    }

    /// The bodies that lie in the source, each with the index of its function.
    pub fn bodies(&self) -> impl Iterator<Item = (usize, Body<'_>)> {
        let of = |&(index, place): &(usize, usize)| {
            self.bodies_of(&self.functions[place]).map(move |body| (index, body))
        };
        self.places.iter().flat_map(of)
    }

    /// The same, less those that would only add zeros to another.
    pub fn distinct_bodies(&self) -> impl Iterator<Item = Body<'_>> {
        self.functions.iter().flat_map(|function| self.bodies_of(function))
    }

    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.functions.iter().flat_map(|function| {
            let is_here = |id: u32| self.files.contains(&function.files()[id as usize]);
            function.decisions().iter().filter(move |decision| is_here(decision.id))
        })
    }

    fn bodies_of<'s>(&'s self, function: &'s Function) -> impl Iterator<Item = Body<'s>> {
        let ids = (0..).zip(function.files()).filter(|(_, file)| self.files.contains(file));
        ids.map(move |(id, _)| Body { function, id })
    }
}
