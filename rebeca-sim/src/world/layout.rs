//! Which brokers are linked.
//!
//! petgraph's spanning tree would need every pair of points in memory as an edge.

use super::line::Line;
use crate::observation::NodeId;
use crate::random::Random;
use crate::scenario::{Links, Shape};

pub(super) fn lay_out(links: &Links, count: usize, seed: u64) -> Vec<([NodeId; 2], Line)> {
    let random = &mut Random::new(seed, "layout");
    let (all, width) = (1..count, (count - 1).isqrt() + 1);
    let mut lengths = Vec::new();
    let mut pairs: Vec<_> = match links.shape {
        Shape::None => Vec::new(),
        Shape::Tree => all.map(|node| [node, random.below(node)]).collect(),
        Shape::Plane => shortest_tree(count, random, &mut lengths),
        Shape::Star => all.map(|node| [node, 0]).collect(),
        Shape::Line | Shape::Ring => {
            let closing = (links.shape == Shape::Ring && count > 2).then_some([0, count - 1]);
            all.map(|node| [node, node - 1]).chain(closing).collect()
        }
        Shape::Grid => {
            let left = all.filter(|node| node % width > 0).map(|node| [node, node - 1]);
            left.chain((width..count).map(|node| [node, node - width])).collect()
        }
        Shape::Full => all.flat_map(|a| (0..a).map(move |b| [a, b])).collect(),
    };
    pairs.extend((0..links.extra).map(|_| {
        let a = random.below(count);
        [a, (a + 1 + random.below(count - 1)) % count]
    }));
    let lines = &mut Random::new(seed, "lines");
    let mut wires: Vec<_> =
        pairs.into_iter().map(|ends| (ends, Line::draw(&links.usual, lines))).collect();
    let longest = lengths.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let (least, most) = links.usual.latency.clone().into_inner();
    for ((_, line), length) in wires.iter_mut().zip(lengths) {
        line.latency = least + ((most - least) as f64 * length / longest) as u64;
    }
    wires.extend(links.named.iter().map(|(ends, line)| (*ends, Line::draw(line, lines))));
    let single = wires.len();
    for _ in 0..links.doubled {
        let [a, b] = wires[random.below(single)].0;
        wires.push(([b, a], Line::draw(&links.usual, lines)));
    }
    wires
}

/// The minimum spanning tree of random points in a square, by Prim's method.
fn shortest_tree(count: usize, random: &mut Random, lengths: &mut Vec<f64>) -> Vec<[NodeId; 2]> {
    let points: Vec<_> = (0..count).map(|_| [random.fraction(), random.fraction()]).collect();
    let distance = |a: NodeId, b: NodeId| {
        let [x, y] = [0, 1].map(|axis| points[a][axis] - points[b][axis]);
        (x * x + y * y).sqrt()
    };
    let mut outside: Vec<_> = (1..count).map(|node| ([node, 0], distance(node, 0))).collect();
    let mut pairs = Vec::new();
    while let Some(nearest) =
        (0..outside.len()).min_by(|&a, &b| outside[a].1.total_cmp(&outside[b].1))
    {
        let (pair, length) = outside.swap_remove(nearest);
        for ([node, parent], best) in &mut outside {
            if distance(*node, pair[0]) < *best {
                (*parent, *best) = (pair[0], distance(*node, pair[0]));
            }
        }
        pairs.push(pair);
        lengths.push(length);
    }
    pairs
}
