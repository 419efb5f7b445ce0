//! Reading the YAML form of a contextual profile, event by event, so that depth costs no stack.

use std::vec;

use bstr::ByteVec;
use saphyr_parser::{Event, ParseOptions, Parser, StrInput};

use super::yaml_outline::{GAP, Outline};
use super::{Forest, Node, NodeId};
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::format::contextual::VERSION;
use crate::format::text::{decode_all, parse_prefixed};
use crate::printable::Printable;

/// The most text that one thread takes at a time.
const PART_BYTES: usize = 1 << 20;

/// The nodes, and the version whose layout the text has.
pub(super) fn read(file: &[u8], crew: Crew) -> Result<(Forest, u32)> {
    // A copy, because a mapped file could stop being UTF-8 at any time.
    let text = decode_all(file, crew)?.into_string_lossy();
    let is_shared =
        crew == Crew::Team && text.len() > PART_BYTES && rayon::current_num_threads() > 1;
    let outline = is_shared.then(|| Outline::of(&text, PART_BYTES));
    // The cuts go by indentation alone. Only reading the whole can tell what a failure means.
    match outline.flatten().map(read_in_parts) {
        Some(Ok(read)) => Ok(read),
        _ => read_document(&text, Vec::new()),
    }
}

fn read_in_parts(outline: Outline<'_>) -> Result<(Forest, u32)> {
    read_document(&outline.text, Crew::Team.try_map(outline.parts, read_part)?)
}

/// `parts` has one for each [`GAP`].
fn read_document(text: &str, parts: Vec<Forest>) -> Result<(Forest, u32)> {
    let mut reader = Reader::new(text, parts);
    reader.read_all(Reader::enter_profile).map_err(|error| error.on_line(reader.line))?;
    if reader.version == 1 {
        reader.forest.take_totals_from_entry_counts();
    }
    Ok((reader.forest, reader.version))
}

/// Reads a list of callsites into a forest whose first node stands for their caller.
fn read_part(text: &str) -> Result<Forest> {
    let mut reader = Reader::new(text, Vec::new());
    let caller = reader.forest.push(Node::default())?;
    reader.read_all(|reader, event| reader.enter_callsites(event, caller))?;
    Ok(reader.forest)
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    line: usize,
    forest: Forest,
    /// The lists and mappings that have been entered and not yet left.
    open: Vec<Open>,
    /// Those of the list that is being read.
    counters: Vec<u64>,
    /// What fills the gaps that are yet to come.
    parts: vec::IntoIter<Forest>,
    version: u32,
}

enum Open {
    /// The mapping of sections, or that of a node, with the keys that it has yet to use.
    Mapping { node: NodeId, unused: Vec<&'static str> },
    /// A list of nodes that are all like this one.
    Nodes(Node),
    /// A list with a list of nodes for each callsite.
    Callsites { caller: NodeId, next_index: u64 },
}

const CONTEXTS: &str = "Contexts";
const FLAT_PROFILES: &str = "FlatProfiles";
const GUID: &str = "Guid";
const TOTAL: &str = "TotalRootEntryCount";
const COUNTERS: &str = "Counters";
const UNHANDLED: &str = "Unhandled";
const CALLSITES: &str = "Callsites";
const REQUIRED: [&str; 3] = [GUID, COUNTERS, TOTAL];

impl Open {
    fn nodes_under(parent: NodeId) -> Self {
        Self::Nodes(Node::under(parent))
    }
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, parts: Vec<Forest>) -> Self {
        // The parser's own limit is for callers that recurse.
        let options = ParseOptions::default().max_block_depth(usize::MAX);
        Self {
            events: Parser::new_from_str_with_options(text, options),
            line: 1,
            forest: Forest::default(),
            open: Vec::new(),
            counters: Vec::new(),
            parts: parts.into_iter(),
            version: VERSION,
        }
    }

