//! Reading the YAML form of a contextual profile, event by event, so that depth costs no stack.

use bstr::ByteSlice;
use saphyr_parser::{Event, Parser, StrInput};

use super::{Forest, Node, NodeId};
use crate::error::{Error, Result};
use crate::format::contextual::VERSION;
use crate::format::text::{self, parse_prefixed};
use crate::printable::Printable;

/// The nodes, and the version whose layout the text has.
pub(super) fn read(file: &[u8]) -> Result<(Forest, u32)> {
    let text = text::decode_all(file)?;
    let text = text.to_str_lossy();
    let mut reader = Reader {
        events: Parser::new_from_str(&text),
        line: 1,
        forest: Forest::default(),
        open: Vec::new(),
        version: VERSION,
    };
    reader.read_all().map_err(|error| error.on_line(reader.line))?;
    if reader.version == 1 {
        reader.forest.take_totals_from_entry_counts();
    }
    Ok((reader.forest, reader.version))
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    line: usize,
    forest: Forest,
    /// The lists and mappings that have been entered and not yet left.
    open: Vec<Open>,
    version: u32,
}

enum Open {
    /// The mapping of sections, or that of a node, with the keys that it has yet to use.
    Mapping {
        node: Option<NodeId>,
        unused: Vec<&'static str>,
    },
    /// A list of nodes that are all like this one.
    Nodes(Node),
    Callsites {
        caller: NodeId,
        next_index: u64,
    },
}

const TOTAL: &str = "TotalRootEntryCount";
const REQUIRED: [&str; 3] = ["Guid", "Counters", TOTAL];

impl<'a> Reader<'a> {
    fn read_all(&mut self) -> Result<()> {
        let mut event = self.next()?;
        while matches!(event, Event::StreamStart | Event::DocumentStart(_)) {
            event = self.next()?;
        }
        match event {
            Event::MappingStart(..) => self
                .open
                .push(Open::Mapping { node: None, unused: vec!["Contexts", "FlatProfiles"] }),
            Event::SequenceStart(..) => {
                self.version = 1;
                self.open.push(Open::Nodes(Node::under(Forest::CONTEXTS)));
            }
            other if is_nothing(&other) => {}
            other => return Err(unexpected(&other, "Contexts or FlatProfiles")),
        }
        while !self.open.is_empty() {
            self.step()?;
        }
        match [self.next()?, self.next()?] {
            [Event::DocumentEnd, Event::StreamEnd] => Ok(()),
            [_, other] => Err(unexpected(&other, "the end of the file")),
        }
    }

    fn step(&mut self) -> Result<()> {
        let event = self.next()?;
        match (self.open.last_mut(), event) {
            (Some(Open::Mapping { node, unused }), Event::Scalar(key, ..)) => {
                let Some(at) = unused.iter().position(|&unused| unused == key) else {
                    let expected = format_args!("one of {unused:?}");
                    return Err(Error::malformed(
                        "YAML key",
                        format_args!("\"{}\"", Printable(key.as_bytes())),
                        expected,
                    ));
                };
                let (key, node) = (unused.remove(at), node.unwrap_or_default());
                self.value(key, node)?;
            }
            (Some(Open::Mapping { unused, .. }), event @ Event::MappingEnd) => {
                if let Some(missing) = unused.iter().find(|key| REQUIRED.contains(key)) {
                    return Err(unexpected(&event, missing));
                }
                self.open.pop();
            }
            (Some(&mut Open::Nodes(node)), Event::MappingStart(..)) => {
                let keys: &[_] = match (node.parent, node.callsite) {
                    (Forest::CONTEXTS, _) if self.version > 1 => {
                        &["Guid", TOTAL, "Counters", "Unhandled", "Callsites"]
                    }
                    (Forest::CONTEXTS, _) | (_, 1..) => &["Guid", "Counters", "Callsites"],
                    (_, Node::NO_CALLSITE) => &["Guid", "Counters"],
                };
                self.open.push(Open::Mapping {
                    node: Some(self.forest.push(node)?),
                    unused: keys.to_vec(),
                });
            }
            (Some(Open::Callsites { caller, next_index }), event)
                if event != Event::SequenceEnd =>
            {
                let mut callee = Node::under(*caller);
                callee.set_callsite(*next_index)?;
                *next_index += 1;
                self.enter_list(event, Open::Nodes(callee))?;
            }
            (_, Event::SequenceEnd) => _ = self.open.pop(),
            (_, other) => return Err(unexpected(&other, "a node with Guid and Counters")),
        }
        Ok(())
    }

    fn value(&mut self, key: &str, node: NodeId) -> Result<()> {
        let event = self.next()?;
        match key {
            "Contexts" => self.enter_list(event, Open::Nodes(Node::under(Forest::CONTEXTS)))?,
            "FlatProfiles" => self.enter_list(event, Open::Nodes(Node::under(Forest::FLAT)))?,
            "Unhandled" => self.enter_list(event, Open::Nodes(Node::under(node)))?,
            "Callsites" => {
                self.enter_list(event, Open::Callsites { caller: node, next_index: 0 })?
            }
            "Guid" => self.forest.node_mut(node).guid = number(&event)?,
            TOTAL => self.forest.node_mut(node).total = number(&event)?,
            _ => {
                let Event::SequenceStart(..) = event else {
                    return Err(unexpected(&event, "a list of counters"));
                };
                let items = std::iter::from_fn(|| {
                    Some(self.next()).filter(|event| !matches!(event, Ok(Event::SequenceEnd)))
                });
                let counters = items.map(|event| number(&event?)).collect::<Result<Vec<_>>>()?;
                self.forest.set_counters(node, counters)?;
            }
        }
        Ok(())
    }

    fn enter_list(&mut self, event: Event<'_>, list: Open) -> Result<()> {
        match event {
            Event::SequenceStart(..) => self.open.push(list),
            other if is_nothing(&other) => {}
            other => return Err(unexpected(&other, "a list")),
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Event<'a>> {
        match self.events.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                Err(Error::malformed(
                    "YAML",
                    format_args!("a fault ({})", Printable(error.info().as_bytes())),
                    "valid YAML",
                ))
            }
            None => Ok(Event::StreamEnd),
        }
    }
}

fn is_nothing(event: &Event<'_>) -> bool {
    matches!(event, Event::Scalar(text, ..) if ["", "~", "null"].contains(&&**text))
}

fn number(event: &Event<'_>) -> Result<u64> {
    let number =
        if let Event::Scalar(text, ..) = event { parse_prefixed(text.as_bytes()) } else { None };
    number.ok_or_else(|| unexpected(event, "a whole number below 2^64"))
}

fn unexpected(event: &Event<'_>, expected: &str) -> Error {
    let found = match event {
        Event::Scalar(text, ..) => format!("\"{}\"", Printable(text.as_bytes())),
        Event::SequenceStart(..) => "a list".into(),
        Event::MappingStart(..) => "a mapping".into(),
        Event::Alias(_) => "an alias".into(),
        Event::DocumentStart(_) => "another document".into(),
        _ => "the end of the item".into(),
    };
    Error::malformed("YAML", found, expected)
}
