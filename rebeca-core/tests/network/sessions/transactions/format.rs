//! The bytes on a link and in a store, which every later version must understand.

use super::*;

const FIXTURE: &str = include_str!("../../../fixtures/transactions-1.txt");

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn rows(kind: &str) -> impl Iterator<Item = Vec<&'static str>> {
    FIXTURE.lines().map(|line| Vec::from_iter(line.split(' '))).filter(move |row| row[0] == kind)
}

#[test]
fn copies_rolls_votes_and_filters_have_the_bytes_of_the_fixture() {
    let (mut site, home) = start();
    let (producer, consumer) = (site.party("producer", home), site.party("consumer", home));
    let ways = [(producer, home), (home, producer), (consumer, home)];
    ways.iter().for_each(|it| site.way(it.0, it.1).log = Some(Vec::new()));
    let seat = site.couple(consumer, "s", "x = 1", reacting(Context::Shared));
    let trigger = site.trigger(producer, &[1]);
    site.commit(trigger);
    let receipt = site.take_all(seat).1[0];
    let work = site.react(seat, &receipt);
    site.put(work, 20);
    site[consumer].broker.prepare(work.id, b"xid").unwrap();
    assert_eq!(site.fate(trigger), State::Committed);
    site.run(100);
    let all: String =
        ways.iter().map(|it| hex(site.way(it.0, it.1).log.as_ref().unwrap())).collect();
    assert_eq!(rows("wire").filter(|row| all.contains(&row[2..].concat())).count(), 7, "{all}");
}

#[test]
fn the_store_of_the_fixture_is_taken_up() {
    let (mut site, home) = start();
    let (id, mut disk) = (site.open(home, "results", "TRUE"), Disk::durable());
    for row in rows("store") {
        let [group, position] = [row[2], row[3]].map(|it| u64::from_str_radix(it, 16).unwrap());
        disk.put(StoreKey::new(row[1].parse().unwrap(), group, position), &[&unhex(row[4])]);
    }
    let node = site.client_with(party("consumer"), Some(disk), home);
    let info = site[node].broker.transactions_after(TransactionId(0)).next().unwrap();
    assert_eq!((info.state, info.xid, info.is_promised), (State::Prepared, &b"xid"[..], true));
    let work = Work { node, id: info.id };
    site.commit(work);
    site.expect(home, id, &[20]);
}
