//! Worker threads, and the barriers, watermarks and rows that pass between them.

mod dead_letter;
mod exchange;
mod gate;
mod task;
mod worker;
mod workers;

pub use dead_letter::{Cause, DeadLetter, Outlet, RawRecord};
pub use exchange::{Allowance, Permit};
pub use task::{Context, END_OF_TIME, Operator, Polled, Source, Task};
pub use workers::{Environment, Workers};
