//! What columns are called.

use crate::error::{Error, Result, excerpt};
use csv::StringRecord;

/// Without letter case, spaces or punctuation.
pub(crate) fn plain(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The runs of letters, in lower case.
pub(crate) fn words(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Where a heading such as `Tree`, `tree_id` or `Tree no.` stands among `names`. Lower is likelier.
pub(crate) fn rank(heading: &str, names: &[&str]) -> Option<usize> {
    const ENDINGS: [&str; 10] = ["", "id", "no", "nr", "n", "nº", "num", "number", "name", "code"];
    let heading = plain(heading);
    names.iter().enumerate().find_map(|(position, name)| {
        let ending = heading.strip_prefix(name)?;
        Some(position * ENDINGS.len() + ENDINGS.iter().position(|known| *known == ending)?)
    })
}

/// The column whose heading ranks first, unless two do.
pub(crate) fn best<R: Ord>(header: &StringRecord, rank: impl Fn(&str) -> Option<R>) -> Result<Option<usize>> {
    let ranked = header.iter().enumerate().filter_map(|(column, heading)| Some((rank(heading)?, column)));
    let mut ranked: Vec<(R, usize)> = ranked.collect();
    ranked.sort();
    match &ranked[..] {
        [first, second, ..] if first.0 == second.0 => {
            Err(Error::TwoColumns(excerpt(&header[first.1]), excerpt(&header[second.1])))
        }
        ranked => Ok(ranked.first().map(|(_, column)| *column)),
    }
}

pub(crate) fn named(header: &StringRecord, names: &[&str]) -> Result<Option<usize>> {
    best(header, |heading| rank(heading, names))
}

pub(crate) fn has(header: &StringRecord, names: &[&str]) -> bool {
    header.iter().any(|heading| rank(heading, names).is_some())
}
