//! `DiskStore` on real files, in real processes.

mod crashes;
mod damage;
mod full;
mod opened;
mod values;
