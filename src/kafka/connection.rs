//! A table's `properties.*`: translated from Java's names, checked, and kept out of every message.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use regex::Regex;

/// Semel does their work in its own way, so they are accepted and have no effect.
const NEEDLESS: &[&str] = &[
    "auto.commit.interval.ms",
    "buffer.memory",
    "client.id.prefix",
    "commit.offsets.on.checkpoint",
    "default.api.timeout.ms",
    "enable.auto.commit",
    "heartbeat.interval.ms",
    "key.deserializer",
    "key.serializer",
    "max.block.ms",
    "max.poll.interval.ms",
    "max.poll.records",
    "partition.assignment.strategy",
    "partition.discovery.interval.ms",
    "register.consumer.metrics",
    "session.timeout.ms",
    "value.deserializer",
    "value.serializer",
];

/// The guarantee rests on these, so each may have only the values given.
const FIXED: &[(&str, &[&str])] = &[
    ("acks", &["all", "-1"]),
    ("request.required.acks", &["all", "-1"]),
    ("check.crcs", &["true"]),
    ("enable.idempotence", &["true"]),
    ("isolation.level", &["read_committed"]),
    ("enable.auto.offset.store", &["false"]),
    ("enable.partition.eof", &[]),
    ("group.instance.id", &[]),
    ("group.protocol", &["classic"]),
    ("transactional.id", &[]),
    // Its debug output prints the configuration.
    ("debug", &[]),
];