    /// `enter` takes the document's first event.
    fn read_all(&mut self, enter: impl Fn(&mut Self, Event<'a>) -> Result<()>) -> Result<()> {
        let mut event = self.next()?;
        while matches!(event, Event::StreamStart | Event::DocumentStart(_)) {
            event = self.next()?;
        }
        enter(self, event)?;
        while !self.open.is_empty() {
            self.step()?;
        }
        match [self.next()?, self.next()?] {
            [Event::DocumentEnd, Event::StreamEnd] if self.parts.len() == 0 => Ok(()),
            [_, other] => Err(unexpected(&other, "the end of the file")),
        }
    }

    fn enter_profile(&mut self, event: Event<'_>) -> Result<()> {
        match event {
            Event::MappingStart(..) => {
                self.enter_mapping(NodeId::default(), &[CONTEXTS, FLAT_PROFILES]);
            }
            Event::SequenceStart(..) => {
                self.version = 1;
                self.open.push(Open::nodes_under(Forest::CONTEXTS));
            }
            other if is_nothing(&other) => {}
            other => return Err(unexpected(&other, "Contexts or FlatProfiles")),
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let event = self.next()?;
        match (self.open.last_mut(), event) {
            (Some(Open::Mapping { node, unused }), Event::Scalar(key, ..)) => {
                let Some(at) = unused.iter().position(|&unused| unused == key) else {
                    return Err(unexpected_key(&key, unused));
                };
                let (key, node) = (unused.remove(at), *node);
                self.value(key, node)?;
            }
            (Some(Open::Mapping { unused, .. }), event @ Event::MappingEnd) => {
                if let Some(missing) = unused.iter().find(|key| REQUIRED.contains(key)) {
                    return Err(unexpected(&event, missing));
                }
                self.open.pop();
            }
            (Some(&mut Open::Nodes(node)), Event::MappingStart(..)) => self.enter_node(node)?,
            (_, Event::SequenceEnd) => {
                self.open.pop();
            }
            (Some(Open::Callsites { caller, next_index }), event) => {
                let mut callee = Node::under(*caller);
                callee.set_callsite(*next_index)?;
                *next_index += 1;
                self.enter_list(event, Open::Nodes(callee))?;
            }
            (_, other) => return Err(unexpected(&other, "a node with Guid and Counters")),
        }
        Ok(())
    }

    fn value(&mut self, key: &str, node: NodeId) -> Result<()> {
        let event = self.next()?;
        match key {
            CONTEXTS => self.enter_list(event, Open::nodes_under(Forest::CONTEXTS))?,
            FLAT_PROFILES => self.enter_list(event, Open::nodes_under(Forest::FLAT))?,
            UNHANDLED => self.enter_list(event, Open::nodes_under(node))?,
            CALLSITES => self.enter_callsites(event, node)?,
            GUID => self.forest.node_mut(node).guid = number(&event)?,
            TOTAL => self.forest.node_mut(node).total = number(&event)?,
            _ => self.counters(&event, node)?,
        }
        Ok(())
    }

    fn counters(&mut self, start: &Event<'_>, node: NodeId) -> Result<()> {
        if !matches!(start, Event::SequenceStart(..)) {
            return Err(unexpected(start, "a list of counters"));
        }
        loop {
            match self.next()? {
                Event::SequenceEnd => {
                    return self.forest.set_counters(node, self.counters.drain(..));
                }
                event => self.counters.push(number(&event)?),
            }
        }
    }

    fn enter_node(&mut self, node: Node) -> Result<()> {
        let keys: &[_] = match (node.parent, node.callsite) {
            (Forest::CONTEXTS, _) if self.version == 1 => &[GUID, COUNTERS, CALLSITES],
            (Forest::CONTEXTS, _) => &[GUID, TOTAL, COUNTERS, UNHANDLED, CALLSITES],
            (_, Node::NO_CALLSITE) => &[GUID, COUNTERS],
            _ => &[GUID, COUNTERS, CALLSITES],
        };
        let id = self.forest.push(node)?;
        self.enter_mapping(id, keys);
        Ok(())
    }

    fn enter_callsites(&mut self, event: Event<'_>, caller: NodeId) -> Result<()> {
        if matches!(&event, Event::Scalar(text, ..) if text == GAP)
            && let Some(part) = self.parts.next()
        {
            return self.forest.graft(&part, caller);
        }
        self.enter_list(event, Open::Callsites { caller, next_index: 0 })
    }

    fn enter_mapping(&mut self, node: NodeId, keys: &[&'static str]) {
        self.open.push(Open::Mapping { node, unused: keys.to_vec() });
    }

    fn enter_list(&mut self, event: Event<'_>, list: Open) -> Result<()> {
        match event {
            Event::SequenceStart(..) => self.open.push(list),
            other if is_nothing(&other) => {}
            other => return Err(unexpected(&other, "a list")),
        }
        Ok(())
    }

    #[inline(always)]
    fn next(&mut self) -> Result<Event<'a>> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                let fault = Printable(error.info().as_bytes());
                Err(Error::malformed("YAML", format_args!("a fault ({fault})"), "valid YAML"))
            }
            None => Ok(Event::StreamEnd),
        }
    }
}

