//! Where things go in a picture. The tree runs from left to right, and other links bend around its nodes.

use unicode_width::UnicodeWidthStr;

use super::drawing::{Drawing, Node};

/// The width of a character of the names, which are in a font of fixed pitch.
pub(super) const PITCH: f64 = 7.83;
/// That of a scope's dot.
pub(super) const DOT: f64 = 13.0;
pub(super) const PADDING: f64 = 11.0;
const COLUMN_GAP: f64 = 84.0;
const ROW_GAP: f64 = 12.0;

pub(super) type Point = [f64; 2];

#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub(super) left: f64,
    pub(super) middle: f64,
    pub(super) width: f64,
    pub(super) height: f64,
}

impl Frame {
    fn of(node: &Node) -> Self {
        let text = (node.name.width() as f64).max(node.remark.len() as f64 * 0.85) * PITCH;
        let height = if node.is_transit { 32.0 } else { 24.0 }
            + if node.remark.is_empty() { 0.0 } else { 12.0 };
        Self {
            width: text + node.scopes.len() as f64 * DOT + 2.0 * PADDING,
            height,
            ..Self::default()
        }
    }

    pub(super) fn right(self) -> f64 {
        self.left + self.width
    }

    pub(super) fn center(self) -> Point {
        [self.left + self.width / 2.0, self.middle]
    }

    fn is_near(self, [x, y]: Point) -> bool {
        (x - self.center()[0]).abs() < self.width / 2.0 + 6.0
            && (y - self.middle).abs() < self.height / 2.0 + 6.0
    }
}

/// A frame for each node. Those from which none hangs get a row each, and any other the middle of its rows.
pub(super) fn frames(drawing: &Drawing) -> Vec<Frame> {
    let nodes = &drawing.nodes;
    let mut frames = Vec::from_iter(nodes.iter().map(Frame::of));
    let (mut depths, mut children) = (vec![0; nodes.len()], vec![Vec::new(); nodes.len()]);
    let mut columns = Vec::<f64>::new();
    for (place, node) in nodes.iter().enumerate() {
        if let Some(parent) = node.parent {
            depths[place] = depths[parent] + 1;
            children[parent].push(place);
        }
        columns.resize(columns.len().max(depths[place] + 1), 0.0);
        columns[depths[place]] = columns[depths[place]].max(frames[place].width);
    }
    // Leaves come first, and then the node that stands for more of them.
    children
        .iter_mut()
        .for_each(|it| it.sort_by_key(|&at| (nodes[at].is_transit, nodes[at].id.is_empty())));
    let mut below = vec![0.0f64; nodes.len()];
    let need =
        |below: &[f64], frames: &[Frame], at: usize| below[at].max(frames[at].height + ROW_GAP);
    for place in (0..nodes.len()).rev() {
        below[place] = children[place].iter().map(|&it| need(&below, &frames, it)).sum();
    }
    let mut tops = vec![0.0; nodes.len()];
    for place in 0..nodes.len() {
        let all = need(&below, &frames, place);
        let mut top = tops[place] + (all - below[place]) / 2.0;
        for &child in &children[place] {
            (tops[child], top) = (top, top + need(&below, &frames, child));
        }
        frames[place].middle = tops[place] + all / 2.0;
        frames[place].left = columns[..depths[place]].iter().map(|it| it + COLUMN_GAP).sum();
    }
    frames
}

/// The point at so much of a cubic curve.
pub(super) fn along(curve: [Point; 4], t: f64) -> Point {
    let weights =
        [(1.0 - t).powi(3), 3.0 * t * (1.0 - t).powi(2), 3.0 * t * t * (1.0 - t), t.powi(3)];
    [0, 1].map(|axis| curve.iter().zip(weights).map(|(point, weight)| point[axis] * weight).sum())
}

/// From a node to one that hangs from it. It runs straight to the end of its column, which `turn` is past.
pub(super) fn branch(from: Frame, to: Frame) -> (Point, [Point; 4]) {
    let start = to.left - COLUMN_GAP;
    let turn = start + COLUMN_GAP * 0.4;
    (
        [from.right(), from.middle],
        [[start, from.middle], [turn, from.middle], [turn, to.middle], [to.left, to.middle]],
    )
}

/// Between the middles of any two nodes: the flattest bow that passes behind the fewest others, and a
/// place on it for a label that is clear of those in `taken`.
pub(super) fn bow(frames: &[Frame], ends: [usize; 2], taken: &[Point]) -> ([Point; 4], Point) {
    let [from, to] = ends.map(|it| frames[it].center());
    let length = (to[0] - from[0]).hypot(to[1] - from[1]).max(1.0);
    let normal = [(to[1] - from[1]) / length, (from[0] - to[0]) / length];
    let crowding = |point: &Point| {
        let is_close =
            |it: &&Point| (it[0] - point[0]).abs() < 30.0 && (it[1] - point[1]).abs() < 16.0;
        taken.iter().filter(is_close).count()
            + frames.iter().filter(|it| it.is_near(*point)).count()
    };
    let with_label = |bend: f64| {
        let at = |part: f64| {
            [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * part + normal[axis] * bend)
        };
        let curve = [from, at(0.2), at(0.8), to];
        let places = [0.5, 0.38, 0.62, 0.28, 0.72].map(|part| along(curve, part));
        (curve, places.into_iter().min_by_key(crowding).unwrap_or(from))
    };
    let faults = |(curve, label): &([Point; 4], Point)| {
        let others = || frames.iter().enumerate().filter(|it| !ends.contains(&it.0));
        let points = (1..60).map(|step| along(*curve, f64::from(step) / 60.0));
        points.filter(|&point| others().any(|it| it.1.is_near(point))).count() + 4 * crowding(label)
    };
    let bends = (2..16).flat_map(|step| [-1.0, 1.0].map(|side| side * f64::from(step) * 22.0));
    bends.map(with_label).min_by_key(faults).unwrap_or(([from, from, to, to], from))
}
