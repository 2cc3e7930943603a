//! The stored encoding of keys, and their key groups. Changing either changes the state format.

use std::ops::Range;

use crate::data::{ColumnBuilder, ColumnView, Fault, Layout};

/// Names one piece of state for the life of a job. It is never used again once dropped.
pub type StateId = u16;

const SIGN: u64 = 1 << 63;

/// Appends one column of a key. No encoding is a prefix of another, and integers sort by value.
#[inline]
pub fn encode(out: &mut Vec<u8>, layout: Layout, column: &ColumnView, row: usize) {
    if column.is_null(row) {
        return out.push(0);
    }
    out.push(1);
    match layout {
        Layout::Int => out.extend_from_slice(&(column.int(row) as u64 ^ SIGN).to_be_bytes()),
        Layout::Bytes => write_sized(out, column.bytes(row)),
        Layout::Bool => out.push(column.bool(row).into()),
        Layout::Decimal => out.extend_from_slice(&column.decimal(row).to_be_bytes()),
        Layout::Float => {
            let value = column.float(row);
            out.extend_from_slice(&if value.is_nan() { f64::NAN } else { value }.to_be_bytes());
        }
        // The planner refuses nested keys, and a column of this layout holds only NULLs.
        Layout::Null | Layout::List | Layout::Row => {}
    }
}

/// Reads one column off the front of a key.
#[inline]
pub fn decode(key: &mut &[u8], layout: Layout, out: &mut ColumnBuilder) -> Result<(), Fault> {
    match layout {
        _ if read_fixed(key)? == [0] => out.push_null(),
        Layout::Int => out.push_int((u64::from_be_bytes(read_fixed(key)?) ^ SIGN) as i64),
        Layout::Bytes => out.push_bytes(read_sized(key)?)?,
        Layout::Bool => out.push_bool(read_fixed(key)? != [0]),
        Layout::Decimal => out.push_decimal(Some(i128::from_be_bytes(read_fixed(key)?))),
        Layout::Float => out.push_float(f64::from_be_bytes(read_fixed(key)?)),
        Layout::Null | Layout::List | Layout::Row => return Err(damaged()),
    }
    Ok(())
}

#[cold]
pub fn damaged() -> Fault {
    Fault::new("a stored entry is damaged")
}

/// A length of one byte, or 255 and four more, and then the bytes.
#[inline]
pub fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    match u8::try_from(bytes.len()) {
        Ok(short) if short < u8::MAX => out.push(short),
        _ => {
            out.push(u8::MAX);
            out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
        }
    }
    out.extend_from_slice(bytes);
}

#[inline]
pub fn read_sized<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Fault> {
    let len = match read_fixed(input)? {
        [u8::MAX] => u32::from_be_bytes(read_fixed(input)?) as usize,
        [short] => short.into(),
    };
    input.split_off(..len).ok_or_else(damaged)
}

#[inline]
pub fn read_fixed<const LEN: usize>(input: &mut &[u8]) -> Result<[u8; LEN], Fault> {
    let (bytes, rest) = input.split_first_chunk().ok_or_else(damaged)?;
    *input = rest;
    Ok(*bytes)
}

/// How keys are spread over key groups, and key groups over workers.
#[derive(Clone, Copy, Debug)]
pub struct KeyGroups {
    pub count: u16,
    pub workers: usize,
}

impl KeyGroups {
    #[inline]
    pub fn group_of(self, key: &[u8]) -> u16 {
        (((xxhash_rust::xxh3::xxh3_64(key) >> 32) * u64::from(self.count)) >> 32) as u16
    }

    #[inline]
    pub fn worker_of(self, key: &[u8]) -> usize {
        usize::from(self.group_of(key)) * self.workers / usize::from(self.count)
    }

    pub fn owned_by(self, worker: usize) -> Range<u16> {
        let first = |worker: usize| (worker * usize::from(self.count)).div_ceil(self.workers) as u16;
        first(worker)..first(worker + 1)
    }
}

/// The keys of one state in one namespace. A namespace is a time, such as a window's end, or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub state: StateId,
    pub namespace: i64,
}

impl Space {
    pub const PREFIX_LEN: usize = 12;

    /// What precedes every key of a key group.
    #[inline]
    pub fn prefix(self, group: u16) -> [u8; Self::PREFIX_LEN] {
        let mut prefix = [0; Self::PREFIX_LEN];
        prefix[..2].copy_from_slice(&self.state.to_be_bytes());
        prefix[2..10].copy_from_slice(&(self.namespace as u64 ^ SIGN).to_be_bytes());
        prefix[10..].copy_from_slice(&group.to_be_bytes());
        prefix
    }

    pub fn range(self, groups: &Range<u16>) -> Range<Vec<u8>> {
        self.prefix(groups.start).into()..self.prefix(groups.end).into()
    }

    /// Every stored key of a state.
    pub fn whole(state: StateId) -> Range<Vec<u8>> {
        Self { state, namespace: i64::MIN }.prefix(0).into()
            ..Self { state, namespace: i64::MAX }.prefix(u16::MAX).into()
    }

    /// The space of a stored key, and the key within it.
    pub fn split(mut stored: &[u8]) -> Result<(Self, &[u8]), Fault> {
        let state = StateId::from_be_bytes(read_fixed(&mut stored)?);
        let namespace = (u64::from_be_bytes(read_fixed(&mut stored)?) ^ SIGN) as i64;
        let _group: [u8; 2] = read_fixed(&mut stored)?;
        Ok((Self { state, namespace }, stored))
    }
}
