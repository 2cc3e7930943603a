//! The calls into librdkafka that the `rdkafka` crate lacks. All of Semel's `unsafe` is in this folder.
#![allow(unsafe_code)]

mod describe;
mod producer;
mod queue;

use std::ffi::{CStr, CString, c_char, c_void};

pub use describe::topic_id;
pub use producer::{CallError, Message, Producer};
pub use queue::{Batch, PartitionQueue, Received};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::RDKafkaRespErr;

use crate::error::{Context, Result};

#[inline]
fn check(code: RDKafkaRespErr) -> Result<(), RDKafkaErrorCode> {
    if code == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR { Ok(()) } else { Err(code.into()) }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).or_invalid("a name holds a NUL")
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned_text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `start` is null, or points to `len` bytes that outlive `'a`.
unsafe fn optional_bytes<'a>(start: *const c_void, len: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), len) })
}
