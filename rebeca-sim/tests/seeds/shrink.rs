//! Makes a failing scenario small. It has one key on each line.

/// Most changes shift the random draws, so each is also tried with a few other seeds.
const OTHER_SEEDS: u64 = 3;

pub fn shrink(mut lines: Vec<String>, fails: impl Fn(&[String]) -> bool) -> Vec<String> {
    loop {
        let before = lines.clone();
        let mut at = 1;
        while at < lines.len() {
            let reseeded = |tried: Vec<String>| {
                let with_seed = |seed| [&[format!("seed = {seed}")], &tried[1..]].concat();
                let others: Vec<_> = (1..=OTHER_SEEDS).map(with_seed).collect();
                [tried].into_iter().chain(others)
            };
            match simpler(&lines, at).into_iter().flat_map(reseeded).find(|tried| fails(tried)) {
                Some(smaller) => lines = smaller,
                None => at += 1,
            }
        }
        if lines == before {
            return lines;
        }
    }
}

/// Without the line's group or fault, without the line, or with less in it.
fn simpler(lines: &[String], at: usize) -> Vec<Vec<String>> {
    let (key, value) = lines[at].split_once(" = ").unwrap();
    let without =
        |prefix: &str| lines.iter().filter(|line| !line.starts_with(prefix)).cloned().collect();
    let mut found = Vec::new();
    if let [kind, name, _, ..] = key.split('.').collect::<Vec<_>>()[..]
        && !lines[at - 1].starts_with(&format!("{kind}.{name}."))
    {
        found.push(without(&format!("{kind}.{name}.")));
    }
    if key != "duration" {
        found.push(without(&lines[at]));
    }
    let mut values = Vec::new();
    if let Some(items) = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        values.extend(items.split(", ").map(str::to_owned));
    } else if let Ok(number @ 2..) = value.parse::<u64>()
        && !key.contains("limits")
        && !key.ends_with("mtu")
        && !key.ends_with("bandwidth")
    {
        values.extend([number / 2, number * 3 / 4].map(|less| less.to_string()));
    } else if let Ok(seconds @ 2..) = value.trim_matches(['\'', 's']).parse::<u64>()
        && key == "duration"
    {
        values.push(format!("'{}s'", seconds / 2));
    }
    found.extend(
        values
            .iter()
            .map(|value| [&lines[..at], &[format!("{key} = {value}")], &lines[at + 1..]].concat()),
    );
    found
}
