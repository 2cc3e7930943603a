//! A topic's id, which tells it from an earlier one of the same name.

use std::ptr;
use std::time::Duration;

use rdkafka::bindings as c;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::RDKafkaAdminOp;

use super::{c_string, check, owned_text};
use crate::kafka::client::Consumer;

/// Asks one broker.
pub fn topic_id(consumer: &Consumer, broker: i32, topic: &str, timeout: Duration) -> Result<String, RDKafkaErrorCode> {
    let name = c_string(topic).map_err(|_| RDKafkaErrorCode::InvalidTopic)?;
    let client = consumer.client().native_ptr();
    // SAFETY: the client is borrowed for the whole call. Each object made here is destroyed once,
    // after its last use, and the request copies its arguments.
    unsafe {
        let queue = c::rd_kafka_queue_new(client);
        let topics = c::rd_kafka_TopicCollection_of_topic_names([name.as_ptr()].as_mut_ptr(), 1);
        let options = c::rd_kafka_AdminOptions_new(client, RDKafkaAdminOp::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
        c::rd_kafka_AdminOptions_set_request_timeout(options, timeout.as_millis() as i32, ptr::null_mut(), 0);
        c::rd_kafka_AdminOptions_set_broker(options, broker, ptr::null_mut(), 0);
        c::rd_kafka_DescribeTopics(client, topics, options, queue);
        // The request's own timeout ends this wait.
        let event = c::rd_kafka_queue_poll(queue, -1);
        let id = if event.is_null() { Err(RDKafkaErrorCode::OperationTimedOut) } else { read(event) };
        c::rd_kafka_event_destroy(event);
        c::rd_kafka_AdminOptions_destroy(options);
        c::rd_kafka_TopicCollection_destroy(topics);
        c::rd_kafka_queue_destroy(queue);
        id
    }
}

/// # Safety
/// `event` is the live result of a request to describe one topic.
unsafe fn read(event: *mut c::rd_kafka_event_t) -> Result<String, RDKafkaErrorCode> {
    // SAFETY: all that is read belongs to the event, and the list has an item.
    unsafe {
        check(c::rd_kafka_event_error(event))?;
        let mut count = 0;
        let topics =
            c::rd_kafka_DescribeTopics_result_topics(c::rd_kafka_event_DescribeTopics_result(event), &raw mut count);
        if count == 0 {
            return Err(RDKafkaErrorCode::UnknownTopicOrPartition);
        }
        check(c::rd_kafka_error_code(c::rd_kafka_TopicDescription_error(*topics)))?;
        Ok(owned_text(c::rd_kafka_Uuid_base64str(c::rd_kafka_TopicDescription_topic_id(*topics))))
    }
}
