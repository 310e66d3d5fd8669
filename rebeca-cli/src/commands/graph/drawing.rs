//! What is drawn of a survey, in either format. All of its text is printable.

use std::collections::{BTreeSet, HashMap};

use rebeca_core::DEFAULT_COST;
use rebeca_core::management::{Section, Tag};
use rebeca_host::survey::{Hearing, Item, Report, Station, Survey};

use crate::ellipsis::shortened;
use crate::message::{Error, Result, printable, quoted};
use crate::survey::{
    OWN, children, dials_down, is_grave, label, neighbor_label, silence, unlisted_leaves,
};

/// One for each scope. People who are color-blind can tell them apart.
pub(super) const COLORS: [&str; 7] =
    ["#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#bba800"];
pub(super) const INK: &str = "#333333";
pub(super) const FAINT: &str = "#808080";
pub(super) const ALARM: &str = "#c62828";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Sound,
    /// All that is known of it is its neighbor's word.
    Unheard,
    Troubled,
}

pub(super) struct Node {
    pub(super) name: String,
    pub(super) remark: &'static str,
    pub(super) id: String,
    pub(super) is_transit: bool,
    pub(super) health: Health,
    /// The scopes that its program is in, by their places in the drawing.
    pub(super) scopes: Vec<usize>,
    /// The node that it hangs from, which comes before it.
    pub(super) parent: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Active,
    Standby,
    Down,
}

pub(super) struct Edge {
    pub(super) ends: [usize; 2],
    pub(super) state: Use,
    pub(super) label: String,
    /// The scopes whose overlays it is in.
    pub(super) scopes: Vec<usize>,
    /// Its second end hangs from the first by it.
    pub(super) is_branch: bool,
}

#[derive(Default)]
pub(super) struct Drawing {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    pub(super) scopes: Vec<String>,
    /// What it does not show.
    pub(super) notes: Vec<String>,
}

impl Node {
    fn new(name: String, parent: Option<usize>, health: Health) -> Self {
        let (id, scopes) = (String::new(), Vec::new());
        Self {
            name: shortened(&name, 48),
            remark: "",
            id,
            is_transit: false,
            health,
            scopes,
            parent,
        }
    }

    /// Of its outline, and of its inside.
    pub(super) fn colors(&self) -> [&'static str; 2] {
        match self.health {
            Health::Troubled => [ALARM, "#fdecea"],
            Health::Unheard => [FAINT, "#ffffff"],
            Health::Sound => [INK, if self.is_transit { "#dfe8f5" } else { "#ffffff" }],
        }
    }
}

impl Use {
    pub(super) fn color(self) -> &'static str {
        match self {
            Self::Active => INK,
            Self::Standby => FAINT,
            Self::Down => ALARM,
        }
    }
}

fn reports(survey: &Survey) -> impl Iterator<Item = (usize, &Station, &Report)> {
    let transit = survey.stations.iter().enumerate().filter(|it| it.1.is_transit);
    transit.filter_map(|(place, station)| Some((place, station, station.report.as_deref()?)))
}

impl Drawing {
    pub(super) fn of(survey: &Survey, scopes: &[String], most_leaves: usize) -> Result<Self> {
        let mut drawing = Self::default();
        drawing.choose_scopes(survey, scopes)?;
        let nodes = drawing.add_brokers(survey, most_leaves);
        for (place, station, report) in reports(survey) {
            for link in report.links() {
                let Some(far) = survey.neighbor(link) else { continue };
                let (Some(&from), Some(&to)) = (nodes.get(&place), nodes.get(&far)) else {
                    continue;
                };
                // Of two ends that both list it, the first draws it.
                let other = &survey.stations[far];
                if far > place || !other.is_transit || other.report.is_none() {
                    let is_branch = other.parent == Some((place, link.slot()));
                    drawing.add_link([from, to], report, link, is_branch);
                }
            }
            for loss in survey.losses(station).filter(|it| is_grave(it)) {
                drawing.add_loss(survey, &nodes, nodes[&place], loss);
            }
        }
        drawing.scopes.iter_mut().for_each(|path| *path = printable(path));
        Ok(drawing)
    }

    fn choose_scopes(&mut self, survey: &Survey, wanted: &[String]) -> Result<()> {
        let items = reports(survey).flat_map(|it| it.2.items(Section::Scopes));
        let known: BTreeSet<_> = items.map(|it| it.text(Tag::Path).into_owned()).collect();
        if let Some(path) = wanted.iter().find(|it| !known.contains(*it)) {
            return Err(Error::new(format_args!(
                "no broker in sight knows the scope {}",
                quoted(path)
            )));
        }
        self.scopes =
            known.into_iter().filter(|it| wanted.is_empty() || wanted.contains(it)).collect();
        if self.scopes.len() > COLORS.len() {
            let all = self.scopes.len();
            self.notes
                .push(format!("{} of {all} scopes are drawn; choose with --scope", COLORS.len()));
            self.scopes.truncate(COLORS.len());
        }
        Ok(())
    }

