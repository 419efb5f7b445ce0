//! Lookups in a contextual profile, which list a function's contexts with their call paths.

use std::collections::HashMap;
use std::io::Write;
use std::iter::successors;

use profdb::{ContextNode, ContextualProfile, Placement};
use serde_json::{Value, json};

use super::ranking::{Ranked, Ranking};
use super::{Database, Filter, Key};
use crate::cli::args::LookupArgs;
use crate::cli::json::{self, Hash};
use crate::cli::names::{self, GuidNames};
use crate::cli::{Result, failure};

pub struct Contexts<'a> {
    /// Each function's nodes, with their depths.
    by_guid: HashMap<u64, Vec<(ContextNode<'a>, usize)>>,
    most_steps: u64,
    names: GuidNames,
    args: &'a LookupArgs,
}

impl<'a> Contexts<'a> {
    pub fn new(profile: &'a ContextualProfile, args: &'a LookupArgs) -> Result<Self> {
        let mut by_guid = HashMap::<_, Vec<_>>::new();
        profile
            .walk()
            .for_each(|(node, depth)| by_guid.entry(node.guid()).or_default().push((node, depth)));
        let most_steps = profdb::limits::path_steps(profile.len() as u64);
        Ok(Self {
            by_guid,
            most_steps,
            names: GuidNames::load(args.names.as_deref(), args.demangle)?,
            args,
        })
    }

    fn print_text(&self, node: ContextNode<'_>, label: &str, out: &mut dyn Write) -> Result<()> {
        write!(out, "  ")?;
        for step in path_to(node) {
            let name =
                if step.guid() == node.guid() { label } else { &self.names.label(step.guid()) };
            match step.placement() {
                Placement::Root => write!(out, "{name}")?,
                Placement::Callsite(index) => write!(out, " -[{index}]-> {name}")?,
                Placement::Unhandled => write!(out, " -[unhandled]-> {name}")?,
                Placement::Flat => write!(out, "{name}, outside any root")?,
            }
        }
        Ok(writeln!(
            out,
            "\n    entry count {}, counters {:?}",
            node.entry_count(),
            node.counters()
        )?)
    }

    fn print_json(
        &self,
        node: ContextNode<'_>,
        name: Option<&[u8]>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let identify = |step: ContextNode<'_>| {
            let name = name
                .filter(|_| step.guid() == node.guid())
                .or_else(|| self.names.name(step.guid()));
            let mut object = name.map_or_else(
                || json!({ "name": null }),
                |name| json!(json::Name::new(name, self.args.demangle)),
            );
            object["md5"] = json!(Hash(step.guid()));
            object["from"] = match step.placement() {
                Placement::Root => "root".into(),
                Placement::Callsite(index) => index.into(),
                Placement::Unhandled => "unhandled".into(),
                Placement::Flat => "flat".into(),
            };
            object
        };
        let mut object = identify(node);
        object["path"] = Value::from_iter(path_to(node).map(identify));
        object["counters"] = node.counters().to_vec().into();
        json::write_line(out, &object)
    }
}

/// From the root down to `node`.
fn path_to(node: ContextNode<'_>) -> impl Iterator<Item = ContextNode<'_>> {
    Vec::from_iter(successors(Some(node), |node| node.parent())).into_iter().rev()
}

impl Database for Contexts<'_> {
    fn print(&self, key: &Key, out: &mut dyn Write) -> Result<bool> {
        let guid = key.md5();
        let Some(nodes) = self.by_guid.get(&guid) else { return Ok(false) };
        let (steps, limit) =
            (nodes.iter().map(|&(_, depth)| depth as u64).sum::<u64>(), self.most_steps);
        if steps > limit {
            return Err(failure!(
                "over a limit: the paths to {key} have {steps} steps, expected at most {limit}; try show --flatten"
            ));
        }
        if self.args.json {
            nodes.iter().try_for_each(|&(node, _)| self.print_json(node, key.name(), out))?;
        } else {
            let label = key.name().map_or_else(
                || self.names.label(guid),
                |name| names::readable(name, self.args.demangle),
            );
            writeln!(out, "{label} (md5 {guid:#018x})")?;
            nodes.iter().try_for_each(|&(node, _)| self.print_text(node, &label, out))?;
        }
        Ok(true)
    }

    fn suggest(&self, missing: &[u8]) -> Option<&[u8]> {
        self.by_guid
            .keys()
            .filter_map(|&guid| self.names.name(guid))
            .filter(|name| names::is_local(name, missing))
            .min()
    }

    fn rank(&self, filter: &Filter<'_>, most: usize) -> Result<Ranking<'_>> {
        let mut ranking = Ranking::default();
        for (&md5, nodes) in &self.by_guid {
            let (name, count) =
                (self.names.name(md5), nodes.iter().map(|(node, _)| node.counters().sum()).sum());
            ranking.add(
                Ranked { name, md5, count },
                name.map_or(!filter.is_given(), |name| filter.accepts(name)),
                most,
            );
        }
        Ok(ranking.sorted(most))
    }
}
