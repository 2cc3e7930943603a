//! Takes a partition's messages by the batch, which costs far less for each than `poll`.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::thread::Thread;

use rdkafka::bindings as c;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode;

use super::{c_string, check, optional_bytes, owned_text};
use crate::error::{Error, Result};
use crate::kafka::client::Consumer;

/// One partition's queue of fetched messages. It wakes the thread that made it when one arrives.
pub struct PartitionQueue {
    queue: NonNull<c::rd_kafka_queue_t>,
    _waker: Box<Thread>,
    consumer: Arc<Consumer>,
}

unsafe extern "C" fn wake(_: *mut c::rd_kafka_t, waker: *mut c_void) {
    // SAFETY: the callback is removed, under the lock by which it is called, before the waker is dropped.
    unsafe { &*waker.cast::<Thread>() }.unpark();
}

impl PartitionQueue {
    /// Call it before the partition is assigned, so that no message goes to the consumer's own queue.
    pub fn new(consumer: &Arc<Consumer>, topic: &str, partition: i32) -> Result<Self> {
        let (name, waker) = (c_string(topic)?, Box::new(std::thread::current()));
        // SAFETY: the consumer is kept for as long as the queue, and the waker's address is stable.
        let queue = unsafe {
            let queue = c::rd_kafka_queue_get_partition(consumer.client().native_ptr(), name.as_ptr(), partition);
            let queue = NonNull::new(queue).ok_or_else(|| Error::internal("a partition has no queue"))?;
            c::rd_kafka_queue_forward(queue.as_ptr(), ptr::null_mut());
            c::rd_kafka_queue_cb_event_enable(queue.as_ptr(), Some(wake), ptr::from_ref(&*waker).cast_mut().cast());
            queue
        };
        Ok(Self { queue, _waker: waker, consumer: Arc::clone(consumer) })
    }

    /// Up to `most` of the messages that are waiting.
    pub fn take(&mut self, most: usize) -> Batch {
        let mut messages = Vec::with_capacity(most);
        // SAFETY: the vector has room for `most`, and the call fills as many as it returns.
        unsafe {
            let count = c::rd_kafka_consume_batch_queue(self.queue.as_ptr(), 0, messages.as_mut_ptr(), most);
            messages.set_len(count.max(0) as usize);
        }
        Batch { messages, _consumer: Arc::clone(&self.consumer) }
    }

    /// The end of the partition at the last fetch, open transactions included.
    pub fn high_watermark(&self, topic: &str, partition: i32) -> Option<i64> {
        let (name, mut low, mut high) = (c_string(topic).ok()?, 0, -1);
        // SAFETY: the pointers are to live values.
        unsafe {
            c::rd_kafka_get_watermark_offsets(
                self.consumer.client().native_ptr(),
                name.as_ptr(),
                partition,
                &raw mut low,
                &raw mut high,
            )
        };
        (high >= 0).then_some(high)
    }
}

impl Drop for PartitionQueue {
    fn drop(&mut self) {
        // SAFETY: the queue is live until this destroys our reference to it.
        unsafe {
            c::rd_kafka_queue_cb_event_enable(self.queue.as_ptr(), None, ptr::null_mut());
            c::rd_kafka_queue_destroy(self.queue.as_ptr());
        }
    }
}

/// Owns its messages. It keeps the consumer, which would wait for ever if it were dropped first.
pub struct Batch {
    messages: Vec<*mut c::rd_kafka_message_t>,
    _consumer: Arc<Consumer>,
}

/// A record, or else an event of the partition.
#[derive(Clone, Copy)]
pub struct Received<'a>(&'a c::rd_kafka_message_t);

impl Batch {
    pub fn len(&self) -> usize {
        self.messages.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Received<'_> {
        // SAFETY: a message is live until the batch is dropped.
        Received(unsafe { &*self.messages[index] })
    }

    /// Another core decompressed the value, so it is asked for before it is needed.
    #[inline]
    pub fn prefetch(&self, index: usize) {
        #[cfg(target_arch = "x86_64")]
        if let Some(value) = (index < self.len()).then(|| self.get(index).value()).flatten() {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch reads nothing, and every x86-64 has it.
            value.chunks(64).take(8).for_each(|line| unsafe { _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()) });
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // SAFETY: each is destroyed once, and no borrow of it outlives the batch.
        self.messages.iter().for_each(|&message| unsafe { c::rd_kafka_message_destroy(message) });
    }
}

impl<'a> Received<'a> {
    #[inline]
    pub fn event(self) -> Option<RDKafkaErrorCode> {
        check(self.0.err).err()
    }

    #[inline]
    pub fn offset(self) -> i64 {
        self.0.offset
    }

    #[inline]
    pub fn key(self) -> Option<&'a [u8]> {
        // SAFETY: the bytes belong to the message.
        unsafe { optional_bytes(self.0.key, self.0.key_len) }
    }

    /// For an event, its description.
    #[inline]
    pub fn value(self) -> Option<&'a [u8]> {
        // SAFETY: the bytes belong to the message.
        unsafe { optional_bytes(self.0.payload, self.0.len) }
    }

    pub fn timestamp_ms(self) -> Option<i64> {
        // SAFETY: the message is live, and the kind of timestamp is optional.
        Some(unsafe { c::rd_kafka_message_timestamp(self.0, ptr::null_mut()) }).filter(|&ms| ms != -1)
    }

    pub fn headers(self) -> Vec<(String, Option<Vec<u8>>)> {
        let (mut headers, mut found) = (ptr::null_mut(), Vec::new());
        let (mut name, mut value, mut len) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the headers belong to the message, and are copied only after a call that succeeded.
        unsafe {
            if check(c::rd_kafka_message_headers(self.0, &raw mut headers)).is_ok() {
                while check(c::rd_kafka_header_get_all(
                    headers,
                    found.len(),
                    &raw mut name,
                    &raw mut value,
                    &raw mut len,
                ))
                .is_ok()
                {
                    found.push((owned_text(name), optional_bytes(value, len).map(Vec::from)));
                }
            }
        }
        found
    }
}