fn is_nothing(event: &Event<'_>) -> bool {
    matches!(event, Event::Scalar(text, ..) if matches!(text.as_ref(), "" | "~" | "null"))
}

fn number(event: &Event<'_>) -> Result<u64> {
    if let Event::Scalar(text, ..) = event
        && let Some(number) = parse_prefixed(text.as_bytes())
    {
        return Ok(number);
    }
    Err(unexpected(event, "a whole number below 2^64"))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", Printable(text.as_bytes()))
}

fn unexpected_key(key: &str, unused: &[&str]) -> Error {
    Error::malformed("YAML key", quoted(key), format_args!("one of {unused:?}"))
}

fn unexpected(event: &Event<'_>, expected: &str) -> Error {
    let found = match event {
        Event::Scalar(text, ..) => quoted(text),
        Event::SequenceStart(..) => "a list".into(),
        Event::MappingStart(..) => "a mapping".into(),
        Event::Alias(_) => "an alias".into(),
        Event::DocumentStart(_) => "another document".into(),
        _ => "the end of the item".into(),
    };
    Error::malformed("YAML", found, expected)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    const TREE: &str = "\
Contexts:
  - Guid: 1
    TotalRootEntryCount: 2
    Callsites:
      - - Guid: 3
          Counters: [ 4,
                      5 ]
          Callsites:
            - [  ]

            - - Guid: 6
                Callsites:
                  - [{Guid: 7, Counters: [8]}]
                Counters: [9]
        - Guid: 10
          Counters: [11]
          Callsites:
            - - Guid: 12
                Counters: [13]
    Counters: [14]
FlatProfiles:
  - Guid: 15
    Counters: [16]
";

    /// Every node in order, with its counters.
    fn contents(read: Result<(Forest, u32)>) -> Option<Vec<String>> {
        let (forest, _) = read.ok()?;
        let describe = |(id, node): (NodeId, &Node)| {
            format!("{:?}", (node.parent, node.sibling_key(), node.total, forest.counters(id)))
        };
        Some(forest.nodes().map(describe).collect())
    }

    #[test]
    fn parts_of_any_size_give_the_nodes_of_the_whole() {
        let whole = contents(read_document(TREE, Vec::new())).unwrap();
        for text in [TREE, &TREE.replace('\n', "\r\n"), &TREE.replace('\n', "\r")] {
            for (most_bytes, part_count) in [(100, 2), (200, 2), (1000, 1)] {
                let outline = Outline::of(text, most_bytes).unwrap();
                assert_eq!(outline.parts.len(), part_count);
                assert_eq!(contents(read_in_parts(outline)).unwrap(), whole);
            }
        }
    }

    fn edits() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
        let marks = "\n \r \t \x0c # - [ ] { } ' \" | > , ? : & ... \n... \n--- Callsites:\n ";
        let texts = Vec::from_iter(marks.split(' ').chain([" ", "  ", GAP]));
        prop::collection::vec((any::<Index>(), 0..3_usize, select(texts)), 1..4)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_can_be_read_in_parts_means_the_same(edits in edits(), most_bytes in 0..600_usize) {
            let mut text = TREE.to_owned();
            for (place, removed, inserted) in edits {
                let start = place.index(text.len() - removed);
                text.replace_range(start..start + removed, inserted);
            }
            let read = Outline::of(&text, most_bytes).map(read_in_parts).and_then(contents);
            if read.is_some() {
                prop_assert_eq!(read, contents(read_document(&text, Vec::new())), "{}", text);
            }
        }
    }
}
