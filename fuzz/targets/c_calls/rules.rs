//! The calls for rules.

use std::ptr::null;

use rebeca::handle::rebeca_t;
use rebeca::rule::*;
use rebeca::status::*;

use crate::arguments::A;
use crate::{SUBSCRIPTIONS, World, callbacks};

const PATTERNS: [&str; 5] = [
    "a IS NOT NULL SELECT a AS b HAVING b <> 1",
    "x(a >= %0) THEN y(b IS NOT NULL) WITHIN 1s",
    "x(a IS NOT NULL) THEN NOT y(c IS NOT NULL) WITHIN 100ms BY a",
    "x(TRUE) AND y(a > 1) WITHIN 2s",
    "a IS NOT NULL BY b EVERY 1s SELECT mean(a) AS a, max(a) AS top",
];

impl World<'_> {
    pub unsafe fn rules(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        if a.choices.flag() {
            return unsafe {
                rebeca_rule_count(b, self.id(SUBSCRIPTIONS, a), a.among(23), a.out())
            };
        }
        let rule = a.sized(|a, it: &mut rebeca_rule_t| {
            (it.flags, it.name, it.sources) = (a.among(32), a.optional_name(), a.optional_name());
            it.pattern = self.lasting(a, &PATTERNS);
            it.condition = if a.choices.rarely(4) { a.text() } else { null() };
            let parameter = a.value();
            (it.parameters, it.parameter_count) = (a.one(parameter), 1);
            (it.attributes, it.attribute_count) = a.attributes();
            (it.callback, it.user) =
                (a.choices.flag().then_some(callbacks::on_notification as _), self.user());
            if a.choices.rarely(4) {
                [it.delay_ms, it.accuracy_ms, it.silence_ms, it.heartbeat_ms] =
                    [(); 4].map(|()| a.setting());
                [it.keys, it.notifications, it.matches, it.bytes, it.result_bytes] =
                    [(); 5].map(|()| a.setting());
            }
            if a.choices.rarely(3) {
                (it.session, it.production, it.sources) = (a.name(), a.among(2), null());
                it.coupling =
                    if a.choices.flag() { crate::transactions::coupling(a) } else { null() };
            }
            let mut needed = 0;
            unsafe { rebeca_rule_bytes_needed(&raw const *it, &mut needed, a.out()) };
            let length = needed.min(1 << 18).saturating_sub(a.choices.rarely(32).into());
            it.memory = self.keep(vec![0xa5u8; 1 + length]).wrapping_add(1).cast();
            it.memory_bytes = length;
        });
        self.make(SUBSCRIPTIONS, |id| unsafe { rebeca_add_rule(b, rule, id, a.out()) })
    }
}
