//! The pages in which other brokers and clients answer a survey. A report stays within its caps, finds each
//! of its items, and leads to each broker once, by a link that is there.

#![no_main]
// The host keeps these modules to itself, so they are compiled in here, and only partly used.
#![allow(dead_code)]

#[path = "../../rebeca-host/src/survey/inquiry.rs"]
mod inquiry;
#[path = "../../rebeca-host/src/survey/map.rs"]
mod map;
#[path = "../../rebeca-host/src/survey/report.rs"]
mod report;

use std::collections::HashMap;

use inquiry::{Caps, Inquiry, Subject};
use map::{Record, Station, Survey};
use rebeca_core::BrokerId;
use rebeca_core::management::{Section, Tag};
use rebeca_fuzz::vocabulary::Code;
use rebeca_fuzz::{Choices, varint};
use report::{Item, Report};

const CAPS: Caps = Caps { links: 3, filters: 2 };

fn field(choices: &mut Choices<'_>) -> Vec<u8> {
    let number = |tag: u64, value| [varint(tag << 1), varint(value)].concat();
    let bytes = |tag: Tag, it: &[u8]| {
        [&varint((tag as u64) << 1 | 1), &varint(it.len() as u64), it].concat()
    };
    match choices.below(8) {
        0 | 1 => number(Tag::Item as u64, choices.number() << 5 | choices.below(11) as u64),
        2 | 3 => bytes(
            choices.pick(&[Tag::Id, Tag::Id, Tag::OwnId]),
            &(choices.below(4) as u64).to_le_bytes(),
        ),
        4 => bytes(Tag::Code, Code::choose(choices).filter().code()),
        5 => bytes(choices.pick(&[Tag::Name, Tag::Path]), choices.some_bytes(4)),
        _ => number(choices.below(64) as u64, choices.number()),
    }
}

fn report(station: &Station, choices: &mut Choices<'_>) -> Report {
    let mut inquiry = Inquiry::new(station, Subject::Report { sections: !0, party: 0, caps: CAPS });
    loop {
        let mut page = Vec::from_iter((0..choices.below(24)).flat_map(|_| field(choices)));
        if choices.rarely(4) {
            choices.mutate(&mut page);
        }
        if inquiry.take(&page) {
            return inquiry.report;
        }
    }
}

fn check(report: &Report) {
    assert!(report.items(Section::LeafLinks).len() <= CAPS.links);
    assert!(report.items(Section::Filters).len() <= CAPS.filters);
    for section in (0..32).filter_map(Section::of) {
        for item in report.items(section) {
            assert!(report.item(section, item.slot()).is_some_and(|it| std::ptr::eq(it, item)));
            std::hint::black_box((item.filter_text(), report.scopes_of(item).count()));
        }
        std::hint::black_box(report.left_out(section));
    }
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    let (choices, own) = (&mut Choices(input), Station::own(BrokerId(0), String::new(), true));
    let records = HashMap::from_iter((0..4).map(BrokerId).map(|id| {
        let report = report(&own, choices);
        check(&report);
        (id, Record { latest: Some(report.into()), ..Record::default() })
    }));
    let survey = Survey::of(own, &records);
    for (place, station) in survey.stations.iter().enumerate() {
        assert!(survey.stations[..place].iter().all(|it| it.id != station.id));
        assert_eq!(survey.link_to(station).is_some(), place > 0);
        std::hint::black_box(survey.losses(station).count());
    }
});
