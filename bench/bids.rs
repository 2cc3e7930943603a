//! Bids shaped like those of the Nexmark benchmark: new auctions keep opening, and half of all bids go to a hot one.

use std::fmt::Write;

use rdkafka::producer::BaseRecord;

use crate::support::topics::{Kafka, flush, send};

const PARTITIONS: i32 = 4;
const START_MS: u64 = 1_700_000_000_000;
const CHANNELS: [&str; 4] = ["Apple", "Baidu", "Facebook", "Google"];

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub text_keys: bool,
    pub text_times: bool,
}

impl Shape {
    pub fn label(self) -> String {
        format!(
            "{}-keys-{}-times",
            if self.text_keys { "text" } else { "integer" },
            if self.text_times { "text" } else { "number" }
        )
    }

    pub fn key_type(self) -> &'static str {
        if self.text_keys { "STRING" } else { "BIGINT" }
    }

    pub fn columns(self) -> String {
        let time =
            if self.text_times { "ts TIMESTAMP(3)" } else { "date_time BIGINT, ts AS TO_TIMESTAMP_LTZ(date_time, 3)" };
        format!(
            "auction {}, bidder BIGINT, price BIGINT, channel STRING, url STRING, {time}, extra STRING, \
             WATERMARK FOR ts AS ts - INTERVAL '4' SECOND",
            self.key_type()
        )
    }

    /// The name of a topic with so many bids. It is loaded unless it is there already.
    pub fn load(self, kafka: &Kafka, records: u64) -> String {
        let topic = format!("bids-{}-{records}", self.label());
        if kafka.leaders(&topic).is_empty() {
            kafka.create(&topic, PARTITIONS);
            let producer =
                kafka.producer(&[("compression.type", "lz4"), ("linger.ms", "50"), ("batch.size", "262144")]);
            let (mut random, mut bid) = (fastrand::Rng::with_seed(1), String::new());
            for number in 0..records {
                self.write_bid(&mut bid, number, &mut random).unwrap();
                send(&producer, BaseRecord::to(&topic).partition(number as i32 % PARTITIONS).payload(bid.as_bytes()));
            }
            flush(&producer);
        }
        assert_eq!(kafka.ends(&topic).iter().sum::<i64>() as u64, records, "`{topic}` was not loaded whole");
        topic
    }

    fn write_bid(self, bid: &mut String, number: u64, random: &mut fastrand::Rng) -> std::fmt::Result {
        // Of 50 events, 46 are bids and 3 open auctions. There are 10,000 events a second.
        let (newest, ms) = (1000 + number * 3 / 46, START_MS + number * 5 / 46);
        let auction = if random.bool() { newest / 100 * 100 } else { newest + 10 - random.u64(..110) };
        let (bidder, price) = (1000 + random.u64(..=number / 46), (100.0 * 10f64.powf(6.0 * random.f64())) as u64);
        bid.clear();
        if self.text_keys {
            write!(bid, r#"{{"auction":"auction-{auction:010}""#)
        } else {
            write!(bid, r#"{{"auction":{auction}"#)
        }?;
        let channel = random.usize(..CHANNELS.len());
        write!(bid, r#","bidder":{bidder},"price":{price},"channel":"{}","#, CHANNELS[channel])?;
        write!(bid, r#""url":"https://www.example.com/{:03x}/{channel}ab/item.htm?query=1","#, random.u16(..1000))?;
        match chrono::DateTime::from_timestamp_millis(ms as i64).filter(|_| self.text_times) {
            Some(time) => write!(bid, r#""ts":"{}","extra":""#, time.format("%Y-%m-%d %H:%M:%S%.3f")),
            None => write!(bid, r#""date_time":{ms},"extra":""#),
        }?;
        bid.extend(std::iter::repeat_with(|| random.lowercase()).take(60 + number as usize % 16));
        bid.write_str("\"}")
    }
}
