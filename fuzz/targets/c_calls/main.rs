//! Any sequence of C calls on two linked bare brokers, also from their callbacks, with NULL, stale ids,
//! bad text and short buffers. Each gives a status that the header names, keeps within the memory that
//! it was given, and leaves the broker unlocked.

#![no_main]

mod arguments;
mod callbacks;
mod calls;
mod components;
mod concepts;
mod hardware;
mod rules;
mod transactions;
mod wires;

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ptr::{self, null_mut};

use arguments::Arguments;
use rebeca::bare::*;
use rebeca::handle::*;
use rebeca::options::*;
use rebeca::status::*;
use rebeca_core::{Duration, Instant, Role};
use rebeca_fuzz::{Arena, Choices, Durable, Node};
use rebeca_store::MemoryStore;
use wires::Wires;

/// The kinds of ids.
const LINKS: usize = 0;
const SUBSCRIPTIONS: usize = 1;
const ADVERTISEMENTS: usize = 2;
const SCOPES: usize = 3;
const REQUESTS: usize = 4;
const TRANSACTIONS: usize = 5;

/// A struct that starts with its size, and is zero but for that and what `fill` sets.
fn zeroed<T>(fill: impl FnOnce(&mut T)) -> T {
    // SAFETY: the header has callers zero each such struct.
    let mut value: T = unsafe { std::mem::zeroed() };
    unsafe { (&raw mut value).cast::<u32>().write(size_of::<T>() as u32) };
    fill(&mut value);
    value
}

#[derive(Default)]
struct World<'i> {
    /// What the callbacks choose from.
    for_callbacks: Cell<&'i [u8]>,
    /// All that either broker has given out, of each kind.
    ids: RefCell<[Vec<u64>; 6]>,
    receipts: RefCell<Vec<Vec<u8>>>,
    /// What the library may point to until it is closed.
    lasting: RefCell<Vec<Box<dyn std::any::Any>>>,
    interrupt_queues: RefCell<Vec<*mut rebeca::interrupt::rebeca_interrupt_queue_t>>,
    buses: RefCell<Vec<*mut rebeca::bus::rebeca_bus_t>>,
    /// The calls for components are busy then.
    is_in_handler: Cell<bool>,
}

impl<'i> World<'i> {
    fn user(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// A callback within this one finds no choices left.
    fn with_arguments<T>(&self, work: impl FnOnce(&mut Arguments<'_, 'i>) -> T) -> T {
        let mut choices = Choices(self.for_callbacks.take());
        let result = work(&mut Arguments::new(&mut choices));
        self.for_callbacks.set(choices.0);
        result
    }

    fn keep<T: 'static>(&self, mut items: Vec<T>) -> *mut T {
        let start = items.as_mut_ptr();
        self.lasting.borrow_mut().push(Box::new(items));
        start
    }

    unsafe fn start(&self, id: u64, role: u32, a: &mut Arguments<'_, '_>) -> Option<*mut rebeca_t> {
        const WORDS: usize = size_of::<rebeca_limits_t>() / 4;
        let mut limits: [u32; WORDS] = [
            4 * WORDS as u32,
            6,
            12,
            3,
            16,
            24,
            16,
            2048,
            256,
            256,
            512,
            256,
            512,
            2,
            64,
            64,
            4,
            4,
            4,
            2048,
            3,
            512,
            4,
            128,
            2,
            1024,
            3,
            6,
            1024,
            1024,
        ];
        for _ in 0..a.choices.below(4) {
            limits[1 + a.choices.below(WORDS - 1)] = a.choices.number() as u32;
        }
        let options = a.sized(|a, it: &mut rebeca_options_t| {
            (it.id, it.role, it.flags) = (id, role ^ a.setting(), a.among(2));
            (it.routing, it.advertising, it.name) = (a.among(7), a.setting(), a.optional_name());
            [it.timeout_ms, it.patience_ms, it.ack_timeout_ms, it.refresh_ms] =
                [(); 4].map(|()| if a.choices.rarely(4) { a.setting() } else { 0 });
            it.flash = if a.choices.rarely(4) { self.flash(a) } else { ptr::null() };
            (it.limits, it.on_event, it.user) =
                (a.one(limits).cast(), Some(callbacks::on_event as _), self.user());
        });
        let (mut needed, mut broker) = (0, null_mut());
        if unsafe { rebeca_bytes_needed(options, &mut needed) } != REBECA_OK || needed > 1 << 20 {
            return None;
        }
        let offset = a.choices.below(16);
        let memory = self.keep(vec![0xa5u8; offset + needed]).wrapping_add(offset).cast();
        let status = unsafe { rebeca_init(options, memory, needed, null_mut(), 0, &mut broker) };
        assert!(status != REBECA_BUFFER_TOO_SMALL && (status == REBECA_OK) != broker.is_null());
        (status == REBECA_OK).then_some(broker)
    }
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    let (for_calls, for_callbacks) = input.split_at(input.len() - input.len() / 4);
    let world = World { for_callbacks: Cell::new(for_callbacks), ..World::default() };
    let choices = &mut Choices(for_calls);
    let (mut memory, mut store) =
        (Box::new_uninit_slice(1 << 18), Durable(MemoryStore::new(32 << 10)));
    let hub = choices.flag().then(|| {
        let mut hub = Node::new(&mut Arena(&mut memory), &Node::config(3, Role::Transit));
        hub.broker.set_store(&mut store).unwrap();
        hub
    });
    // SAFETY: each pointer is NULL or keeps the header's rules.
    unsafe {
        let [Some(one), Some(other)] = [(1, hub.is_none().into()), (2, 0)]
            .map(|(id, role)| world.start(id, role, &mut Arguments::new(choices)))
        else {
            return;
        };
        let (brokers, mut now) = ([one, other], 0u32);
        let mut wires =
            Wires { brokers, links: [0; 2], hub, at_hub: Vec::new(), now: Instant::ZERO };
        let link_up = |wires: &mut Wires<'_>| {
            wires.link_up();
            world.ids.borrow_mut()[LINKS].extend(wires.links);
        };
        link_up(&mut wires);
        while !choices.is_over() {
            match choices.below(16) {
                0..4 => (0..3).for_each(|_| wires.carry(choices.pick(&[4096, 4096, 5]))),
                4 if choices.rarely(4) => link_up(&mut wires),
                4 => {
                    let step = choices.pick(&[1, 100, 300, 1600, 1600, 6000, 1 << 30, u32::MAX]);
                    (now, wires.now) =
                        (now.wrapping_add(step), wires.now + Duration::from_millis(step));
                    assert_eq!(brokers.map(|broker| rebeca_set_time(broker, now)), [REBECA_OK; 2]);
                }
                which => {
                    let broker = if choices.rarely(64) { null_mut() } else { brokers[which % 2] };
                    world.call(broker, &mut Arguments::new(choices));
                }
            }
        }
        (0..3).for_each(|_| wires.carry(4096));
        assert_eq!(brokers.map(|broker| rebeca_close(broker)), [REBECA_OK; 2]);
    }
});
