//! A producer that takes messages by the batch, and knows whether a request to end a transaction went unanswered.

use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::mem::{ManuallyDrop, zeroed};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::bindings as c;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::{RDKafkaRespErr, RDKafkaType};

use super::{c_string, check, owned_text};
use crate::error::{Context, Error, Result};

const END_TXN: i16 = 26;
const OK: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;

pub struct Producer {
    client: NonNull<c::rd_kafka_t>,
    topics: HashMap<String, NonNull<c::rd_kafka_topic_t>>,
    /// Whether an `EndTxn` ever got no answer. Boxed, because librdkafka's threads hold its address.
    unanswered: Box<AtomicBool>,
}

// SAFETY: librdkafka's handles may be used from any thread.
unsafe impl Send for Producer {}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: &'a [(String, Option<Vec<u8>>)],
}

#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct CallError {
    pub code: RDKafkaErrorCode,
    /// The operation is still under way, and the same call goes on waiting for it.
    pub retriable: bool,
    text: String,
}

unsafe extern "C" fn on_log(_: *const c::rd_kafka_t, _: c_int, facility: *const c_char, message: *const c_char) {
    // SAFETY: librdkafka passes C strings.
    unsafe { tracing::debug!(facility = owned_text(facility), message = owned_text(message)) };
}

unsafe extern "C" fn on_new(
    client: *mut c::rd_kafka_t,
    _: *const c::rd_kafka_conf_t,
    flag: *mut c_void,
    _: *mut c_char,
    _: usize,
) -> RDKafkaRespErr {
    // SAFETY: this is the one moment at which interceptors may be added to a client.
    unsafe { c::rd_kafka_interceptor_add_on_response_received(client, c"semel".as_ptr(), Some(on_response), flag) }
}

/// It is also called, with an error, for a request that timed out or lost its connection.
#[rustfmt::skip]
unsafe extern "C" fn on_response(
    _: *mut c::rd_kafka_t, _: c_int, _: *const c_char, _: i32, api: i16, _: i16, _: i32, _: usize, _: i64,
    error: RDKafkaRespErr, flag: *mut c_void,
) -> RDKafkaRespErr {
    // SAFETY: the flag outlives the client.
    unsafe { &*flag.cast::<AtomicBool>() }.fetch_or(api == END_TXN && error != OK, Ordering::SeqCst);
    OK
}

/// # Safety
/// `error` is null, or an error that nothing else owns.
unsafe fn outcome(error: *mut c::rd_kafka_error_t) -> Result<(), CallError> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise. It is read before it is destroyed.
    unsafe {
        let (code, text) = (c::rd_kafka_error_code(error).into(), owned_text(c::rd_kafka_error_string(error)));
        let retriable = c::rd_kafka_error_is_retriable(error) != 0;
        c::rd_kafka_error_destroy(error);
        Err(CallError { code, retriable, text })
    }
}

/// Null stands for no bytes at all, which is not the same as none of them.
fn parts(bytes: Option<&[u8]>) -> (*mut c_void, usize) {
    bytes.map_or((ptr::null_mut(), 0), |bytes| (bytes.as_ptr().cast_mut().cast(), bytes.len()))
}

impl Producer {
    pub fn new(config: &ClientConfig) -> Result<Self> {
        let native =
            ManuallyDrop::new(config.create_native_config().or_invalid("the Kafka properties cannot be used")?);
        let unanswered = Box::new(AtomicBool::new(false));
        let mut reason = [0 as c_char; 512];
        // SAFETY: a client that is made owns the configuration; otherwise it is dropped below.
        let client = unsafe {
            let flag = ptr::from_ref(&*unanswered).cast_mut().cast();
            c::rd_kafka_conf_set_log_cb(native.ptr(), Some(on_log));
            c::rd_kafka_conf_interceptor_add_on_new(native.ptr(), c"semel".as_ptr(), Some(on_new), flag);
            c::rd_kafka_new(RDKafkaType::RD_KAFKA_PRODUCER, native.ptr(), reason.as_mut_ptr(), reason.len())
        };
        let Some(client) = NonNull::new(client) else {
            drop(ManuallyDrop::into_inner(native));
            // SAFETY: the buffer was zeroed, and librdkafka ends what it writes.
            return Err(
                Error::invalid(unsafe { owned_text(reason.as_ptr()) }).within("the Kafka properties cannot be used")
            );
        };
        Ok(Self { client, topics: HashMap::new(), unanswered })
    }

    /// An `EndTxn` that was not answered may still arrive, and end a later transaction of this producer.
    pub fn has_unanswered_end(&self) -> bool {
        self.unanswered.load(Ordering::SeqCst)
    }

    pub fn init_transactions(&self, wait: Duration) -> Result<(), CallError> {
        // SAFETY: the client is live, and the error is ours. The same holds for the three below.
        unsafe { outcome(c::rd_kafka_init_transactions(self.client.as_ptr(), wait.as_millis() as c_int)) }
    }

    pub fn begin(&self) -> Result<(), CallError> {
        // SAFETY: as above.
        unsafe { outcome(c::rd_kafka_begin_transaction(self.client.as_ptr())) }
    }

