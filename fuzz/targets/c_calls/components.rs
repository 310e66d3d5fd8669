//! The calls for components, with tables that are mostly sound.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

use rebeca::component::{calls::*, class::*, deployment::*, occasion::*, problem::*};
use rebeca::handle::rebeca_t;
use rebeca::status::*;
use rebeca::value::*;

use crate::arguments::A;
use crate::callbacks::{read, text_of};
use crate::{World, zeroed};

const STATE_BYTES: usize = 32;
/// The name, kind, offset and length of each.
const FIELDS: [(&str, u32, usize, usize); 5] = [
    ("a", REBECA_FIELD_SIGNED, 0, 4),
    ("b", REBECA_FIELD_REAL, 8, 8),
    ("c", REBECA_FIELD_TEXT, 16, 12),
    ("period", REBECA_FIELD_UNSIGNED, 28, 2),
    ("topic", REBECA_FIELD_BYTES, 30, 2),
];
const INSTANCES: [&str; 3] = ["one", "two", "owner"];
const FILTERS: [&str; 5] = ["", "", "TRUE", "a >= %0", "b < 3 OR a = %0"];

unsafe extern "C" fn handle(state: *mut c_void, occasion: *const rebeca_occasion_t) {
    unsafe {
        let (it, state) = (&*occasion, &mut *state.cast::<[u8; STATE_BYTES]>());
        _ = [it.component, it.scope, it.port, it.member].map(|text| text_of(text));
        let world = &*it.user.cast::<World<'_>>();
        let was_in_handler = world.is_in_handler.replace(true);
        world.with_arguments(|a| match a.choices.below(16) {
            1..6 => state[0] = a.choices.byte() % 8,
            6 | 7 => state[a.choices.below(STATE_BYTES)] = a.choices.byte(),
            8 => state[16..22].copy_from_slice(b"a > 1\0"),
            9 => _ = rebeca_occasion_abort(occasion, a.optional_name()),
            10 if !it.notification.is_null() => read(it.notification, a),
            11 => world.call(it.broker, a),
            _ => {}
        });
        world.is_in_handler.set(was_in_handler);
    }
}

unsafe extern "C" fn on_problem(problem: *const rebeca_problem_t, _: *mut c_void) {
    let it = unsafe { &*problem };
    assert_ne!(it.status, REBECA_INTERNAL);
    _ = [it.component, it.port, it.name, it.message].map(|text| unsafe { text_of(text) });
}

