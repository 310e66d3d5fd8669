//! One call, of any function that the bare level has. Some families have files of their own.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use rebeca::access::*;
use rebeca::advertise::*;
use rebeca::bare::*;
use rebeca::custody::*;
use rebeca::filter::*;
use rebeca::function::*;
use rebeca::handle::*;
use rebeca::inspect::*;
use rebeca::interrupt::*;
use rebeca::link::*;
use rebeca::plugin::*;
use rebeca::psk::*;
use rebeca::publish::*;
use rebeca::qos::*;
use rebeca::requested::*;
use rebeca::routing::*;
use rebeca::scope::{mapper::*, member::*, owner::*, refusal::*, survey::*};
use rebeca::session::{acknowledge::*, history::*, open::*, survey::*};
use rebeca::status::*;
use rebeca::subscribe::*;
use rebeca::types::*;
use rebeca::value::*;

use crate::arguments::{A, Arguments};
use crate::{ADVERTISEMENTS, LINKS, REQUESTS, SCOPES, SUBSCRIPTIONS, World, callbacks};

/// Names that last, as those of plugins must.
const LASTING: [&CStr; 3] = [c"a", c"b", c""];

fn offer(a: A) -> *const rebeca_publish_options_t {
    a.sized(|a, it: &mut rebeca_publish_options_t| {
        (it.flags, it.priority, it.strength) = (a.among(2), a.among(2), a.setting());
        [it.time_to_live_ms, it.latency_budget_ms, it.deadline_ms, it.lease_ms] =
            [(); 4].map(|()| a.setting());
    })
}

fn qos(a: A) -> *const rebeca_subscribe_options_t {
    a.sized(|a, it: &mut rebeca_subscribe_options_t| {
        (it.flags, it.key, it.overflow, it.queue_limit) =
            (a.setting(), a.optional_name(), a.among(3), a.setting());
        [it.separation_ms, it.latency_budget_ms, it.deadline_ms, it.lease_ms] =
            [(); 4].map(|()| a.setting());
    })
}

fn session(a: A) -> *const rebeca_session_options_t {
    a.sized(|a, it: &mut rebeca_session_options_t| {
        (it.flags, it.expiry_s, it.overflow) = (a.among(4), a.setting(), a.among(3));
        (it.max_bytes, it.max_deliveries) = (a.setting().into(), a.setting());
        (it.dead_letter, it.history) = (a.optional_name(), a.optional_name());
        it.qos = if a.choices.rarely(4) { qos(a) } else { null() };
    })
}

fn component(a: A) -> *const rebeca_component_t {
    a.sized(|a, it: &mut rebeca_component_t| {
        (it.attributes, it.attribute_count) = a.attributes();
        (it.scopes, it.scope_count) = a.list(Arguments::path);
    })
}

fn mappings(a: A) -> (*const rebeca_mapping_t, usize) {
    let count = a.choices.below(3);
    let step = |_| rebeca_mapping_t {
        kind: a.among(4).wrapping_add(1),
        name: a.name(),
        to: a.name(),
        value: a.value(),
    };
    let steps = (0..count).map(step).collect();
    (a.items(steps).0, count)
}

