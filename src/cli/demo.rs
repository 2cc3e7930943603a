//! `semel demo`: the real engine on librdkafka's embedded broker, with made-up bids.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde::Deserialize;

use super::{run, say};
use crate::checkpoint::{Consent, Store};
use crate::data::temporal::{describe_ms, now_ms};
use crate::error::{Context, Result};
use crate::job::Job;
use crate::settings::Sources;
use crate::sql;

const SCRIPT: &str = include_str!("demo.sql");
const ITEMS: [&str; 6] = ["bicycle", "camera", "clock", "guitar", "lamp", "teapot"];
const STARTING: &str = "starting the embedded broker";

#[derive(Deserialize)]
struct Total {
    window_end: String,
    item: String,
    bids: u64,
    highest: u64,
    total: u64,
}

pub async fn demo() -> Result<()> {
    // It stays until the process ends, or its clients would complain of its going.
    let cluster = ManuallyDrop::new(MockCluster::new(1).or_unavailable(STARTING)?);
    for topic in ["bids", "totals", "demo-commits", "demo-dead-letters"] {
        cluster.create_topic(topic, 1, 1).or_unavailable(STARTING)?;
    }
    let broker = cluster.bootstrap_servers();
    let scratch = tempfile::tempdir().or_unavailable("making a temporary folder")?;
    let plan = sql::plan("the demo", SCRIPT.as_bytes(), &|_| Some(broker.clone()))?;
    let own = [
        ("state.dir", &*scratch.path().to_string_lossy()),
        ("http.listen", "127.0.0.1:0"),
        ("log.level", "warn"),
        ("checkpoint.interval", "250ms"),
    ]
    .map(|(key, value)| (key.into(), value.into()));
    let settings = Sources { script: plan.settings.clone(), command_line: own.into(), ..Sources::default() }.load()?;
    let mut job = Job::new(
        plan,
        settings,
        &Store::wrapping(Arc::new(object_store::memory::InMemory::new())),
        Consent::default(),
    )?;
    job.plan.connection.embedded = true;

    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &broker);
    let producer = config.create().or_unavailable(STARTING)?;
    let consumer: BaseConsumer =
        config.set("group.id", "viewer").set("fetch.wait.max.ms", "50").create().or_unavailable(STARTING)?;
    let mut totals = TopicPartitionList::new();
    totals
        .add_partition_offset("totals", 0, Offset::Beginning)
        .and_then(|()| consumer.assign(&totals))
        .or_unavailable(STARTING)?;
    std::thread::spawn(move || place_bids(&producer));
    tokio::select! {
        outcome = run::serve(job) => outcome.map(drop),
        reader_gone = tokio::task::spawn_blocking(move || show(&consumer)) => Ok(reader_gone?),
    }
}

fn place_bids(producer: &BaseProducer) {
    for number in 0u64.. {
        let random = xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes());
        // The lower of two draws, so that some items are more popular.
        let item = ITEMS[(random % 6).min(random / 6 % 6) as usize];
        let bid = serde_json::json!({ "item": item, "price": 10 + (random >> 32) % 990, "ts": describe_ms(now_ms()) });
        let _ = producer.send(BaseRecord::<(), _>::to("bids").payload(&bid.to_string()));
        producer.poll(Duration::ZERO);
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Returns when nobody reads the output any more.
fn show(consumer: &BaseConsumer) {
    let on_terminal = std::io::stdout().is_terminal();
    let mut latest = BTreeMap::new();
    let mut is_read = !on_terminal || say(screen(&latest));
    while is_read {
        let Some(Ok(message)) = consumer.poll(Duration::from_millis(200)) else { continue };
        let value = message.payload().unwrap_or_default();
        is_read = match serde_json::from_slice::<Total>(value) {
            Ok(total) if on_terminal => {
                latest.insert(total.item.clone(), total);
                say(screen(&latest))
            }
            _ => say(String::from_utf8_lossy(value)),
        };
    }
}

fn screen(latest: &BTreeMap<String, Total>) -> String {
    const CLEAR: &str = "\x1b[H\x1b[2J";
    let query = SCRIPT.find("INSERT").map_or(SCRIPT, |start| &SCRIPT[start..]);
    let mut screen = format!("{CLEAR}Semel is running this job on an embedded broker. Ctrl-C stops it.\n\n{query}\n");
    screen += &format!("{:<21}{:<9}{:>6}{:>9}{:>9}\n", "window_end", "item", "bids", "highest", "total");
    for Total { window_end, item, bids, highest, total } in latest.values() {
        screen += &format!(
            "{window_end:<21}{item:<9}{bids:>6}{highest:>9}{total:>9}  {}\n",
            "▇".repeat((*bids as usize / 14).min(23))
        );
    }
    screen
}
