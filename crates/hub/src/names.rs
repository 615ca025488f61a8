//! Names as people type them.

use crate::error::{Result, bad};

const MAX_NAME_BYTES: usize = 200;
/// In a shorter name, one letter is no slip.
const LEAST_LETTERS: usize = 3;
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
    words: Vec<String>,
    letters: String,
    without_fillers: String,
    /// Digits, and a letter that stands for one, as in "Farm B". Names that differ in these differ on purpose.
    numbering: String,
}

impl Spelling {
    pub fn of(name: &str) -> Self {
        let lower = name.to_lowercase().replace(['\'', '’'], "");
        let pieces = lower.split(|letter: char| !letter.is_alphanumeric());
        let words: Vec<String> = pieces.filter(|word| !word.is_empty()).map(str::to_owned).collect();
        let without_fillers = words.iter().map(String::as_str).filter(|word| !FILLERS.contains(word)).collect();
        Self { letters: words.concat(), words, without_fillers, numbering: numbering(name) }
    }

    /// Whether one is likely a slip for the other: they differ by at most a letter a word, or by filler words.
    pub fn resembles(&self, other: &Self) -> bool {
        if self.letters == other.letters {
            return true;
        }
        let is_short = |name: &Self| name.letters.chars().count() < LEAST_LETTERS;
        if self.numbering != other.numbering || is_short(self) || is_short(other) {
            return false;
        }
        let is_near = |one: &String, another: &String| strsim::osa_distance(one, another) <= 1;
        let mut pairs = self.words.iter().zip(&other.words);
        let word_for_word = self.words.len() == other.words.len() && pairs.all(|(one, another)| is_near(one, another));
        let same_core = !self.without_fillers.is_empty() && self.without_fillers == other.without_fillers;
        word_for_word || same_core || is_near(&self.letters, &other.letters)
    }
}

fn numbering(name: &str) -> String {
    let mut numbering: String = name.chars().filter(|letter| letter.is_numeric()).collect();
    let mut backwards = name.chars().rev();
    if let (Some(last), Some(before)) = (backwards.next(), backwards.next()) {
        let stands_alone = matches!(before, ' ' | '-' | '_') || before.is_numeric();
        if last.is_alphabetic() && (stands_alone || (last.is_uppercase() && before.is_lowercase())) {
            numbering.extend(last.to_lowercase());
        }
    }
    numbering
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resembles(one: &str, other: &str) -> bool {
        Spelling::of(one).resembles(&Spelling::of(other))
    }

    #[test]
    fn slips_resemble_the_name() {
        for slip in ["Hil Farm", "Hil Fram", "Hilfarm", "hill-farm", "Hill's Farm", "Hill  Farm.", "Hill", "The Hill"] {
            assert!(resembles(slip, "Hill Farm"), "{slip}");
        }
        assert!(resembles("Fram 12", "Farm 12"));
        assert!(resembles("ÖLBERG", "Ölberg"));
    }

    #[test]
    fn numbered_and_unlike_names_are_other_farms() {
        let pairs = [
            ("Farm", "Farm 1"),
            ("Farm 1", "Farm 11"),
            ("Farm A", "Farm B"),
            ("FarmA", "FarmB"),
            ("A", "B"),
            ("Hill Farm", "Vale Farm"),
            ("East Orchard", "West Orchard"),
        ];
        for (one, other) in pairs {
            assert!(!resembles(one, other), "{one} and {other}");
        }
    }
}