impl World<'_> {
    /// Mostly one that was given out, though perhaps long ago or by the other broker.
    pub fn id(&self, kind: usize, a: A) -> u64 {
        let given = a.choices.pick_any(&self.ids.borrow()[kind]).unwrap_or(0);
        if a.choices.rarely(16) { given ^ a.choices.number() } else { given }
    }

    pub fn make(
        &self,
        kind: usize,
        call: impl FnOnce(*mut u64) -> rebeca_status_t,
    ) -> rebeca_status_t {
        let mut id = 0;
        let status = call(&mut id);
        self.ids.borrow_mut()[kind].extend((status == REBECA_OK).then_some(id));
        status
    }

    pub unsafe fn call(&self, broker: *mut rebeca_t, a: A) {
        let group = [
            Self::publishing,
            Self::publishing,
            Self::subscribing,
            Self::subscribing,
            Self::scopes,
            Self::sessions,
            Self::links,
            Self::plugins,
            Self::roles,
            Self::filters,
            Self::transactions,
            Self::transactions,
            Self::components,
            Self::components,
            Self::rules,
            Self::concepts,
            Self::buses,
        ];
        unsafe {
            let status = a.choices.pick(&group)(self, broker, a);
            assert!(status != REBECA_INTERNAL && status != REBECA_BUSY, "{status}");
            let [message, unknown] =
                [status, -1].map(|it| CStr::from_ptr(rebeca_status_message(it)));
            assert_ne!(message, unknown, "{status}");
            let expected = if broker.is_null() { REBECA_INVALID } else { REBECA_OK };
            assert_eq!(rebeca_next_timeout(broker, &mut 0), expected);
        }
    }

    unsafe fn publishing(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let ((list, count), (payload, length)) = (a.attributes(), a.bytes());
        unsafe {
            match a.choices.below(16) {
                0..4 => rebeca_publish(b, list, count, payload, length, 0),
                4..8 => rebeca_publish_with(b, list, count, payload, length, offer(a), 0),
                8 => rebeca_assert_liveliness(b, list, count, offer(a), 0),
                9 => self.make(SUBSCRIPTIONS, |id| {
                    let (callback, user) = (Some(callbacks::on_notification as _), self.user());
                    rebeca_request(
                        b,
                        list,
                        count,
                        payload,
                        length,
                        offer(a),
                        callback,
                        user,
                        id,
                        a.setting(),
                    )
                }),
                10 => rebeca_wants(b, list, count, a.out()),
                11 => self.make(ADVERTISEMENTS, |id| rebeca_advertise(b, a.text(), id)),
                12 => self.make(ADVERTISEMENTS, |id| rebeca_advertise_compiled(b, a.filter(), id)),
                13 => rebeca_unadvertise(b, self.id(ADVERTISEMENTS, a)),
                14 => {
                    let queue =
                        a.choices.pick_any(&self.interrupt_queues.borrow()).unwrap_or(null_mut());
                    rebeca_interrupt_queue_lost(queue, a.out());
                    rebeca_interrupt_queue_publish(queue, list, count, payload, length)
                }
                _ => match a.choices.below(5) {
                    0 => rebeca_flush(b, 0),
                    1 => rebeca_custody(b, a.sized(|_, _| ())),
                    2 => rebeca_counters(b, a.sized(|_, _| ())),
                    3 => rebeca_set_wall_time(b, a.choices.number() as i64),
                    _ => {
                        let (size, mut queue) = (a.choices.below(1024), null_mut());
                        let (memory, most) =
                            (self.keep(vec![0u8; size]).cast(), a.among(128) as usize);
                        let status = rebeca_interrupt_queue_open(b, memory, size, most, &mut queue);
                        self.interrupt_queues
                            .borrow_mut()
                            .extend((status == REBECA_OK).then_some(queue));
                        status
                    }
                },
            }
        }
    }

    unsafe fn subscribing(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let callback: rebeca_notification_fn =
            (!a.choices.rarely(3)).then_some(callbacks::on_notification);
        let (user, old) = (self.user(), self.id(SUBSCRIPTIONS, a));
        unsafe {
            match a.choices.below(12) {
                0 | 1 => {
                    self.make(SUBSCRIPTIONS, |id| rebeca_subscribe(b, a.text(), callback, user, id))
                }
                2 => self.make(SUBSCRIPTIONS, |id| {
                    rebeca_subscribe_compiled(b, a.filter(), callback, user, id)
                }),
                3 => self.make(SUBSCRIPTIONS, |id| {
                    rebeca_subscribe_with(b, a.text(), qos(a), callback, user, id)
                }),
                4 => self.make(SUBSCRIPTIONS, |id| {
                    rebeca_subscribe_compiled_with(b, a.filter(), qos(a), callback, user, id)
                }),
                5 | 6 => rebeca_unsubscribe(b, old),
                7 => {
                    let ahead = a.filter();
                    rebeca_resubscribe_compiled(
                        b,
                        old,
                        a.filter(),
                        if a.choices.flag() { &ahead } else { null() },
                    )
                }
                8 => rebeca_wait_in_force(b, old, 0).max(rebeca_missed(b, old, a.out())),
                9 => rebeca_process(b, 0),
                _ => {
                    let ((buffer, capacity), mut it) = (a.buffer(), null());
                    let status = rebeca_receive(b, old, buffer, capacity, a.out(), &mut it, 0);
                    if status == REBECA_OK {
                        callbacks::read(it, a);
                    }
                    status
                }
            }
        }
    }

    unsafe fn scopes(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let (buffer, capacity) = a.buffer();
        unsafe {
            match a.choices.below(18) {
                0 => rebeca_set_component(b, component(a)),
                1 | 2 => rebeca_join_scope(b, a.path()),
                3 => rebeca_leave_scope(b, a.path()),
                4 => {
                    let (paths, count) = a.list(Arguments::path);
                    rebeca_set_default_scopes(b, paths, count)
                }
                5 => rebeca_next_scope_value(
                    b,
                    &mut a.among(2).into(),
                    a.name(),
                    buffer,
                    capacity,
                    a.out(),
                ),
                6 => rebeca_wait_active(b, 0).max(rebeca_wait_scope_open(b, self.id(SCOPES, a), 0)),
                7 => rebeca_close_scope(b, self.id(SCOPES, a)),
                8 => rebeca_join_request(b, self.id(REQUESTS, a), buffer, capacity, a.out()),
                9 => {
                    rebeca_decide_join(b, self.id(REQUESTS, a), a.choices.flag(), a.optional_name())
                }
                10 => {
                    let link = if a.choices.flag() { self.id(LINKS, a) } else { 0 };
                    rebeca_component_refusal(b, link, buffer, capacity, a.out())
                }
                11 => rebeca_scope_refusal(b, self.id(SCOPES, a), buffer, capacity, a.out()),
                12 => rebeca_next_scope(b, &mut a.among(3).into(), buffer, capacity, a.out()),
                13 => rebeca_scope_reach(b, a.path(), self.id(LINKS, a), a.out()),
                14 => {
                    let ((list, count), (payload, length)) = (a.attributes(), a.bytes());
                    let (from, to) = (component(a), component(a));
                    rebeca_explain(
                        b,
                        from,
                        to,
                        list,
                        count,
                        payload,
                        length,
                        buffer,
                        capacity,
                        a.out(),
                    )
                }
                _ => {
                    let scope = a.sized(|a, it: &mut rebeca_scope_t| {
                        (it.flags, it.path) = (a.among(8), a.path());
                        [it.selector, it.r#in, it.out] = [(); 3].map(|()| a.optional_text());
                        if a.choices.flag() {
                            (it.attributes, it.attribute_count) = a.attributes();
                            (it.attach, it.attach_count) = a.list(Arguments::name);
                            ((it.map_in, it.map_in_count), (it.map_out, it.map_out_count)) =
                                (mappings(a), mappings(a));
                        }
                    });
                    self.make(SCOPES, |id| rebeca_open_scope(b, scope, id))
                }
            }
        }
    }

    unsafe fn sessions(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let callback: rebeca_notification_fn =
            (!a.choices.rarely(3)).then_some(callbacks::on_notification);
        let (user, old, name) = (self.user(), self.id(SUBSCRIPTIONS, a), a.name());
        let history = |a: A| {
            a.sized(|a, it: &mut rebeca_history_options_t| {
                (it.depth, it.key, it.max_age_s) = (a.setting(), a.optional_name(), a.setting());
            })
        };
        unsafe {
            match a.choices.below(12) {
                0 => rebeca_set_session_filter(b, old, a.text()),
                1 => rebeca_set_session_filter_compiled(b, old, a.filter()),
                2 => rebeca_recover_session(b, old),
                3 => rebeca_wait_acknowledged(b, old, 0).max(rebeca_session_state(b, old, a.out())),
                4 => {
                    let ((buffer, capacity), mut cursor) = (a.buffer(), a.setting().into());
                    rebeca_next_session(b, &mut cursor, buffer, capacity, a.out())
                }
                5 => rebeca_acknowledge(b, self.receipt(a)),
                which => self.make(SUBSCRIPTIONS, |id| match which {
                    6 => rebeca_open_session(b, name, a.text(), session(a), callback, user, id),
                    7 => rebeca_open_session_compiled(
                        b,
                        name,
                        a.filter(),
                        session(a),
                        callback,
                        user,
                        id,
                    ),
                    8 => rebeca_resume_session(b, name, session(a), callback, user, id),
                    9 => rebeca_remove_session(b, name, id, 0),
                    10 => rebeca_keep_history(b, name, a.text(), history(a), id, 0),
                    _ => rebeca_keep_history_compiled(b, name, a.filter(), history(a), id, 0),
                }),
            }
        }
    }

    unsafe fn links(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let link = self.id(LINKS, a);
        unsafe {
            match a.choices.below(12) {
                0 => {
                    let options = a.sized(|a, it: &mut rebeca_link_options_t| {
                        (it.kind, it.flags) = (a.among(3), a.among(2));
                        [it.mtu, it.bits_per_second, it.latency_ms, it.cost] =
                            [(); 4].map(|()| a.setting());
                    });
                    self.make(LINKS, |id| rebeca_link_open(b, options, id))
                }
                1 => rebeca_link_close(b, link),
                2 => {
                    let (data, length) = a.bytes();
                    rebeca_link_receive(b, link, data, length)
                }
                3 => rebeca_link_transmit(b, link, a.out()),
                4 => rebeca_link_complete(b, link, a.choices.number() as usize),
                5 => rebeca_link_sleep(b, link, a.setting()),
                6 => rebeca_link_next_ready(b, a.out()),
                7 => rebeca_link_info(b, link, a.sized(|_, _| ())),
                8 => rebeca_link_set_token(b, link, c"a token that is long enough".as_ptr()),
                9 => rebeca_set_routing(b, a.choices.pick(&[link, 0]), a.among(7)),
                10 => {
                    let ((buffer, capacity), mut cursor) = (a.buffer(), a.setting().into());
                    rebeca_next_demand(b, &mut cursor, buffer, capacity, a.out())
                }
                _ => {
                    let psk = a.sized(|a, it: &mut rebeca_psk_t| {
                        let (key, (data, length)) =
                            (a.items((0..32u8).collect()).0.cast(), a.bytes());
                        (it.name, it.fresh) = (a.name(), rebeca_bytes_t { data, length });
                        it.key = rebeca_bytes_t { data: key, length: 32 };
                    });
                    rebeca_link_protect(b, link, psk)
                }
            }
        }
    }

    unsafe fn plugins(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let (name, user) = (a.choices.pick(&LASTING).as_ptr(), self.user());
        unsafe {
            match a.choices.below(8) {
                0 | 1 => {
                    let mut it: rebeca_plugin_t = std::mem::zeroed();
                    (it.size, it.order, it.name, it.user) =
                        (size_of_val(&it) as u32, a.setting() as i32, name, user);
                    [it.incoming, it.process, it.outgoing] =
                        [(); 3].map(|()| a.choices.flag().then_some(callbacks::stage as _));
                    if a.choices.flag() {
                        let code = rebeca_fuzz::vocabulary::Code::choose(a.choices)
                            .filter()
                            .code()
                            .to_vec();
                        it.input = rebeca_filter_t { length: code.len(), code: self.keep(code) };
                    }
                    rebeca_plug(b, self.keep(vec![it]))
                }
                2 => rebeca_unplug(b, a.name()),
                3 => rebeca_wake_plugin(b, a.name()),
                4 => rebeca_plugin_info(b, a.name(), a.sized(|_, _| ())),
                5 => {
                    let (size, call) =
                        (size_of::<rebeca_function_t>() as u32, Some(callbacks::function as _));
                    let function = rebeca_function_t {
                        size,
                        argument_count: a.among(2).max(1),
                        name,
                        call,
                        user,
                    };
                    rebeca_add_function(b, self.keep(vec![function]))
                }
                6 => rebeca_remove_function(b, a.name()),
                _ => {
                    let (size, map) =
                        (size_of::<rebeca_mapper_t>() as u32, Some(callbacks::map as _));
                    rebeca_add_mapper(
                        b,
                        self.keep(vec![rebeca_mapper_t { size, name, call: map, user }]),
                    )
                }
            }
        }
    }

    unsafe fn roles(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        unsafe {
            match a.choices.below(6) {
                0 => {
                    let role = a.sized(|a, it: &mut rebeca_role_t| {
                        (it.flags, it.name) = (a.setting(), a.name());
                        (it.publish, it.receive) = (a.optional_text(), a.optional_text());
                        (it.join, it.join_count) = a.list(Arguments::path);
                        (it.create, it.create_count) = a.list(Arguments::path);
                        (it.sessions, it.session_count) = a.list(Arguments::name);
                        [
                            it.max_subscriptions,
                            it.max_filter_bytes,
                            it.max_queued_bytes,
                            it.max_rate,
                            it.max_byte_rate,
                            it.max_request_rate,
                        ] = [(); 6].map(|()| a.setting());
                    });
                    rebeca_set_role(b, role)
                }
                1 => {
                    let identity = a.sized(|a, it: &mut rebeca_identity_t| {
                        (it.name, it.role, it.token) = (a.name(), a.name(), a.token());
                        (it.attributes, it.attribute_count) = a.attributes();
                    });
                    rebeca_set_identity(b, identity)
                }
                2 => rebeca_remove_role(b, a.name()),
                3 => rebeca_remove_identity(b, a.name()),
                4 => rebeca_link_identify(b, self.id(LINKS, a), a.name()),
                _ => {
                    let (buffer, capacity) = a.buffer();
                    rebeca_link_identity(b, self.id(LINKS, a), buffer.cast(), capacity, a.out())
                }
            }
        }
    }

    unsafe fn filters(&self, _: *mut rebeca_t, a: A) -> rebeca_status_t {
        let (buffer, capacity) = a.buffer();
        unsafe {
            match a.choices.below(7) {
                0 => rebeca_filter_compile(
                    a.text(),
                    &a.value(),
                    1,
                    buffer,
                    capacity,
                    a.out(),
                    a.out(),
                ),
                1 => rebeca_filter_print(a.filter(), buffer.cast(), capacity, a.out()),
                2 => rebeca_filter_covers(a.filter(), a.filter(), a.out()),
                3 => rebeca_filter_identical(a.filter(), a.filter(), a.out()),
                4 => rebeca_filter_overlaps(a.filter(), a.filter(), a.out()),
                5 => rebeca_filter_satisfiable(a.filter(), a.out()),
                _ => rebeca_filter_of_type(a.path(), buffer, capacity, a.out()),
            }
        }
    }
}