const RENAMED: &[(&str, &str)] = &[
    ("fetch.max.wait.ms", "fetch.wait.max.ms"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("receive.buffer.bytes", "socket.receive.buffer.bytes"),
    ("send.buffer.bytes", "socket.send.buffer.bytes"),
    ("ssl.truststore.certificates", "ssl.ca.pem"),
    ("ssl.keystore.certificate.chain", "ssl.certificate.pem"),
    ("ssl.keystore.key", "ssl.key.pem"),
];

#[derive(Clone, Default, PartialEq)]
pub struct Connection {
    properties: BTreeMap<String, String>,
    /// Only supplies the offsets of `group-offsets` mode.
    pub group_id: Option<String>,
    /// Where such a group starts if it has no offset: `Some(true)` for the earliest.
    pub reset_to_earliest: Option<bool>,
    pub transaction_timeout: Option<Duration>,
    pub max_record_bytes: Option<usize>,
    /// The broker is the demo's: it has no topic administration, no checksums on its commit markers, and one client.
    pub embedded: bool,
}

impl Connection {
    /// Takes one property. The error never quotes its value, which may be a secret.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let number = || value.trim().parse::<u32>().map_err(|_| "it must be a whole number".to_owned());
        match (name, value.to_lowercase().as_str()) {
            ("group.id", _) => self.group_id = Some(value.into()),
            ("auto.offset.reset", "earliest" | "smallest" | "beginning") => self.reset_to_earliest = Some(true),
            ("auto.offset.reset", "latest" | "largest" | "end") => self.reset_to_earliest = Some(false),
            ("auto.offset.reset", "none" | "error") => self.reset_to_earliest = None,
            ("auto.offset.reset", _) => return Err("it must be earliest, latest or none".into()),
            ("transaction.timeout.ms", _) => self.transaction_timeout = Some(Duration::from_millis(number()?.into())),
            ("max.request.size" | "message.max.bytes", _) => self.max_record_bytes = Some(number()? as usize),
            ("sasl.jaas.config", _) => return self.set_jaas(value),
            ("ssl.endpoint.identification.algorithm", "") => return self.set(name, "none"),
            ("ssl.truststore.location", path) if !path.ends_with(".jks") && !path.ends_with(".p12") => {
                return self.set("ssl.ca.location", value);
            }
            ("ssl.truststore.type", "pem") | ("ssl.keystore.type", "pem" | "pkcs12") => {}
            _ if name.starts_with("ssl.truststore.") && name != "ssl.truststore.certificates" => {
                return Err("Java's trust stores cannot be read: give the certificates as a PEM file in 'properties.ssl.ca.location'".into());
            }
            _ if NEEDLESS.contains(&name) => {}
            (_, value) if let Some((_, allowed)) = FIXED.iter().find(|(fixed, _)| *fixed == name) => {
                if !allowed.contains(&value) {
                    let only = allowed
                        .first()
                        .map_or("Semel sets it itself".into(), |only| format!("it can only be '{only}'"));
                    return Err(format!("it would break a guarantee: {only}"));
                }
            }
            _ => {
                let name = RENAMED.iter().find(|(java, _)| *java == name).map_or(name, |(_, ours)| ours);
                if let Err(error) = ClientConfig::new().set(name, value).create_native_config() {
                    let unknown = error.to_string().contains("No such configuration property");
                    return Err(if unknown {
                        "librdkafka has no such property"
                    } else {
                        "librdkafka does not take this value"
                    }
                    .into());
                }
                self.properties.insert(name.into(), value.into());
            }
        }
        Ok(())
    }

    fn set_jaas(&mut self, login: &str) -> Result<(), String> {
        let field = |name: &str| {
            let found = Regex::new(&format!(r#"\b{name}\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s;"']+))"#))
                .ok()?
                .captures(login)?;
            let text = found.iter().skip(1).flatten().next()?.as_str();
            Some(Regex::new(r"\\(.)").ok()?.replace_all(text, "$1").into_owned())
        };
        match (field("username"), field("password")) {
            (Some(user), Some(password))
                if login.contains("PlainLoginModule") || login.contains("ScramLoginModule") =>
            {
                self.set("sasl.username", &user).and_then(|()| self.set("sasl.password", &password))
            }
            _ => Err("only PlainLoginModule and ScramLoginModule with a username and a password are translated: \
                      use librdkafka's 'properties.sasl.*'"
                .into()),
        }
    }

    /// Adds another sink's properties, as all sinks share one producer. The error names one that differs.
    pub fn merge(&mut self, other: &Self) -> Result<(), String> {
        for (name, value) in &other.properties {
            // One cluster can have many addresses, so its id is compared when the job starts.
            if self.properties.entry(name.clone()).or_insert_with(|| value.clone()) != value
                && name != "bootstrap.servers"
            {
                return Err(name.clone());
            }
        }
        self.transaction_timeout = self.transaction_timeout.max(other.transaction_timeout);
        Ok(())
    }

    pub fn servers(&self) -> &str {
        self.properties.get("bootstrap.servers").map_or("", String::as_str)
    }

    /// A client's configuration: our `defaults`, then the user's properties, then what is `fixed`.
    pub(super) fn config(&self, defaults: &[(&str, &str)], fixed: &[(&str, &str)]) -> ClientConfig {
        // Some properties have two names, and the order in which librdkafka sees them is not ours to choose.
        const SYNONYMS: &[(&str, &str)] = &[
            ("compression.type", "compression.codec"),
            ("linger.ms", "queue.buffering.max.ms"),
            ("max.partition.fetch.bytes", "fetch.message.max.bytes"),
        ];
        let common = [
            ("client.id", "semel"),
            ("reconnect.backoff.max.ms", "1000"),
            ("socket.keepalive.enable", "true"),
            // Otherwise a new client often waits a second for its first useful connection.
            ("enable.sparse.connections", "false"),
        ];
        let own = self.properties.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut config = ClientConfig::new();
        for (name, value) in common.into_iter().chain(defaults.iter().copied()).chain(own).chain(fixed.iter().copied())
        {
            config.set(SYNONYMS.iter().find(|(_, other)| *other == name).map_or(name, |(usual, _)| usual), value);
        }
        config.set_log_level(RDKafkaLogLevel::Error);
        config
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kafka at {}", self.servers())
    }
}