impl World<'_> {
    /// One of these, now and then with a change. It lasts as long as the world.
    pub fn lasting(&self, a: A, texts: &[&str]) -> *const c_char {
        let mut bytes = a.choices.pick(texts).as_bytes().to_vec();
        if a.choices.rarely(250) {
            a.choices.mutate(&mut bytes);
        }
        bytes.push(0);
        self.keep(bytes).cast()
    }

    fn table<T: 'static>(&self, items: impl IntoIterator<Item = T>) -> (*const T, usize) {
        let items = Vec::from_iter(items);
        let count = items.len();
        (self.keep(items), count)
    }

    fn one_attribute(&self, a: A, names: &[&str]) -> (*const rebeca_attribute_t, usize) {
        let name = a.choices.pick(names);
        let r#as = rebeca_content_t { integer: a.choices.below(4) as i64 };
        let attribute = rebeca_attribute_t {
            name: rebeca_text_t {
                data: self.keep(name.into()).cast::<u8>().cast(),
                length: name.len(),
            },
            value: rebeca_value_t { r#type: REBECA_INTEGER, r#as },
        };
        self.table(a.choices.flag().then_some(attribute))
    }

    fn port(&self, a: A, name: &str, kind: u32) -> rebeca_port_t {
        zeroed(|it: &mut rebeca_port_t| {
            (it.kind, it.name) = (kind, self.lasting(a, &[name]));
            it.flags = u32::from(kind == REBECA_PORT_OUT && a.choices.flag());
            it.attributes = self.lasting(a, &["a, b", "a, b, c", "b = a, a = b", "a, b, topic"]);
            if kind != REBECA_PORT_CONTEXT {
                (it.filter, it.parameters) =
                    (self.lasting(a, &FILTERS), self.lasting(a, &["a", "b, a"]));
                it.filter_field = self.lasting(a, &["", "c"]);
            }
        })
    }

    fn class(&self, a: A, name: &str) -> *const rebeca_class_t {
        let fields = self.table(FIELDS.map(|(name, kind, offset, length)| {
            let mut it = rebeca_field_t { name: self.lasting(a, &[name]), kind, offset, length };
            if a.choices.rarely(250) {
                (it.kind, it.offset, it.length) =
                    (a.among(7), a.among(32) as usize, a.choices.number() as usize);
            }
            it
        }));
        let ports =
            [("in", REBECA_PORT_IN), ("out", REBECA_PORT_OUT), ("context", REBECA_PORT_CONTEXT)];
        let ports = self.table(ports.map(|(name, kind)| self.port(a, name, kind)));
        let is_owner = name != "plain";
        let triggers = 0..if is_owner { REBECA_ON_CALL } else { REBECA_ON_JOIN };
        let absent = a.choices.byte() & a.choices.byte();
        let handlers = self.table(triggers.filter(|on| absent >> (on % 8) & 1 == 0).map(|on| {
            zeroed(|it: &mut rebeca_handler_t| {
                (it.on, it.call, it.user) = (on, Some(handle as _), self.user());
                if on == REBECA_ON_PORT {
                    it.flags = a.choices.flag().into();
                    it.ports = self.lasting(a, &["", "in, out", "context"]);
                } else if on == REBECA_ON_TIMER {
                    (it.period_ms, it.period_field) = (100, self.lasting(a, &["", "period"]));
                }
            })
        }));
        let scope = is_owner.then(|| {
            zeroed(|it: &mut rebeca_class_scope_t| {
                it.name = self.lasting(a, &[if name == "part" { "t" } else { "s" }]);
                [it.selector, it.r#in, it.out] = [(); 3].map(|()| self.lasting(a, &FILTERS));
                [it.parameters, it.attributes] = [(); 2].map(|()| self.lasting(a, &["a", "a, b"]));
                if name == "owner" {
                    it.group_by = self.lasting(a, &["", "a"]);
                    [it.group_class, it.subscopes] =
                        [(); 2].map(|()| self.lasting(a, &["", "part"]));
                }
            })
        });
        self.keep(vec![zeroed(|it: &mut rebeca_class_t| {
            (it.name, it.state_bytes) = (self.lasting(a, &[name]), STATE_BYTES);
            ((it.fields, it.field_count), (it.ports, it.port_count)) = (fields, ports);
            (it.handlers, it.handler_count) = handlers;
            it.scope = scope.map_or(null(), |scope| self.keep(vec![scope]));
        })])
    }

    fn instance(&self, a: A, name: &str) -> rebeca_instance_t {
        zeroed(|it: &mut rebeca_instance_t| {
            it.name = self.lasting(a, &[name]);
            it.class_name = self.lasting(a, &[if name == "owner" { name } else { "plain" }]);
            it.state = if a.choices.flag() {
                self.keep(vec![0u8; STATE_BYTES]).cast()
            } else {
                null_mut()
            };
            if a.choices.rarely(4) {
                (it.attributes, it.attribute_count) = self.one_attribute(a, &["a", "b"]);
                (it.scopes, it.scope_count) = self.table([self.lasting(a, &["s", "u", "s/t"])]);
            }
        })
    }

    unsafe fn deploy(&self, broker: *mut rebeca_t, a: A) -> rebeca_status_t {
        let deployment = a.sized(|a, it: &mut rebeca_deployment_t| {
            (it.classes, it.class_count) =
                self.table(["plain", "owner", "part"].map(|it| self.class(a, it)));
            let names = &INSTANCES[..2 + a.choices.below(2)];
            (it.instances, it.instance_count) =
                self.table(names.iter().map(|it| self.instance(a, it)));
            (it.scopes, it.scope_count) = self.table(a.choices.rarely(4).then(|| {
                zeroed(|it: &mut rebeca_placed_scope_t| {
                    [it.path, it.group_by] =
                        [&["u", "s/t"], &["", "a"]].map(|it| self.lasting(a, it));
                    it.selector = self.lasting(a, &["", "TRUE", "a > 1"]);
                })
            }));
            (it.flows, it.flow_count) = self.table((0..a.choices.below(3)).map(|_| {
                zeroed(|it: &mut rebeca_flow_t| {
                    it.from = self.lasting(a, &["one.out", "two.out", ""]);
                    it.to = self.lasting(a, &["two.in", "one.in", "two.in", ""]);
                    it.filter = self.lasting(a, &["", "a < 4"]);
                    it.rename = self.lasting(a, &["", "a = b, b = a"]);
                })
            }));
            (it.settings, it.setting_count) =
                self.one_attribute(a, &["*.a", "one.b", "?.period", "*/two.a"]);
            (it.max_rounds, it.on_problem) = (4, Some(on_problem as _));
            it.memory_bytes = if a.choices.rarely(16) { a.choices.below(1 << 16) } else { 1 << 18 };
            it.memory = self.keep(vec![0xa5u8; 1 + it.memory_bytes]).wrapping_add(1).cast();
        });
        unsafe { rebeca_deploy(broker, deployment, a.out()) }
    }

    pub unsafe fn components(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let name = if a.choices.rarely(4) { null() } else { self.lasting(a, &INSTANCES) };
        let status = unsafe {
            match a.choices.below(16) {
                0..4 => self.deploy(b, a),
                4 => rebeca_undeploy(b),
                5 => rebeca_wait_deployed(b, 0),
                6 | 7 => rebeca_passivate(b, name),
                8..11 => rebeca_activate(b, name),
                _ => rebeca_call_component(b, name, Some(handle), self.user()),
            }
        };
        if status == REBECA_BUSY && self.is_in_handler.get() { REBECA_OK } else { status }
    }
}
