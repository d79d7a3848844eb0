//! Profiles merged into the boxes of a flame graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::reading::Reading;

/// Depth, first byte, bytes, name and place. Each box comes before those that it holds.
pub type Flame = (usize, u64, u64, String, String);

const ROOT: usize = 0;

#[derive(Default)]
struct Node {
    title: usize,
    bytes: u64,
    children: Vec<usize>,
}

/// Stacks by endpoint, then from the outermost frame in.
pub struct Tree {
    nodes: Vec<Node>,
    by_parent_and_title: HashMap<(usize, usize), usize>,
    /// Numbers each pair of a name and a place.
    titles: HashMap<(String, String), usize>,
}

impl Default for Tree {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default()],
            by_parent_and_title: HashMap::new(),
            titles: HashMap::from([(("all".into(), String::new()), 0)]),
        }
    }
}

impl Tree {
    pub fn add(&mut self, reading: &Reading, live: bool) {
        let mut known = BTreeMap::new();
        for sample in reading.samples() {
            let [_, allocated, _, in_use] = reading.values(sample);
            let Ok(bytes @ 1..) = u64::try_from(if live { in_use } else { allocated }) else {
                continue;
            };
            let endpoint = match reading.text(reading.label(sample, "endpoint")) {
                "" => "(no endpoint)",
                name => name,
            };
            self.nodes[ROOT].bytes = self.nodes[ROOT].bytes.saturating_add(bytes);
            let title = self.title(endpoint, String::new());
            let mut node = self.descend(ROOT, title, bytes);
            for frame in reading.stack(sample).rev() {
                let title = *known.entry(frame).or_insert_with(|| {
                    let file = reading.text(frame.file);
                    let line = (frame.line > 0).then(|| format!(":{}", frame.line));
                    let place = format!("{file}{}", line.unwrap_or_default());
                    self.title(reading.text(frame.name), place)
                });
                node = self.descend(node, title, bytes);
            }
        }
    }

    fn title(&mut self, name: &str, place: String) -> usize {
        let next = self.titles.len();
        *self.titles.entry((name.into(), place)).or_insert(next)
    }

    fn descend(&mut self, parent: usize, title: usize, bytes: u64) -> usize {
        let next = self.nodes.len();
        let child = *(self.by_parent_and_title.entry((parent, title))).or_insert(next);
        if child == next {
            self.nodes[parent].children.push(child);
            self.nodes.push(Node {
                title,
                ..Node::default()
            });
        }
        self.nodes[child].bytes = self.nodes[child].bytes.saturating_add(bytes);
        child
    }

    /// Leaves out boxes narrower than the share `finest`. Of a run of boxes that are equally wide,
    /// such as a stack of middleware, it keeps the ends, where bytes part ways, and folds the rest
    /// into one box that has their names for a place.
    pub fn flames(&self, finest: f64) -> Vec<Flame> {
        const KEPT_AT_END: usize = 4;
        let mut titles: Vec<_> = self.titles.iter().collect();
        titles.sort_unstable_by_key(|&(_, number)| number);
        let least = ((self.nodes[ROOT].bytes as f64 * finest) as u64).max(1);

        let mut flames = Vec::new();
        let mut waiting = vec![(ROOT, 0, 0u64)];
        while let Some((first, mut depth, mut start)) = waiting.pop() {
            let bytes = self.nodes[first].bytes;
            if bytes < least {
                continue;
            }
            let run = self.run_from(first);
            let skipped = run.len().saturating_sub(2 + KEPT_AT_END);
            for (index, node) in run.iter().enumerate() {
                let (name, place) = match index {
                    2 if skipped > 1 => {
                        let folded = run[2..2 + skipped].iter();
                        let names = BTreeSet::from_iter(folded.map(|it| &*titles[it.title].0 .0));
                        (
                            format!("({skipped} frames)"),
                            Vec::from_iter(names).join(", "),
                        )
                    }
                    3.. if index < 2 + skipped => continue,
                    _ => titles[node.title].0.clone(),
                };
                flames.push((depth, start, bytes, name, place));
                depth += 1;
            }
            let mut children = run[run.len() - 1].children.clone();
            children.sort_by_key(|&child| std::cmp::Reverse(self.nodes[child].bytes));
            for child in children {
                waiting.push((child, depth, start));
                start = start.saturating_add(self.nodes[child].bytes);
            }
        }
        flames
    }

    fn run_from(&self, first: usize) -> Vec<&Node> {
        let only_child = |node: &&Node| match node.children[..] {
            [child] => Some(&self.nodes[child]).filter(|child| child.bytes == node.bytes),
            _ => None,
        };
        std::iter::successors(Some(&self.nodes[first]), only_child).collect()
    }
}
