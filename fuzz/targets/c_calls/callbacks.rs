//! The program's callbacks. Those that may call the broker do, with any call.

use std::ffi::{CStr, c_void};

use rebeca::context::*;
use rebeca::event::*;
use rebeca::handle::rebeca_t;
use rebeca::notification::*;
use rebeca::qos::{rebeca_get_offer, rebeca_reply};
use rebeca::scope::mapper::*;
use rebeca::session::acknowledge::rebeca_acknowledge;
use rebeca::status::REBECA_OK;
use rebeca::value::*;

use crate::World;
use crate::arguments::Arguments;

/// Reads every byte, for the sanitizer to see.
pub unsafe fn touch(data: *const c_void, length: usize) -> Vec<u8> {
    if length == 0 {
        Vec::new()
    } else {
        unsafe { std::slice::from_raw_parts(data.cast(), length) }.to_vec()
    }
}

pub unsafe fn text_of(text: rebeca_text_t) -> String {
    String::from_utf8(unsafe { touch(text.data.cast(), text.length) }).unwrap()
}

pub unsafe fn read(it: *const rebeca_notification_t, a: &mut Arguments<'_, '_>) {
    unsafe {
        touch((*it).payload.data, (*it).payload.length);
        let (mut all, mut count): ([rebeca_attribute_t; 8], _) = (std::mem::zeroed(), 0);
        if rebeca_get_attributes(it, all.as_mut_ptr(), all.len(), &mut count) == REBECA_OK {
            for rebeca_attribute_t { name, value } in &all[..count] {
                text_of(*name);
                if value.r#type == REBECA_TEXT {
                    text_of(value.r#as.text);
                }
            }
        }
        match a.choices.below(12) {
            1 => rebeca_get(it, a.name(), a.out()),
            2 => rebeca_get_boolean(it, a.name(), a.out()),
            3 => rebeca_get_integer(it, a.name(), a.out()),
            4 => rebeca_get_double(it, a.name(), a.out()),
            5 => rebeca_get_text(it, a.name(), a.out()),
            6 => rebeca_get_bytes(it, a.name(), a.out()),
            7 => rebeca_filter_matches(a.filter(), it, a.out()),
            8 => rebeca_get_offer(it, a.sized(|_, _| ())),
            _ => REBECA_OK,
        };
    }
}

pub unsafe extern "C" fn on_notification(
    broker: *mut rebeca_t,
    it: *const rebeca_notification_t,
    user: *mut c_void,
) {
    unsafe {
        let world = &*user.cast::<World<'_>>();
        let before = touch((*it).payload.data, (*it).payload.length);
        world.receipts.borrow_mut().push((*it).receipt.internal.into());
        world.with_arguments(|a| match a.choices.below(8) {
            1 | 2 => _ = rebeca_acknowledge(broker, &raw const (*it).receipt),
            3 => {
                let (attributes, count) = a.attributes();
                rebeca_reply(
                    broker,
                    it,
                    attributes,
                    count,
                    std::ptr::null(),
                    0,
                    std::ptr::null(),
                    0,
                );
            }
            4 | 5 => world.call(broker, a),
            _ => {}
        });
        assert_eq!(touch((*it).payload.data, (*it).payload.length), before);
        world.with_arguments(|a| read(it, a));
    }
}

pub unsafe extern "C" fn on_event(
    broker: *mut rebeca_t,
    event: *const rebeca_event_t,
    user: *mut c_void,
) {
    unsafe {
        let world = &*user.cast::<World<'_>>();
        if (*event).kind == REBECA_EVENT_JOIN_ASKED {
            world.ids.borrow_mut()[crate::REQUESTS].push((*event).request);
        }
        world.with_arguments(|a| a.choices.rarely(8).then(|| world.call(broker, a)));
        assert!(CStr::from_ptr((*event).message).to_str().is_ok());
    }
}

pub unsafe extern "C" fn stage(
    context: *mut rebeca_context_t,
    link: u64,
    it: *const rebeca_notification_t,
    user: *mut c_void,
) -> u32 {
    unsafe {
        (*user.cast::<World<'_>>()).with_arguments(|a| {
            if a.choices.rarely(2) {
                let ((attributes, count), (payload, length)) = (a.attributes(), a.bytes());
                match a.choices.below(5) {
                    0 => rebeca_context_replace(context, attributes, count, payload, length),
                    1 => rebeca_context_replace(
                        context,
                        attributes,
                        count,
                        (*it).payload.data,
                        (*it).payload.length,
                    ),
                    2 => rebeca_context_insert(
                        context,
                        a.choices.pick(&[link, 0]),
                        attributes,
                        count,
                        payload,
                        length,
                    ),
                    3 => rebeca_context_wake_at(context, a.choices.number()),
                    _ => rebeca_context_find_plugin(context, a.name(), a.out()),
                };
            }
            read(it, a);
            a.setting()
        })
    }
}

pub unsafe extern "C" fn map(
    it: *const rebeca_notification_t,
    result: *mut rebeca_mapped_t,
    user: *mut c_void,
) {
    unsafe {
        (*user.cast::<World<'_>>()).with_arguments(|a| {
            let (attributes, count) = a.attributes();
            rebeca_mapped_set(result, attributes, count, (*it).payload.data, (*it).payload.length);
            read(it, a);
        });
    }
}

pub unsafe extern "C" fn function(
    arguments: *const rebeca_value_t,
    result: *mut rebeca_value_t,
    _: *mut c_void,
) -> bool {
    unsafe { result.write(arguments.read()) };
    true
}
