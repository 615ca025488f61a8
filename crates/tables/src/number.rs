//! Numbers with a decimal point or comma.

use crate::error::Problem;
use std::ops::RangeInclusive;

/// A number too small for a thousands mark, so that a comma is a decimal one. Inches may come as `2 5/8`.
pub fn read_decimal(text: &str) -> Option<f32> {
    let text = text.trim();
    let number = match text.split_once('/') {
        Some((before, denominator)) => {
            let (whole, numerator) = before.split_once(' ')?;
            let [whole, numerator, denominator] =
                [whole, numerator, denominator].map(|part| part.trim().parse::<u8>().ok());
            f32::from(whole?) + f32::from(numerator?) / f32::from(denominator?)
        }
        None => text.replace(',', ".").parse().ok()?,
    };
    number.is_finite().then_some(number)
}

/// A number that may have thousands marks. If it can be read in two ways, `range` has to settle which.
pub(crate) fn read_number(text: &str, point_is_decimal: bool, range: RangeInclusive<f32>) -> Result<f32, Problem> {
    let text: String = text.chars().filter(|letter| !letter.is_whitespace() && !"'’".contains(*letter)).collect();
    let with_point = with_marks(&text, '.', ',').filter(|number| range.contains(number));
    let with_comma = with_marks(&text, ',', '.').filter(|number| range.contains(number));
    match (with_point, with_comma) {
        (Some(number), Some(_)) if point_is_decimal && !text.contains(',') => Ok(number),
        (Some(one), Some(other)) if one != other => Err(Problem::TwoNumbers(one, other)),
        _ => with_point.or(with_comma).ok_or(Problem::OutOfRange(range)),
    }
}

fn with_marks(text: &str, decimal: char, thousands: char) -> Option<f32> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    if let Some((first, rest)) = whole.split_once(thousands) {
        let leads = (1..=3).contains(&first.len()) && first != "0";
        if !leads || rest.split(thousands).any(|group| group.len() != 3) {
            return None;
        }
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", whole.replace(thousands, "")).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_settles_what_a_mark_means_or_the_number_is_refused() {
        assert_eq!(read_number("1.234,5", false, 0.0..=5000.0), Ok(1234.5));
        assert_eq!(read_number("1,234.5", true, 0.0..=5000.0), Ok(1234.5));
        assert_eq!(read_number("840,500", false, 0.0..=5000.0), Ok(840.5));
        assert_eq!(read_number("1.234", true, 0.0..=5000.0), Ok(1.234));
        assert_eq!(read_number("1.234", false, 0.0..=5000.0), Err(Problem::TwoNumbers(1.234, 1234.0)));
    }

    #[test]
    fn a_decimal_is_finite_and_may_be_a_fraction() {
        assert_eq!(["64,9", " 64.9", "6.49E+01", "2 5/8"].map(read_decimal), [64.9, 64.9, 64.9, 2.625].map(Some));
        assert_eq!(["NaN", "inf", "64 9", "2 1/0", "64/65", ""].map(read_decimal), [None; 6]);
    }
}
