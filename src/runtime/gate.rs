//! Merges the channels into a node: it aligns their barriers and takes the lowest of their watermarks.

use std::collections::VecDeque;

use super::exchange::Envelope;
use super::task::Event;

struct Channel {
    input: usize,
    watermark: i64,
    /// It has delivered the next barrier, so what follows must wait for the other channels.
    blocked: bool,
}

pub(super) struct Gate {
    channels: Vec<Channel>,
    watermark: i64,
    ready: VecDeque<Envelope>,
    held: Vec<Envelope>,
}

impl Gate {
    /// `inputs` gives each channel's input. An exchange has a channel for each sender.
    pub fn new(inputs: impl IntoIterator<Item = usize>) -> Self {
        let channels = inputs.into_iter().map(|input| Channel { input, watermark: i64::MIN, blocked: false }).collect();
        Self { channels, watermark: i64::MIN, ready: VecDeque::new(), held: Vec::new() }
    }

    pub fn has_several_channels(&self) -> bool {
        self.channels.len() > 1
    }

    pub fn accept(&mut self, envelope: Envelope) {
        self.ready.push_back(envelope);
    }

    /// The next event for the node, and its input.
    pub fn next(&mut self) -> Option<(usize, Event)> {
        while let Some(mut envelope) = self.ready.pop_front() {
            let channel = &mut self.channels[envelope.channel];
            let input = channel.input;
            match &mut envelope.event {
                event if channel.blocked => {
                    if let Event::Rows(rows) = event {
                        // Their source will have moved on to another batch.
                        rows.origins = None;
                    }
                    self.held.push(envelope);
                    continue;
                }
                Event::Rows(_) => {}
                Event::Watermark(watermark) => {
                    channel.watermark = *watermark;
                    *watermark = self.channels.iter().map(|channel| channel.watermark).min()?;
                    if *watermark <= self.watermark {
                        continue;
                    }
                    self.watermark = *watermark;
                }
                Event::Barrier(_) => {
                    channel.blocked = true;
                    if !self.channels.iter().all(|channel| channel.blocked) {
                        continue;
                    }
                    self.channels.iter_mut().for_each(|channel| channel.blocked = false);
                    self.held.drain(..).rev().for_each(|held| self.ready.push_front(held));
                }
            }
            return Some((input, envelope.event));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Rows, batch_of};

    #[test]
    fn what_follows_a_barrier_waits_for_the_other_channels() {
        let rows = |count| Event::Rows(Rows::inserts(batch_of(Vec::new(), count).unwrap()));
        let mut gate = Gate::new([0, 1]);
        for (channel, event) in [
            (0, Event::Watermark(5)),
            (0, Event::Barrier(1)),
            (0, rows(2)),
            (0, Event::Watermark(9)),
            (0, Event::Barrier(2)),
            (0, rows(4)),
            (1, rows(1)),
            (1, Event::Watermark(7)),
            (1, Event::Barrier(1)),
            (1, rows(3)),
            (1, Event::Barrier(2)),
        ] {
            gate.accept(Envelope { channel, event, _permit: None });
        }
        let describe = |(input, event)| match event {
            Event::Rows(rows) => format!("{} rows by {input}", rows.len()),
            other => format!("{other:?}"),
        };
        let seen: Vec<_> = std::iter::from_fn(|| gate.next()).map(describe).collect();
        let expected = [
            "1 rows by 1",
            "Watermark(5)",
            "Barrier(1)",
            "2 rows by 0",
            "Watermark(7)",
            "3 rows by 1",
            "Barrier(2)",
            "4 rows by 0",
        ];
        assert_eq!(seen, expected);
    }
}
