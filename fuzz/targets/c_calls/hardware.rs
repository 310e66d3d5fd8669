//! The calls for a bus, and the callbacks of a flash.

use std::ffi::c_void;
use std::ptr::null_mut;

use rebeca::bus::*;
use rebeca::flash::rebeca_flash_t;
use rebeca::handle::rebeca_t;
use rebeca::status::*;
use rebeca::value::rebeca_bytes_t;

use crate::arguments::A;
use crate::callbacks::touch;
use crate::{World, zeroed};

const SECTOR_BYTES: u32 = 512;
const SECTORS: u32 = 6;

unsafe extern "C" fn read(
    address: u32,
    bytes: *mut c_void,
    length: usize,
    chip: *mut c_void,
) -> bool {
    unsafe { bytes.copy_from(chip.add(address as usize), length) };
    true
}

unsafe extern "C" fn program(
    address: u32,
    bytes: *const c_void,
    length: usize,
    chip: *mut c_void,
) -> bool {
    unsafe {
        assert!(touch(chip.add(address as usize), length).iter().all(|&byte| byte == 0xff));
        bytes.copy_to(chip.add(address as usize), length);
    }
    true
}

unsafe extern "C" fn erase(address: u32, chip: *mut c_void) -> bool {
    unsafe { chip.add(address as usize).write_bytes(0xff, SECTOR_BYTES as usize) };
    true
}

impl World<'_> {
    pub fn flash(&self, a: A) -> *const rebeca_flash_t {
        self.keep(vec![zeroed(|it: &mut rebeca_flash_t| {
            (it.sector_bytes, it.sectors, it.program_bytes) =
                (SECTOR_BYTES, SECTORS, 1 << a.choices.below(7));
            (it.read, it.program, it.erase) =
                (Some(read as _), Some(program as _), Some(erase as _));
            it.user = self.keep(vec![0xffu8; (SECTORS * SECTOR_BYTES) as usize]).cast();
        })])
    }

    unsafe fn open_bus(&self, b: *mut rebeca_t, a: A, now: u32) -> rebeca_status_t {
        let options = a.sized(|a, it: &mut rebeca_bus_options_t| {
            (it.address, it.stations, it.bits_per_second) =
                (a.among(2), a.among(2).max(1), 9600 ^ a.setting());
            [it.mtu, it.turnaround_ms, it.reply_ms] = [(); 3].map(|()| a.setting());
        });
        let (size, mut bus) =
            (if a.choices.rarely(8) { a.choices.below(1024) } else { 4096 }, null_mut());
        let memory = self.keep(vec![0xa5u8; 1 + size]).wrapping_add(1).cast();
        let status = unsafe { rebeca_bus_open(b, options, memory, size, a.out(), now, &mut bus) };
        self.buses.borrow_mut().extend((status == REBECA_OK).then_some(bus));
        status
    }

    pub unsafe fn buses(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let [bus, other] =
            [(); 2].map(|()| a.choices.pick_any(&self.buses.borrow()).unwrap_or(null_mut()));
        let now = a.choices.number() as u32;
        unsafe {
            match a.choices.below(8) {
                0 | 1 => self.open_bus(b, a, now),
                2 => rebeca_bus_close(bus),
                3 => {
                    let (data, length) = a.bytes();
                    rebeca_bus_receive(bus, data, length, now)
                }
                4 => rebeca_bus_complete(bus, a.choices.number() as usize, now),
                5 => rebeca_bus_next_timeout(bus, now, a.out()).max(rebeca_bus_station(
                    bus,
                    a.among(3),
                    a.sized(|_, _| ()),
                )),
                _ => {
                    let mut bytes = rebeca_bytes_t { data: std::ptr::null(), length: 0 };
                    rebeca_bus_transmit(bus, now, &mut bytes);
                    let sent = touch(bytes.data, bytes.length);
                    rebeca_bus_complete(bus, sent.len(), now);
                    rebeca_bus_receive(other, sent.as_ptr().cast(), sent.len(), now)
                }
            }
        }
    }
}
