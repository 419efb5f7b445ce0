//! Cutting YAML into parts that threads can read.
//!
//! The lines that are indented below a key are a document in themselves.

use std::mem::replace;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::memchr2_iter;

/// Stands in an outline where a part was. No sound profile has it.
pub(super) const GAP: &str = "^";

const WHITE_SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// A profile's text, with lists of callsites taken out.
pub(super) struct Outline<'a> {
    pub text: String,
    pub parts: Vec<&'a str>,
}

impl<'a> Outline<'a> {
    /// Takes out the largest lists of up to `most_bytes`. `None` if that is of no use.
    pub fn of(whole: &'a str, most_bytes: usize) -> Option<Self> {
        let mut outline = Self { text: String::new(), parts: Vec::new() };
        let mut copied = 0;
        for list in lists(whole, most_bytes) {
            outline.text.extend([
                whole[copied..list.start].trim_end_matches(WHITE_SPACE),
                " ",
                GAP,
                "\n",
            ]);
            copied = list.end;
            outline.parts.push(&whole[list]);
        }
        if outline.parts.is_empty() {
            return None;
        }
        outline.text.push_str(&whole[copied..]);
        // Between braces, indentation means nothing.
        (!outline.text.contains('{')).then_some(outline)
    }
}

/// Where those lists are, in order.
fn lists(text: &str, most_bytes: usize) -> Vec<Range<usize>> {
    let mut lists = Vec::<Range<usize>>::new();
    // For each list that has not ended, the indentation of its key, and its start.
    let mut open = Vec::new();
    let mut offset = 0;
    // One more line, with no indentation, ends all lists.
    for line in lines(text).chain(["end"]) {
        let indent = line.as_bytes().find_not_byteset(" ").unwrap_or(0);
        let content = line[indent..].trim_end_matches(WHITE_SPACE);
        let is_ended = |&mut (key_indent, _): &mut _| key_indent >= indent && !content.is_empty();
        while let Some((_, start)) = open.pop_if(is_ended) {
            if (1..=most_bytes).contains(&(offset - start)) {
                while lists.pop_if(|inner| inner.start >= start).is_some() {}
                lists.push(start..offset);
            }
        }
        offset += line.len();
        if content == "Callsites:" {
            open.push((indent, offset));
        }
    }
    lists
}

/// Each with its end, which in YAML can be a lone carriage return.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let ends = memchr2_iter(b'\n', b'\r', text.as_bytes()).map(|at| at + 1).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[replace(start, end)..end]))
}
