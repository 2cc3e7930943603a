//! Decimals as scaled integers, rounded half up as in Flink. `None` means that the type overflowed.

use arrow::datatypes::i256;

use super::Fault;

pub const MAX_PRECISION: u8 = 38;

fn power_of_ten(exponent: u32) -> Option<i256> {
    match 10i128.checked_pow(exponent) {
        Some(small) => Some(i256::from_i128(small)),
        None => i256::from_i128(10).checked_pow(exponent),
    }
}

/// The value, if it has at most `precision` digits.
pub fn fit(value: i256, precision: u8) -> Option<i128> {
    value.to_i128().filter(|value| value.unsigned_abs() < 10u128.pow(precision.into()))
}

/// Divides, rounding a half away from zero. The divisor is not zero.
pub fn divide(dividend: i256, divisor: i256) -> i256 {
    let (quotient, rest) = (dividend / divisor, (dividend % divisor).wrapping_abs());
    if rest < divisor.wrapping_abs() - rest {
        quotient
    } else if dividend.is_negative() == divisor.is_negative() {
        quotient + i256::ONE
    } else {
        quotient - i256::ONE
    }
}

/// Moves the point: the result has `by` more digits of fraction.
pub fn shift(value: impl Into<i256>, by: i32) -> Option<i256> {
    let value = value.into();
    match power_of_ten(by.unsigned_abs()) {
        _ if by == 0 || value == i256::ZERO => Some(value),
        Some(factor) if by < 0 => Some(divide(value, factor)),
        Some(factor) => value.checked_mul(factor),
        None => (by < 0).then_some(i256::ZERO),
    }
}

/// Converts a value of scale `from` to `DECIMAL(precision, scale)`.
pub fn rescale(value: impl Into<i256>, from: i32, precision: u8, scale: u8) -> Option<i128> {
    fit(shift(value, i32::from(scale).saturating_sub(from))?, precision)
}

/// Reads what Java's `BigDecimal` reads.
pub fn parse(text: &str, precision: u8, scale: u8) -> Result<Option<i128>, Fault> {
    let fault = || Fault::not_a(text, "decimal number");
    let (number, exponent) = match text.trim().split_once(['e', 'E']) {
        Some((number, exponent)) => (number, exponent.parse::<i32>().map_err(|_| fault())?),
        None => (text.trim(), 0),
    };
    let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return Err(fault());
    }
    // Rounding half up looks at one digit past the scale, and at no other.
    let wanted = (whole.len() as i64 + i64::from(exponent) + i64::from(scale) + 1).max(0) as usize;
    let (mut value, mut taken) = (i256::ZERO, 0i32);
    for digit in digits().take(wanted) {
        let next = value.checked_mul(10.into()).and_then(|value| value.checked_add(i64::from(digit - b'0').into()));
        let Some(next) = next else { return Ok(None) };
        (value, taken) = (next, taken + 1);
    }
    let value = if number.starts_with('-') { -value } else { value };
    Ok(rescale(value, (taken - whole.len() as i32).saturating_sub(exponent), precision, scale))
}

/// Converts by way of the shortest digits that identify the double, as Java does.
pub fn from_double(value: f64, precision: u8, scale: u8) -> Result<Option<i128>, Fault> {
    parse(&format!("{value:e}"), precision, scale)
}

pub fn to_double(value: i128, scale: u8) -> f64 {
    if value.unsigned_abs() < 1 << 53 && scale <= 22 {
        // Both are exact, so the quotient is rounded once.
        return value as f64 / 10f64.powi(scale.into());
    }
    format!("{value}e-{scale}").parse().unwrap_or(f64::NAN)
}

/// Writes all digits with no exponent. A negative scale appends zeros.
pub fn write_plain(out: &mut Vec<u8>, value: i128, scale: i32) {
    if value < 0 {
        out.push(b'-');
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    let zeros = |count| std::iter::repeat_n(b'0', count);
    let Ok(scale @ 1..) = usize::try_from(scale) else {
        out.extend_from_slice(digits);
        return out.extend(zeros(scale.unsigned_abs() as usize));
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.extend(zeros(scale - fraction.len()));
    out.extend_from_slice(fraction);
}

/// Writes as `BigDecimal.toString` does, which turns to an exponent for `1E+2` and `1E-7`.
pub fn write_scientific(out: &mut Vec<u8>, value: i128, scale: i32) {
    let fraction_digits = value.unsigned_abs().checked_ilog10().unwrap_or(0) as i32;
    let exponent = fraction_digits - scale;
    if scale >= 0 && exponent >= -6 {
        return write_plain(out, value, scale);
    }
    write_plain(out, value, fraction_digits);
    out.extend_from_slice(format!("E{exponent:+}").as_bytes());
}

/// Big-endian two's complement in as few bytes as keep the sign, like Java's `BigInteger`.
#[inline]
pub fn with_shortest_bytes(value: i128, write: impl FnOnce(&[u8])) {
    let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() };
    write(&value.to_be_bytes()[(sign_bits as usize - 1) / 8..]);
}

/// Big-endian two's complement of any length.
pub fn from_bytes(bytes: &[u8]) -> Option<i128> {
    let (first, rest) = bytes.split_first()?;
    rest.iter().try_fold(i128::from(*first as i8), |value, byte| value.checked_mul(256)?.checked_add((*byte).into()))
}

pub fn strip_trailing_zeros(mut value: i128, mut scale: i32) -> (i128, i32) {
    while value != 0 && value % 10 == 0 {
        (value, scale) = (value / 10, scale - 1);
    }
    (value, if value == 0 { 0 } else { scale })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parsing_rounds_half_up_and_reports_overflow() {
        for (text, expected) in [
            ("1.005", Some(101)),
            ("-1.005", Some(-101)),
            ("1.00499999999999999999999999999999999999999999999999999999999999999999999999999999", Some(100)),
            (" +.5e1 ", Some(500)),
            ("5e-3", Some(1)),
            ("9e-4", Some(0)),
            ("0e999999", Some(0)),
            ("1e-2147483648", Some(0)),
            ("999.995", None),
            ("1e2147483647", None),
        ] {
            assert_eq!(parse(text, 5, 2), Ok(expected), "{text}");
        }
        for text in ["", ".", "1e", "1.2.3", "--1", "NaN", "1,5"] {
            assert!(parse(text, 5, 2).is_err(), "{text}");
        }
    }

    #[test]
    fn spelling_is_javas() {
        for (value, scale, expected) in
            [(1, -2, "1E+2"), (-125, -1, "-1.25E+3"), (1, 6, "0.000001"), (12, 8, "1.2E-7"), (-150, 2, "-1.50")]
        {
            let mut out = Vec::new();
            write_scientific(&mut out, value, scale);
            assert_eq!(String::from_utf8_lossy(&out), expected);
        }
    }
}