    fn scopes_of(&self, report: Option<&Report>, item: Option<&Item>) -> Vec<usize> {
        let paths = report.zip(item).into_iter().flat_map(|(report, item)| report.scopes_of(item));
        let places = paths.filter_map(|path| self.scopes.iter().position(|it| *it == path));
        places.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Adds each before those that hang from it. Gives the node of each place in the survey that has one.
    fn add_brokers(&mut self, survey: &Survey, most_leaves: usize) -> HashMap<usize, usize> {
        let (children, mut nodes) = (children(survey), HashMap::new());
        let mut pending: std::collections::VecDeque<_> = children[OWN].iter().copied().collect();
        while let Some(place) = pending.pop_front() {
            let station = &survey.stations[place];
            let parent = station.parent.and_then(|it| nodes.get(&it.0).copied());
            nodes.insert(place, self.nodes.len());
            let node = self.broker(survey, station, parent);
            self.nodes.push(node);
            let (transit, mut leaves): (Vec<usize>, Vec<usize>) =
                children[place].iter().partition(|&&it| survey.stations[it].is_transit);
            let unlisted = unlisted_leaves(survey, station);
            let more = leaves.len().saturating_sub(most_leaves) as u64 + unlisted;
            if more > 0 && station.is_transit {
                // Those in trouble are the ones to see, and then those in a scope that is drawn.
                leaves.sort_by_cached_key(|&it| {
                    let node = self.broker(survey, &survey.stations[it], None);
                    (node.health != Health::Troubled, node.scopes.is_empty())
                });
                leaves.truncate(most_leaves);
                let words = [
                    if leaves.is_empty() { "" } else { "more " },
                    if more == 1 { "leaf" } else { "leaves" },
                ];
                let name = format!("{more} {}", words.concat());
                self.add_twig(Node::new(name, Some(nodes[&place]), Health::Unheard), Use::Active);
            }
            pending.extend(leaves.into_iter().chain(transit));
            self.notes.extend(dials_down(station));
            if let Some([_, words]) = silence(station)
                && (station.is_transit || station.hearing == Hearing::Silent)
            {
                let rest =
                    if station.is_transit { ", so what lies behind it is not seen" } else { "" };
                self.notes.push(format!("{} {words}{rest}", label(station)));
            }
        }
        nodes
    }

    fn broker(&self, survey: &Survey, station: &Station, parent: Option<usize>) -> Node {
        let (link, report) = (survey.link_to(station), station.report.as_deref());
        let has = |tag| link.is_some_and(|it| it.has(tag));
        let (remark, health) = match silence(station) {
            _ if has(Tag::IsShedding) => ("too slow", Health::Troubled),
            Some([word, _]) if station.hearing == Hearing::Silent => (word, Health::Troubled),
            _ if has(Tag::IsInactive) => ("inactive", Health::Troubled),
            Some([word, _]) if station.hearing != Hearing::NotAsked => (word, Health::Unheard),
            _ => ("", Health::Sound),
        };
        let scopes = match station.parent.filter(|_| !station.is_transit) {
            Some((broker, _)) => self.scopes_of(survey.stations[broker].report.as_deref(), link),
            None => self.scopes_of(report, report.and_then(Report::broker)),
        };
        let (id, is_transit) = (station.id.to_string(), station.is_transit);
        Node { remark, id, is_transit, scopes, ..Node::new(label(station), parent, health) }
    }

    fn add_twig(&mut self, node: Node, state: Use) {
        let ends = [node.parent.unwrap_or_default(), self.nodes.len()];
        self.nodes.push(node);
        self.edges.push(Edge {
            ends,
            state,
            label: String::new(),
            scopes: Vec::new(),
            is_branch: true,
        });
    }

    fn add_link(&mut self, ends: [usize; 2], report: &Report, link: &Item, is_branch: bool) {
        let cost = link.number(Tag::Cost);
        let has_cost = link.section() == Section::TransitLinks || cost != u64::from(DEFAULT_COST);
        self.edges.push(Edge {
            ends,
            state: if link.has(Tag::IsStandby) { Use::Standby } else { Use::Active },
            label: if has_cost { cost.to_string() } else { String::new() },
            scopes: self.scopes_of(Some(report), Some(link)),
            is_branch,
        });
    }

    fn add_loss(
        &mut self,
        survey: &Survey,
        nodes: &HashMap<usize, usize>,
        from: usize,
        loss: &Item,
    ) {
        let id = loss.id(Tag::Id);
        let drawn = self.nodes.iter().position(|it| it.id == id.to_string());
        match survey.place(id).and_then(|it| nodes.get(&it).copied()).or(drawn) {
            Some(to) if self.edges.iter().any(|it| it.ends == [to, from]) => {}
            Some(to) => self.edges.push(Edge {
                ends: [from, to],
                state: Use::Down,
                label: String::new(),
                scopes: Vec::new(),
                is_branch: false,
            }),
            None => {
                let node = Node::new(neighbor_label(survey, loss), Some(from), Health::Troubled);
                let (id, is_transit) = (id.to_string(), loss.has(Tag::IsTransit));
                self.add_twig(Node { remark: "lost", id, is_transit, ..node }, Use::Down);
            }
        }
    }
}
