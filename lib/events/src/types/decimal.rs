//! `numeric` and `money`.

use num_bigint::BigInt;

use super::form::{MALFORMED, Unfit};
use crate::wire::{Wire, parse, push_double};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Text,
    Double,
    /// The unscaled value, in two's complement.
    Fixed {
        scale: usize,
        precision: Option<usize>,
    },
    /// The scale and the unscaled value.
    Variable,
}

/// The digits that always fit an `i128`.
const SMALL: usize = 38;

impl Decimal {
    /// The precise form of a `numeric` with this type modifier.
    pub fn of_modifier(modifier: i32) -> Self {
        if modifier < 4 {
            return Self::Variable;
        }
        // The scale has eleven bits and a sign. Avro has no negative scale, and such a column holds whole numbers.
        let (precision, scale) = ((modifier - 4) >> 16, (((modifier - 4) & 0x7ff) ^ 1024) - 1024);
        Self::Fixed { scale: scale.max(0) as usize, precision: Some((precision - scale.min(0)) as usize) }
    }

    pub fn write<W: Wire>(self, out: &mut Vec<u8>, text: &[u8]) -> Result<(), Unfit> {
        let special = matches!(text, b"NaN" | b"Infinity" | b"-Infinity");
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let negative = unsigned.len() < text.len();
        let mut parts = unsigned.splitn(2, |&byte| byte == b'.');
        let (whole, fraction) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |at| at + 1)];
        match self {
            Self::Text => W::string(out, text),
            Self::Double if special => W::float(out, text, false).ok_or(MALFORMED)?,
            Self::Double => match parse::<f64>(text).ok_or(MALFORMED)? {
                number if number.is_finite() => push_double::<W>(out, number),
                _ => return Err(Unfit("is too large for a double; set format.decimals to String")),
            },
            _ if special => {
                return Err(Unfit(
                    "is NaN or infinite, which a Precise decimal cannot hold; set format.decimals to String",
                ));
            }
            Self::Fixed { scale, .. } => {
                let zeros = scale.checked_sub(fraction.len()).ok_or(MALFORMED)?;
                write_unscaled::<W>(out, negative, [whole, fraction], zeros).ok_or(MALFORMED)?;
            }
            Self::Variable => {
                W::syntax(out, b"{\"scale\":");
                W::integer(out, fraction.len() as i64);
                W::syntax(out, b",\"value\":");
                write_unscaled::<W>(out, negative, [whole, fraction], 0).ok_or(MALFORMED)?;
                W::syntax(out, b"}");
            }
        }
        Ok(())
    }
}

fn write_unscaled<W: Wire>(out: &mut Vec<u8>, negative: bool, parts: [&[u8]; 2], zeros: usize) -> Option<()> {
    let digits = parts.into_iter().flatten().copied().chain(std::iter::repeat_n(b'0', zeros));
    if parts[0].is_empty() || !digits.clone().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    if parts[0].len() + parts[1].len() + zeros <= SMALL {
        let magnitude = digits.fold(0i128, |number, digit| number * 10 + i128::from(digit - b'0'));
        let number = if negative { -magnitude } else { magnitude };
        let sign_bits = if number < 0 { number.leading_ones() } else { number.leading_zeros() };
        W::bytes(out, &number.to_be_bytes()[(sign_bits as usize - 1) / 8..]);
    } else {
        let magnitude = BigInt::parse_bytes(&digits.collect::<Vec<_>>(), 10)?;
        W::bytes(out, &if negative { -magnitude } else { magnitude }.to_signed_bytes_be());
    }
    Some(())
}