    /// Flushes first.
    pub fn commit(&self, wait: Duration) -> Result<(), CallError> {
        // SAFETY: as above.
        unsafe { outcome(c::rd_kafka_commit_transaction(self.client.as_ptr(), wait.as_millis() as c_int)) }
    }

    pub fn abort(&self, wait: Duration) -> Result<(), CallError> {
        // SAFETY: as above.
        unsafe { outcome(c::rd_kafka_abort_transaction(self.client.as_ptr(), wait.as_millis() as c_int)) }
    }

    fn topic(&mut self, name: &str) -> Result<*mut c::rd_kafka_topic_t, RDKafkaErrorCode> {
        if let Some(topic) = self.topics.get(name) {
            return Ok(topic.as_ptr());
        }
        let text = c_string(name).map_err(|_| RDKafkaErrorCode::InvalidTopic)?;
        // SAFETY: the name is copied, and the handle is destroyed before the client.
        let topic = unsafe { c::rd_kafka_topic_new(self.client.as_ptr(), text.as_ptr(), ptr::null_mut()) };
        self.topics.insert(name.into(), NonNull::new(topic).ok_or(RDKafkaErrorCode::InvalidTopic)?);
        Ok(topic)
    }

    /// Queues copies of the first messages, and says how many: fewer than all if the queue is full.
    /// With no `partition`, the partitioner chooses.
    pub fn send(
        &mut self,
        topic: &str,
        partition: Option<i32>,
        messages: &[Message],
    ) -> Result<usize, RDKafkaErrorCode> {
        let (topic, partition) = (self.topic(topic)?, partition.unwrap_or(-1));
        let refused = match messages {
            [first, ..] if !first.headers.is_empty() => match self.send_with_headers(topic, partition, first) {
                Ok(()) => return Ok(1),
                Err(error) => Some((0, error.code)),
            },
            _ => Self::send_plain(topic, partition, messages),
        };
        match refused {
            None => Ok(messages.len()),
            // All that follow it are refused too, so order is kept.
            Some((queued, RDKafkaErrorCode::QueueFull)) => Ok(queued),
            Some((_, code)) => Err(code),
        }
    }

    /// The first message that was refused, and why.
    fn send_plain(
        topic: *mut c::rd_kafka_topic_t,
        partition: i32,
        messages: &[Message],
    ) -> Option<(usize, RDKafkaErrorCode)> {
        let native = |message: &Message| {
            let ((key, key_len), (payload, len)) = (parts(message.key), parts(message.value));
            c::rd_kafka_message_t {
                err: OK,
                rkt: topic,
                partition,
                payload,
                len,
                key,
                key_len,
                offset: 0,
                _private: ptr::null_mut(),
            }
        };
        let mut batch: Vec<_> = messages.iter().map(native).collect();
        // SAFETY: the bytes are live during the call, which copies them.
        unsafe {
            c::rd_kafka_produce_batch(
                topic,
                partition,
                c::RD_KAFKA_MSG_F_COPY,
                batch.as_mut_ptr(),
                batch.len() as c_int,
            )
        };
        batch.iter().enumerate().find_map(|(index, message)| Some((index, check(message.err).err()?)))
    }

    fn send_with_headers(
        &self,
        topic: *mut c::rd_kafka_topic_t,
        partition: i32,
        message: &Message,
    ) -> Result<(), CallError> {
        use c::rd_kafka_vtype_t as Kind;
        // SAFETY: zero is valid for the union, each argument sets the member that its kind names, and all
        // bytes are copied. The headers belong to the message if it is queued, and are destroyed if not.
        unsafe {
            let headers = c::rd_kafka_headers_new(message.headers.len());
            for (name, value) in message.headers {
                let (value, len) = parts(value.as_deref());
                c::rd_kafka_header_add(headers, name.as_ptr().cast(), name.len() as isize, value, len as isize);
            }
            let kinds = [
                Kind::RD_KAFKA_VTYPE_RKT,
                Kind::RD_KAFKA_VTYPE_PARTITION,
                Kind::RD_KAFKA_VTYPE_MSGFLAGS,
                Kind::RD_KAFKA_VTYPE_KEY,
                Kind::RD_KAFKA_VTYPE_VALUE,
                Kind::RD_KAFKA_VTYPE_HEADERS,
            ];
            let mut args = kinds.map(|vtype| c::rd_kafka_vu_t { vtype, u: zeroed() });
            args[0].u.rkt = topic;
            args[1].u.i32_ = partition;
            args[2].u.i = c::RD_KAFKA_MSG_F_COPY;
            (args[3].u.mem.ptr, args[3].u.mem.size) = parts(message.key);
            (args[4].u.mem.ptr, args[4].u.mem.size) = parts(message.value);
            args[5].u.headers = headers;
            outcome(c::rd_kafka_produceva(self.client.as_ptr(), args.as_ptr(), args.len()))
                .inspect_err(|_| c::rd_kafka_headers_destroy(headers))
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        // SAFETY: each handle is destroyed once, and the client last. It joins its threads before the flag goes.
        unsafe {
            self.topics.values().for_each(|topic| c::rd_kafka_topic_destroy(topic.as_ptr()));
            c::rd_kafka_destroy(self.client.as_ptr());
        }
    }
}
