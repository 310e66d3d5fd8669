//! A drawing in Graphviz's language.

use super::drawing::{COLORS, Drawing, Edge, Health, Node, Use};

/// Graphviz reads escapes and HTML's entities in a string.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
}

fn node(drawing: &Drawing, place: usize, node: &Node) -> String {
    let scopes =
        Vec::from_iter(node.scopes.iter().map(|&it| drawing.scopes[it].as_str())).join(", ");
    let scopes = if scopes.is_empty() { scopes } else { format!("in {scopes}") };
    let lines = [&node.name, node.remark, &scopes].into_iter().filter(|it| !it.is_empty());
    let [outline, inside] = node.colors();
    let corners = if node.is_transit { "" } else { ",rounded" };
    let dashes = if node.health == Health::Sound { "" } else { ",dashed" };
    format!(
        r#"  n{place} [label="{}" tooltip="{}" style="filled{corners}{dashes}" color="{outline}" fillcolor="{inside}"]"#,
        Vec::from_iter(lines.map(escaped)).join(r"\n"),
        node.id,
    )
}

fn edge(edge: &Edge) -> String {
    let colors = [edge.state.color()].into_iter().chain(edge.scopes.iter().map(|&it| COLORS[it]));
    let style = match edge.state {
        Use::Active => "solid",
        Use::Standby => "dashed",
        Use::Down => "dotted",
    };
    let ([from, to], colors) = (edge.ends, Vec::from_iter(colors).join(":"));
    let (label, ink, is_branch) = (&edge.label, edge.state.color(), edge.is_branch);
    format!(
        r#"  n{from} -- n{to} [label="{label}" color="{colors}" style={style} fontcolor="{ink}" constraint={is_branch}]"#
    )
}

pub(super) fn write(drawing: &Drawing) -> String {
    let notes = String::from_iter(drawing.notes.iter().map(|it| escaped(it) + r"\l"));
    let mut lines = vec![
        "graph rebeca {".to_owned(),
        format!(
            r#"  graph [rankdir=LR fontname="sans-serif" fontsize=11 labeljust=l label="{notes}"]"#
        ),
        r#"  node [shape=box fontname="sans-serif" fontsize=12 height=0.35]"#.to_owned(),
        r#"  edge [fontname="sans-serif" fontsize=10 penwidth=1.8]"#.to_owned(),
    ];
    lines.extend(drawing.nodes.iter().enumerate().map(|(place, it)| node(drawing, place, it)));
    lines.extend(drawing.edges.iter().map(edge));
    for (place, (path, color)) in drawing.scopes.iter().zip(COLORS).enumerate() {
        let label = escaped(path);
        lines
            .push(format!(r#"  s{place} [label="scope {label}" shape=plain fontcolor="{color}"]"#));
    }
    lines.join("\n") + "\n}"
}
