//! Names as people type them.

use crate::error::{Result, bad};

const MAX_NAME_BYTES: usize = 200;
/// A name this long may hold two slips and still be recognised; a shorter one, one.
const LONG_NAME_LETTERS: usize = 10;
/// People add or leave out these words without meaning another place.
const FILLERS: [&str; 5] = ["the", "farm", "farms", "orchard", "orchards"];

/// The name without the space around it. `what` is for the message.
pub(crate) fn checked_name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let name = name.trim();
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(bad(format!("the {what} must be one line of 1 to {MAX_NAME_BYTES} bytes")));
    }
    Ok(name)
}

/// A farm's name, reduced to what tells it from another.
pub(crate) struct Spelling {
    letters: String,
    without_fillers: String,
    /// Digits, and a letter that stands for one, as in "Farm B". Names that differ in these differ on purpose.
    numbering: String,
}

impl Spelling {
    pub fn of(name: &str) -> Self {
        let lower = name.to_lowercase().replace(['\'', '’'], "");
        let words: Vec<&str> = lower.split(|letter: char| !letter.is_alphanumeric()).collect();
        let mut numbering: String = name.chars().filter(|letter| letter.is_numeric()).collect();
        let mut backwards = name.chars().rev();
        if let (Some(last), Some(before)) = (backwards.next(), backwards.next())
            && last.is_alphabetic()
            && (!before.is_alphabetic() || (last.is_uppercase() && before.is_lowercase()))
        {
            numbering.extend(last.to_lowercase());
        }
        let without_fillers = words.iter().copied().filter(|word| !FILLERS.contains(word)).collect();
        Self { letters: words.concat(), without_fillers, numbering }
    }

    /// Whether one is likely a slip for the other.
    pub fn resembles(&self, other: &Self) -> bool {
        if self.letters == other.letters {
            return true;
        }
        let both_numbered = !self.numbering.is_empty() && !other.numbering.is_empty();
        let length = self.letters.chars().count().min(other.letters.chars().count());
        if (both_numbered && self.numbering != other.numbering) || length < 3 {
            return false;
        }
        let slips = if length >= LONG_NAME_LETTERS { 2 } else { 1 };
        let same_core = !self.without_fillers.is_empty() && self.without_fillers == other.without_fillers;
        same_core || strsim::osa_distance(&self.letters, &other.letters) <= slips
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resembles(one: &str, other: &str) -> bool {
        Spelling::of(one).resembles(&Spelling::of(other))
    }

    #[test]
    fn slips_resemble_the_name() {
        for slip in ["Hil Farm", "Hill Fram", "Hillfarm", "hill-farm", "Hill  Farm.", "Hill", "The Hill", "Hill Farms"]
        {
            assert!(resembles(slip, "Hill Farm"), "{slip}");
        }
        assert!(resembles("Fram 12", "Farm 12"));
        assert!(resembles("ÖLBERG", "Ölberg"));
    }

    #[test]
    fn numbered_and_unlike_names_are_other_farms() {
        let pairs = [("Farm 1", "Farm 2"), ("Farm 1", "Farm 11"), ("Farm A", "Farm B"), ("FarmA", "FarmB"), ("A", "B")];
        for (one, other) in pairs.into_iter().chain([("Hill Farm", "Vale Farm"), ("North", "South"), ("Hill", "Vale")])
        {
            assert!(!resembles(one, other), "{one} and {other}");
        }
    }
}
