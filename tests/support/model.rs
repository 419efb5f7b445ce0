//! The rules of a merge, said as plainly as possible: no layouts, no threads, no running sums.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profdb::{Record, ValueKind};

pub const MAX_COUNT: u64 = u64::MAX - 2;

/// Pairs of a value and its count.
pub type Site = Vec<(u64, u64)>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plain {
    pub name: Vec<u8>,
    pub hash: u64,
    pub counters: Vec<u64>,
    pub bitmap: Vec<u8>,
    pub sites: [Vec<Site>; 3],
}

impl Plain {
    pub fn new(name: &str, hash: u64, counters: &[u64]) -> Self {
        Self { name: name.into(), hash, counters: counters.to_vec(), ..Self::default() }
    }

    pub fn with_bitmap(self, bitmap: &[u8]) -> Self {
        Self { bitmap: bitmap.to_vec(), ..self }
    }

    pub fn with_sites(mut self, kind: ValueKind, sites: &[&[(u64, u64)]]) -> Self {
        self.sites[kind as usize] = sites.iter().map(|site| site.to_vec()).collect();
        self
    }

    pub fn of(record: &Record<'_>) -> Self {
        let sites = |kind| {
            record
                .sites(kind)
                .map(|site| site.iter().map(|pair| (pair.value(), pair.count())).collect())
                .collect()
        };
        Self {
            name: record.name().to_vec(),
            hash: record.hash(),
            counters: record.counters().to_vec(),
            bitmap: record.bitmap().iter().collect(),
            sites: ValueKind::ALL.map(sites),
        }
    }

    fn is_pseudo(&self) -> bool {
        self.counters[0] > MAX_COUNT
    }
}

pub fn sorted(mut records: Vec<Plain>) -> Vec<Plain> {
    records.sort_by(|a, b| (&a.name, a.hash).cmp(&(&b.name, b.hash)));
    records
}

/// Merges records, each with its weight.
pub fn merge(records: impl IntoIterator<Item = (Plain, u64)>) -> Vec<Plain> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (record, weight) in records {
        let weight = if record.is_pseudo() { 1 } else { weight };
        groups
            .entry((record.name.clone(), record.hash, record.is_pseudo(), record.counters.len()))
            .or_default()
            .push((record, weight));
    }
    let mut merged = Vec::from_iter(groups.values().map(|group| merge_group(group)));
    let sum = |record: &Plain| record.counters.iter().map(|&count| u128::from(count)).sum::<u128>();
    merged
        .sort_by_key(|record| (record.is_pseudo(), Reverse((sum(record), record.counters.len()))));
    sorted(merged)
}

fn merge_group(group: &[(Plain, u64)]) -> Plain {
    let first = &group[0].0;
    let counter = |index: usize| match group {
        _ if first.is_pseudo() => {
            group.iter().map(|(record, _)| record.counters[index]).max().unwrap()
        }
        [(only, 1)] => only.counters[index],
        _ => total(group.iter().map(|(record, weight)| (record.counters[index], *weight)))
            .min(MAX_COUNT),
    };

    let length = group.iter().map(|(record, _)| record.bitmap.len()).max().unwrap();
    let bitmaps =
        group.iter().map(|(record, _)| &record.bitmap).filter(|bitmap| bitmap.len() == length);
    let sites = ValueKind::ALL.map(|kind| {
        let lists = group.iter().map(|(record, weight)| (&record.sites[kind as usize], *weight));
        let length = lists.clone().map(|(list, _)| list.len()).max().unwrap();
        let longest = lists.filter(|(list, _)| list.len() == length);
        (0..length)
            .map(|index| {
                merge_site(longest.clone().map(|(list, weight)| (&list[index], weight)), kind)
            })
            .collect()
    });
    Plain {
        counters: (0..first.counters.len()).map(counter).collect(),
        bitmap: (0..length)
            .map(|index| bitmaps.clone().fold(0, |bits, bitmap| bits | bitmap[index]))
            .collect(),
        sites,
        ..first.clone()
    }
}

fn merge_site<'a>(sites: impl Iterator<Item = (&'a Site, u64)>, kind: ValueKind) -> Site {
    let mut counts = BTreeMap::<_, Vec<_>>::new();
    for (site, weight) in sites {
        let mut hottest_first = site.clone();
        hottest_first.sort_by_key(|&(_, count)| Reverse(count));
        let mut ranks = 1..;
        for (value, count) in hottest_first {
            let rank = if value == 0 && kind != ValueKind::MemOpSize { ranks.next() } else { None };
            counts.entry((value, rank)).or_default().push((count, weight));
        }
    }
    let mut site =
        Vec::from_iter(counts.into_iter().map(|((value, _), counts)| (value, total(counts))));
    site.sort_by_key(|&(value, count)| (Reverse(count), value));
    site.truncate(255);
    site
}

fn total(counts: impl IntoIterator<Item = (u64, u64)>) -> u64 {
    let exact = counts.into_iter().fold(0_u128, |sum, (count, weight)| {
        sum.saturating_add(u128::from(count) * u128::from(weight))
    });
    exact.try_into().unwrap_or(u64::MAX)
}

/// Records in the text format, after `header`. Call targets and vtables must be unknown (0), or
/// among `records`.
pub fn text(header: &str, records: &[Plain]) -> Vec<u8> {
    let mut lines = vec![header.as_bytes().to_vec()];
    for record in records {
        lines.push(record.name.clone());
        let mut push = |line: String| lines.push(line.into_bytes());
        [record.hash, record.counters.len() as u64]
            .iter()
            .chain(&record.counters)
            .for_each(|number| push(number.to_string()));
        push(format!("${}", record.bitmap.len()));
        record.bitmap.iter().for_each(|byte| push(byte.to_string()));
        if record.sites.iter().all(Vec::is_empty) {
            continue;
        }
        push("3".into());
        for (kind, sites) in record.sites.iter().enumerate() {
            push(format!("{kind}\n{}", sites.len()));
            for site in sites {
                push(site.len().to_string());
                for &(value, count) in site {
                    let target =
                        records.iter().find(|record| profdb::name_hash(&record.name) == value);
                    let target = target.map_or("** External Symbol **".into(), |target| {
                        String::from_utf8_lossy(&target.name)
                    });
                    push(if kind == 1 {
                        format!("{value}:{count}")
                    } else {
                        format!("{target}:{count}")
                    });
                }
            }
        }
    }
    lines.join(&b'\n')
}
