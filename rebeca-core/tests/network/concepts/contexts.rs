//! Contexts that are bound to scopes.

use super::*;

fn context(
    path: &'static str,
    attributes: &[(&'static str, Value<'static>)],
) -> ScopeDefinition<'static> {
    with(ScopeDefinition::new(path), |it| {
        (it.selector, it.input, it.output) = (Filter::TRUE, Filter::TRUE, Filter::TRUE);
        it.attributes =
            Vec::from_iter(attributes.iter().map(|it| Attribute::new(it.0, it.1))).leak();
    })
}

impl Scene {
    fn declare(&mut self, scope: ScopeDefinition<'_>) {
        self.net[self.near].broker.declare_scope(&scope).unwrap();
        self.net.settle();
    }
}

#[test]
fn members_publish_and_subscribe_in_their_scopes_units_and_follow_its_rates() {
    let mut it = Scene::new();
    let europe = |rate: f64| {
        context(
            "eu",
            &[("price.unit", "EUR".into()), ("EUR.rate", 1.into()), ("USD.rate", rate.into())],
        )
    };
    it.declare(europe(0.5));
    it.declare(context("us", &[("price.unit", "USD".into())]));
    it.source().join_scope("us").unwrap();
    it.sink().join_scope("eu").unwrap();
    let id = it.watch("price < 100");
    let offer =
        |it: &mut Scene| [100, 150, 200].map(|price| it.publish(&[("price", price.into())]));
    assert_eq!(offer(&mut it), [true, true, false]);
    assert_eq!(it.take(id), ["price=50.0 price.unit=EUR", "price=75.0 price.unit=EUR"]);

    it.declare(europe(0.9));
    assert_eq!(offer(&mut it), [true, false, false]);
    assert_eq!(it.take(id), ["price=90.0 price.unit=EUR"]);

    // The program's own choice comes first.
    it.sink().use_unit("price", Some("USD")).unwrap();
    it.publish(&[("price", 99.into())]);
    it.sink().use_unit("price", None).unwrap();
    it.publish(&[("price", 10.into())]);
    it.sink().leave_scope("eu").unwrap();
    it.net.settle();
    it.publish(&[("price", 10.into())]);
    assert_eq!(
        it.take(id),
        ["price=99 price.unit=USD", "price=9.0 price.unit=EUR", "price=10 price.unit=USD"]
    );
    assert_eq!(it.trouble(), None);
}

#[test]
fn a_scopes_context_outlasts_a_new_vocabulary_that_comes_while_there_is_no_link() {
    let (mut net, [member, hub]) = Net::chain([leaf("member"), transit("hub")]);
    net[hub].broker.declare_scope(&context("eu", &[("temp.unit", "degC".into())])).unwrap();
    net[member].broker.join_scope("eu").unwrap();
    let id = watch(&mut net, member, "temp > 0");
    net.cut(member, hub);
    net.settle();
    net[member].broker.clear_vocabulary().unwrap();
    net.connect(member, hub);
    net.run(100);
    publish(&mut net, hub, &[("temp", 50.into()), ("temp.unit", "degF".into())]);
    assert_eq!(take(&mut net, member, id), ["temp=10.0 temp.unit=degC"]);
}

#[test]
fn a_subscription_is_not_in_force_before_it_is_so_in_the_scopes_context() {
    let mut it = Scene::new();
    it.declare(context("eu", &[("temp.unit", "degC".into())]));
    it.source().use_unit("temp", Some("degF")).unwrap();
    let late = it.net.add(leaf("late"));
    it.net[late].broker.join_scope("eu").unwrap();
    it.net.connect(late, it.near);
    let id = it.net[late].subscribe("temp < 20");
    while !it.net[late].events.contains(&Event::InForce(id)) {
        assert!(it.net.round());
    }
    let demand = Vec::from_iter(it.net[it.near].broker.demand().map(|it| it.filter.to_string()));
    assert!(demand.iter().any(|it| it.contains("degF")), "{demand:?}");
}

#[test]
fn a_device_that_knows_nothing_of_units_gets_a_plain_filter_in_the_unit_that_its_scope_attaches() {
    let (mut net, [near, _, sink]) = Net::chain([transit("near"), transit("far"), leaf("sink")]);
    let plant = |unit: &'static str| {
        with(context("plant", &[("temp.unit", unit.into())]), |it| it.attach = &["temp.unit"])
    };
    net[near].broker.declare_scope(&plant("degF")).unwrap();
    net[near].broker.set_default_scopes(&["plant"]).unwrap();
    let device = net.attach(with(sensor("device"), |it| it.limits = Limits::DEVICE), near);
    net[sink].broker.use_unit("temp", Some("degC")).unwrap();
    let id = watch(&mut net, sink, "temp > 30 AND room = 'lab'");
    net.run(100);
    let read = |net: &mut Net| {
        [86, 87, 303, 304]
            .map(|temp| publish(net, device, &[("temp", temp.into()), ("room", "lab".into())]))
    };
    let known = net[device].known();
    assert!(
        known.len() == 1
            && known[0].starts_with("temp > 86.0000000000")
            && !known[0].contains("unit"),
        "{known:?}"
    );
    assert_eq!(read(&mut net), [false, true, true, true]);
    assert_eq!(take(&mut net, sink, id)[0], "temp=30.55555555556 temp.unit=degC room=lab");

    net[near].broker.declare_scope(&plant("K")).unwrap();
    net.run(100);
    assert_eq!(read(&mut net), [false, false, false, true]);
    assert_eq!(take(&mut net, sink, id), ["temp=30.85 temp.unit=degC room=lab"]);
}

#[test]
fn what_is_wrong_with_a_scopes_context_is_reported_and_left_out() {
    let cases: [(&[_], _); 4] = [
        (&[("temp.unit", "F".into())], r#""F": there is no such unit"#),
        (&[("temp.unit", "kg".into())], r#""kg": this unit measures something else"#),
        (&[("USD.rate", 0.into())], r#""USD": a scale or a rate is above 0"#),
        (&[("trip.unit", "mi".into())], r#""trip.unit": the program's scopes give it several"#),
    ];
    for (attributes, words) in cases {
        let mut it = Scene::new();
        it.sink().define_concept(&Concept::new("temp", "degC")).unwrap();
        it.declare(context("a", attributes));
        it.declare(context("b", &[("trip.unit", "km".into()), ("sample.rate", "high".into())]));
        it.sink().set_component(&Component::new(&[], &["a", "b"])).unwrap();
        let id = it.watch("temp > 0");
        assert!(it.trouble().unwrap().starts_with(words), "{words}");
        it.publish(&[("temp", 50.into()), ("temp.unit", "degF".into())]);
        assert_eq!(it.take(id), ["temp=10.0 temp.unit=degC"]);
    }
}
