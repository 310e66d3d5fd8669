//! `rebeca graph`, as Graphviz and a parser of XML read it.

use std::process::Command;

use serde_json::Value;

use super::{ODD_NAME, ODD_NAME_SHOWN, broker, expect, leaf, member, program, run};
use crate::process::{File, until};

fn output(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().expect(program);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The texts that a picture shows.
fn texts(svg: &str) -> Vec<String> {
    let script = "import sys, xml.etree.ElementTree as x\n\
                  for it in x.parse(sys.argv[1]).iterfind('.//{*}text'): print(it.text)";
    let lines = output("python3", &["-c", script, File::with(svg).path()]);
    lines.lines().map(str::to_owned).collect()
}

#[test]
fn a_ring_is_drawn_with_its_standby_link_costs_leaves_and_overlay() {
    let a = broker("a", "[[scope]]\npath = 'hall'\nselector = true", &[]);
    let b = broker("b", "", &[&a]);
    let c = broker("c", &format!("connect = ['{}?cost=700']", a.url), &[&b]);
    let _leaves = [program("oven", &b, &[], member("hall")), leaf(ODD_NAME, &c, &[])];
    until(|| {
        let dot = run(&a, "graph").1;
        dot.matches(" -- ").count() == 5
            && dot.contains(r##"label="700" color="#808080" style=dashed"##)
    });
    let dot = File::with(expect(&a, "graph", 0, &[]));
    let graph: Value = serde_json::from_str(&output("dot", &["-Tjson", dot.path()])).unwrap();
    let name = |end: &Value| {
        &graph["objects"][end.as_u64().unwrap() as usize]["label"].as_str().unwrap()[..1]
    };
    let edges = graph["edges"].as_array().unwrap().iter().map(|it| {
        let [label, style, color] =
            ["label", "style", "color"].map(|key| it[key].as_str().unwrap());
        format!(
            "{}{} {label} {style} {}",
            name(&it["tail"]),
            name(&it["head"]),
            color.contains(':')
        )
    });
    let mut edges = Vec::from_iter(edges);
    edges.sort();
    let expected = [
        "ab 100 solid true",
        "ac 700 dashed false",
        "bc 100 solid false",
        "bo  solid true",
        "ca  solid false",
    ];
    assert_eq!(edges, expected);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("network.SVG");
    expect(&a, &format!("graph -o {}", path.display()), 0, &[]);
    for svg in [std::fs::read_to_string(path).unwrap(), output("dot", &["-Tsvg", dot.path()])] {
        let texts = texts(&svg);
        let wanted = ["a", "b", "c", "oven", "700", "scope hall", ODD_NAME_SHOWN];
        assert!(wanted.iter().all(|it| texts.iter().any(|text| text == it)), "{texts:?}");
    }
    expect(&a, "graph --leaves 0", 0, &["label=\"1 leaf\""]);
    expect(&a, "graph --scope Hall", 2, &["no broker in sight knows the scope `Hall`"]);
}

#[test]
fn a_file_is_not_given_the_name_of_a_format_that_it_lacks() {
    let (hub, folder) = (broker("hub", "", &[]), tempfile::tempdir().unwrap());
    let path = folder.path().join("network.PNG");
    expect(&hub, &format!("graph -o {}", path.display()), 2, &["rebeca graph | dot -Tpng"]);
    assert!(!path.exists());
}
