//! A drawing as a picture that needs no other program.

use unicode_width::UnicodeWidthStr;

use super::drawing::{ALARM, COLORS, Drawing, Edge, FAINT, Health, INK, Node, Use};
use super::layout::{self, DOT, Frame, PADDING, PITCH, Point};

const MARGIN: f64 = 16.0;
/// The distance between the lines of a link's overlays, and between those of the legend.
const STRAND: f64 = 3.2;
const LINE: f64 = 19.0;

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn stroke(state: Use) -> String {
    let dashes = match state {
        Use::Active => "none",
        Use::Standby => "6 4",
        Use::Down => "2 4",
    };
    format!(r#"stroke="{}" stroke-width="1.4" stroke-dasharray="{dashes}""#, state.color())
}

fn strand(scope: usize) -> String {
    format!(r#"stroke="{}" stroke-width="{STRAND}""#, COLORS[scope])
}

/// Elements in the order in which they are painted, and the corners of what they take.
#[derive(Default)]
struct Canvas {
    elements: Vec<String>,
    least: Point,
    most: Point,
}

impl Canvas {
    fn reach(&mut self, point: Point) {
        self.least = [0, 1].map(|axis| self.least[axis].min(point[axis]));
        self.most = [0, 1].map(|axis| self.most[axis].max(point[axis]));
    }

    fn text(&mut self, [x, y]: Point, size: f64, color: &str, text: &str) {
        self.reach([x + text.width() as f64 * PITCH * size / 13.0, y]);
        let (y, text) = (y + size * 0.35, escaped(text));
        self.elements.push(format!(
            r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" fill="{color}">{text}</text>"#
        ));
    }

    /// A straight line from `start` to a curve, and along that.
    fn path(&mut self, start: Point, curve: [Point; 4], stroke: &str) {
        (0..=16).for_each(|step| self.reach(layout::along(curve, f64::from(step) / 16.0)));
        let [start, a, b, c, d] =
            [start, curve[0], curve[1], curve[2], curve[3]].map(|[x, y]| format!("{x:.1} {y:.1}"));
        self.elements
            .push(format!(r#"<path d="M{start} L{a} C{b} {c} {d}" fill="none" {stroke}/>"#));
    }

    /// The overlays run side by side along it, also where it is steep.
    fn edge(&mut self, edge: &Edge, start: Point, curve: [Point; 4]) {
        let slope = ((curve[3][1] - curve[0][1]) / 40.0).clamp(-1.0, 1.0);
        for (nth, &scope) in edge.scopes.iter().enumerate() {
            let shift = (nth as f64 + 0.8) * STRAND;
            let mut moved = curve.map(|[x, y]| [x, y + shift]);
            moved[1..3].iter_mut().for_each(|point| point[0] -= shift * slope * 1.2);
            self.path([start[0], start[1] + shift], moved, &strand(scope));
        }
        self.path(start, curve, &stroke(edge.state));
    }

    fn cost(&mut self, [x, y]: Point, edge: &Edge) {
        let width = edge.label.len() as f64 * PITCH * 10.0 / 13.0;
        let (left, top, outer) = (x - width / 2.0 - 2.0, y - 6.0, width + 4.0);
        self.elements.push(format!(r#"<rect x="{left:.1}" y="{top:.1}" width="{outer:.1}" height="12" rx="3" fill="white"/>"#));
        self.text([left + 2.0, y], 10.0, edge.state.color(), &edge.label);
    }

    fn node(&mut self, node: &Node, frame: Frame) {
        let (Frame { left, middle, width, height }, [outline, inside]) = (frame, node.colors());
        let (top, corner) = (middle - height / 2.0, if node.is_transit { 3 } else { 12 });
        let dashes = if node.health == Health::Sound { "none" } else { "4 3" };
        self.reach([frame.right(), top + height]);
        self.elements.push(format!(
            r#"<g><title>{}</title><rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height}" rx="{corner}" fill="{inside}" stroke="{outline}" stroke-dasharray="{dashes}"/>"#,
            node.id
        ));
        if node.remark.is_empty() {
            self.text([left + PADDING, middle], 13.0, outline, &node.name);
        } else {
            self.text([left + PADDING, middle - 7.0], 13.0, INK, &node.name);
            self.text([left + PADDING, middle + 8.0], 11.0, outline, node.remark);
        }
        for (nth, &scope) in node.scopes.iter().rev().enumerate() {
            self.dot([frame.right() - PADDING - nth as f64 * DOT, middle], scope);
        }
        self.elements.push("</g>".to_owned());
    }

    fn dot(&mut self, [x, y]: Point, scope: usize) {
        self.elements
            .push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="5" fill="{}"/>"#, COLORS[scope]));
    }

    /// It explains only what is there.
    fn legend(&mut self, drawing: &Drawing) {
        let (left, mut y) = (self.least[0], self.most[1] + LINE / 2.0);
        let mut entry = |canvas: &mut Self, stroke: &str, words: &str| {
            y += LINE;
            canvas.path([left, y], [[left + 30.0, y]; 4], stroke);
            canvas.text([left + 42.0, y], 11.0, INK, words);
            y
        };
        let states = [
            (Use::Active, "active link, with its cost"),
            (Use::Standby, "standby link"),
            (Use::Down, "link that is down"),
        ];
        for (state, words) in states {
            let is_there =
                |it: &Edge| it.state == state && (state != Use::Active || !it.label.is_empty());
            if drawing.edges.iter().any(is_there) {
                entry(self, &stroke(state), words);
            }
        }
        for (scope, path) in drawing.scopes.iter().enumerate() {
            let y = entry(self, &strand(scope), &format!("scope {path}"));
            self.dot([left + 30.0, y], scope);
        }
        for note in &drawing.notes {
            y += LINE;
            self.text([left, y], 11.0, if note.contains("--scope") { FAINT } else { ALARM }, note);
        }
    }
}

pub(super) fn write(drawing: &Drawing) -> String {
    let (frames, mut canvas) = (layout::frames(drawing), Canvas::default());
    let (mut branches, others): (Vec<_>, Vec<_>) =
        drawing.edges.iter().partition(|it| it.is_branch);
    // Where they leave a node together, those that carry something lie on top.
    branches.sort_by_key(|it| it.state == Use::Active);
    let (mut labels, mut taken) = (Vec::new(), Vec::new());
    for edge in branches {
        let (start, curve) = layout::branch(frames[edge.ends[0]], frames[edge.ends[1]]);
        canvas.edge(edge, start, curve);
        let (end, width) = (curve[3], edge.label.len() as f64 * PITCH);
        let side = if end[1] > start[1] + 20.0 {
            1.0 + edge.scopes.len() as f64 * STRAND / 9.0
        } else {
            -1.0
        };
        labels.push((edge, [end[0] - width / 2.0 - 2.0, end[1] + side * 9.0]));
        if !others.is_empty() {
            taken.extend((0..4).map(|it| layout::along(curve, f64::from(it) / 3.0)));
            taken.extend(
                (0..4).map(|it| {
                    [start[0] + (curve[0][0] - start[0]) * f64::from(it) / 4.0, start[1]]
                }),
            );
        }
    }
    for edge in others {
        let (curve, label) = layout::bow(&frames, edge.ends, &taken);
        canvas.edge(edge, curve[0], curve);
        taken.push(label);
        labels.push((edge, label));
    }
    labels
        .into_iter()
        .filter(|it| !it.0.label.is_empty())
        .for_each(|(edge, at)| canvas.cost(at, edge));
    drawing.nodes.iter().zip(frames).for_each(|(node, frame)| canvas.node(node, frame));
    canvas.legend(drawing);
    let [left, top] = canvas.least.map(|it| (it - MARGIN).floor());
    let [width, height] =
        [0, 1].map(|axis| (canvas.most[axis] - canvas.least[axis] + 2.0 * MARGIN).ceil());
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{left} {top} {width} {height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" xml:space="preserve">
<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="white"/>
{}
</svg>"#,
        canvas.elements.join("\n")
    )
}
