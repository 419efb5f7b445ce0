//! Balanced partitioning: arranging items in a line so that the members of each group lie close.
//!
//! This is recursive graph bisection (Dhulipala and others, "Compressing Graphs and Indexes with
//! Recursive Graph Bisection", 2016). The items are cut in two halves, which swap items for as long
//! as that gathers groups on one side. Then each half is treated likewise.

/// Items that are wanted together.
pub(super) struct Group<'a> {
    pub members: &'a [u32],
    pub weight: f32,
}

/// Parts this small keep the order that they have.
const SMALLEST_PART: usize = 8;
/// Parts this small are not worth another thread.
const SMALLEST_SHARED_PART: usize = 256;
const MOST_ROUNDS: usize = 20;

/// An order of the items `0..count`. Where nothing speaks against it, lower numbers come first.
pub(super) fn arrange(count: usize, groups: &[Group<'_>]) -> Vec<u32> {
    let mut items =
        Vec::from_iter((0..count as u32).map(|number| Item { number, groups: Vec::new() }));
    for (index, group) in (0..).zip(groups) {
        group.members.iter().for_each(|&member| items[member as usize].groups.push(index));
    }
    bisect(&mut items, &Vec::from_iter(groups.iter().map(|group| group.weight)));
    items.into_iter().map(|item| item.number).collect()
}

struct Item {
    number: u32,
    /// Indices into the weights of the part that the item is in.
    groups: Vec<u32>,
}

/// `items` are in ascending order of number.
fn bisect(items: &mut [Item], weights: &[f32]) {
    if items.len() <= SMALLEST_PART {
        return;
    }
    let weights = drop_indifferent_groups(items, weights);
    if weights.is_empty() {
        return;
    }
    let is_shared = items.len() >= SMALLEST_SHARED_PART;
    let (left, right) = items.split_at_mut(items.len() / 2);
    let mut cut = Cut::new([left, right], &weights);
    for _ in 0..MOST_ROUNDS {
        if !cut.improve() {
            break;
        }
    }

    let [left, right] = cut.halves;
    let descend = |half: &mut [Item]| {
        half.sort_unstable_by_key(|item| item.number);
        bisect(half, &weights);
    };
    if is_shared {
        rayon::join(|| descend(left), || descend(right));
    } else {
        [left, right].into_iter().for_each(descend);
    }
}

/// Renumbers the groups, without those that have one of these items or all: no cut changes them.
fn drop_indifferent_groups(items: &mut [Item], weights: &[f32]) -> Vec<f32> {
    let mut sizes = vec![0; weights.len()];
    items.iter().flat_map(|item| &item.groups).for_each(|&group| sizes[group as usize] += 1);
    let mut kept = Vec::new();
    let renumbered = Vec::from_iter(sizes.iter().zip(weights).map(|(size, &weight)| {
        (2..items.len()).contains(size).then(|| {
            kept.push(weight);
            kept.len() as u32 - 1
        })
    }));
    for item in items {
        item.groups
            .retain_mut(|group| renumbered[*group as usize].map(|new| *group = new).is_some());
    }
    kept
}

struct Cut<'a> {
    halves: [&'a mut [Item]; 2],
    weights: &'a [f32],
    /// How many members each group has in each half.
    members: Vec<[u32; 2]>,
    /// What one more member adds to `n log(n + 1)`, which rewards a group for being on one side.
    reward_steps: Vec<f32>,
}

impl<'a> Cut<'a> {
    fn new(halves: [&'a mut [Item]; 2], weights: &'a [f32]) -> Self {
        let mut members = vec![[0; 2]; weights.len()];
        for (side, half) in halves.iter().enumerate() {
            half.iter()
                .flat_map(|item| &item.groups)
                .for_each(|&group| members[group as usize][side] += 1);
        }
        let reward = |n: usize| n as f64 * (n as f64 + 1.0).log2();
        let reward_steps = (0..=halves[0].len() + halves[1].len())
            .map(|n| (reward(n + 1) - reward(n)) as f32)
            .collect();
        Self { halves, weights, members, reward_steps }
    }

    /// Swaps the pairs that gain most. Returns whether there were any.
    fn improve(&mut self) -> bool {
        let [left, right] = [0, 1].map(|side| {
            let by_group =
                Vec::from_iter((0..self.weights.len()).map(|group| self.gain(group, side)));
            let gains = self.halves[side]
                .iter()
                .map(|item| item.groups.iter().map(|&group| by_group[group as usize]).sum::<f32>());
            let mut candidates = Vec::from_iter(gains.enumerate());
            candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
            candidates
        });

        let mut improved = false;
        for ((a, _), (b, _)) in left.into_iter().zip(right).take_while(|(a, b)| a.1 + b.1 > 0.0) {
            // Those gains are as of the round's start. Two items of one group gain nothing by
            // trading places, so the swap is tried, and taken back unless it pays.
            if self.carry(0, a, 0) + self.carry(1, b, 1) > 1e-3 {
                let [left, right] = &mut self.halves;
                std::mem::swap(&mut left[a], &mut right[b]);
                improved = true;
            } else {
                self.carry(0, a, 1);
                self.carry(1, b, 0);
            }
        }
        improved
    }

    /// What moving one member of a group away from `side` gains.
    #[inline]
    fn gain(&self, group: usize, side: usize) -> f32 {
        let [here, there] = [side, 1 - side].map(|side| self.members[group][side] as usize);
        self.weights[group] * (self.reward_steps[there] - self.reward_steps[here.saturating_sub(1)])
    }

    /// Counts the item at `index` of `half` as having left side `from`, and returns the gain.
    fn carry(&mut self, half: usize, index: usize, from: usize) -> f32 {
        let mut total = 0.0;
        for &group in &self.halves[half][index].groups {
            total += self.gain(group as usize, from);
            self.members[group as usize][from] -= 1;
            self.members[group as usize][1 - from] += 1;
        }
        total
    }
}
