//! Currencies whose rates change under subscriptions that are in force.

use super::*;

/// Prices are published in dollars, and wanted in euros.
pub fn exchange(mut it: Scene) -> Scene {
    it.source().use_unit("price", Some("USD")).unwrap();
    it.sink().use_unit("price", Some("EUR")).unwrap();
    it.sink().set_rate("EUR", 1.0).unwrap();
    it.sink().set_rate("USD", 0.5).unwrap();
    it
}

#[test]
fn a_new_rate_moves_the_filters_that_it_bears_on_to_the_source() {
    let mut it = exchange(Scene::new());
    let [cheap, other] = ["price <= 100", "kind = 'other'"].map(|text| it.watch(text));
    let offer =
        |it: &mut Scene| [125, 126, 200, 201].map(|price| it.publish(&[("price", price.into())]));
    assert_eq!(offer(&mut it), [true, true, true, false]);
    assert_eq!(it.take(cheap).len(), 3);

    it.sink().set_rate("USD", 0.8).unwrap();
    assert_eq!(
        [cheap, other].map(|id| it.sink().standing(id).unwrap()),
        [Standing::Pending, Standing::InForce]
    );
    it.net.settle();
    assert_eq!(it.sink().standing(cheap), Ok(Standing::InForce));
    assert_eq!(offer(&mut it), [true, false, false, false]);
    assert_eq!(it.take(cheap), ["price=100.0 price.unit=EUR"]);
    it.sink().set_rate("USD", 0.8).unwrap();
    assert_eq!(it.sink().standing(cheap), Ok(Standing::InForce));
}

#[test]
fn while_rates_change_what_matches_at_all_of_them_comes_once_and_nothing_wrong_does() {
    let mut it = exchange(Scene::new());
    let id = it.watch("price BETWEEN 50 AND 100");
    let (random, nodes) = (&mut fastrand::Rng::with_seed(7), [it.source, it.near, it.sink]);
    let (mut sure, mut got) = (Vec::new(), Vec::new());
    for n in 0..1500 {
        let price = random.i64(40..220);
        it.source().publish([Attribute::new("price", price), Attribute::new("n", n)], &[]).unwrap();
        sure.extend((100..=125).contains(&price).then_some(n));
        if random.u8(..5) == 0 {
            it.sink().set_rate("USD", f64::from(random.u8(50..=80)) / 100.0).unwrap();
        }
        // Notifications and filters are under way for several steps.
        match random.usize(..6) {
            node @ 0..3 => it.net.turn(nodes[node]),
            3 => it.net.round(),
            _ => false,
        };
        if n == 1499 {
            it.net.settle();
        }
        got.extend(take_with(it.sink(), id, |it| {
            assert!(filter("price BETWEEN 50 AND 100").matches(it), "{it:?}");
            let Some(Value::Integer(n)) = it.get("n") else { panic!("{it:?}") };
            n
        }));
    }
    assert!(got.is_sorted_by(|a, b| a < b) && sure.len() > 100);
    assert_eq!(Vec::from_iter(sure.iter().filter(|n| !got.contains(n))), [&0; 0]);
    assert_eq!(it.source().demand().count(), 1);
}

#[test]
fn a_currency_without_a_rate_is_reported_until_it_has_one() {
    let mut it = exchange(Scene::new());
    let id = it.watch("price < 100");
    let yen = [("price", 1000.into()), ("price.unit", "JPY".into())];
    it.publish(&yen);
    assert_eq!(it.trouble().unwrap(), r#""JPY": this currency has no rate"#);
    it.sink().set_rate("JPY", 0.006).unwrap();
    it.publish(&yen);
    assert_eq!(it.take(id), ["price=6.0 price.unit=EUR"]);
    assert_eq!(it.sink().unconverted(), 1);
}

#[test]
fn without_the_vocabulary_filters_and_values_are_as_given_again_and_no_byte_is_kept() {
    let mut it = exchange(Scene::new());
    let id = it.watch("price < 100");
    it.sink().clear_vocabulary().unwrap();
    for price in [150, 50] {
        it.publish(&[("price", price.into())]);
    }
    assert_eq!(it.take(id), ["price=50 price.unit=USD"]);
    assert_eq!(it.net[it.source].known(), ["price < 100"]);
    assert!(it.net[it.sink].tables_in_use().iter().all(|it| it.limit != Limit::ConceptBytes));
}
