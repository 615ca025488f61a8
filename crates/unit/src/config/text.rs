//! From a file, as an editor saved it, to a table.

use super::error::{Error, Result, require};
use std::borrow::Cow;
use std::path::Path;
use toml::{Table, Value};

const MAX_BYTES: u64 = 1 << 20;
/// What editors and phones make of a typed quote, in the languages that they know. The straight one comes first.
const DOUBLE_QUOTES: &[char] = &['"', '“', '”', '„', '‟', '«', '»', '＂'];
const SINGLE_QUOTES: &[char] = &['\'', '‘', '’', '‚', '‛'];

pub fn read_text(path: &Path) -> Result<String> {
    require!(path.metadata()?.len() <= MAX_BYTES, "it is larger than 1 MiB");
    String::from_utf8(std::fs::read(path)?)
        .map_err(|_| Error::Invalid("it is not UTF-8 text; save it with the encoding UTF-8".into()))
}

/// Sets `section.key`, unless the section is there and is no table.
pub fn set(table: &mut Table, section: &str, key: &str, value: impl Into<Value>) {
    if let Value::Table(section) = table.entry(section).or_insert(Table::new().into()) {
        section.insert(key.into(), value.into());
    }
}

pub fn get<'a>(table: &'a Table, section: &str, key: &str) -> Option<&'a Value> {
    table.get(section)?.get(key)
}

pub fn parse_table(text: &str) -> Result<Table> {
    require!(!text.starts_with("{\\rtf"), "it is rich text; save it as plain text");
    let mut table: Table = straightened(text).parse().map_err(|error| syntax_error(text, &error))?;
    for (_, value) in &mut table {
        quote_dates(value);
    }
    Ok(table)
}

/// Counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The parser's own rendering quotes the line, which may hold the token.
fn syntax_error(text: &str, error: &toml::de::Error) -> Error {
    let line = line_at(text, error.span().map_or(0, |span| span.start));
    let written = text.lines().nth(line - 1).unwrap_or_default();
    let problem = match written.trim_start_matches('\u{feff}').chars().find_map(editors_mark) {
        Some(mark) => format!("{}; the line holds {mark}", error.message()),
        None => error.message().to_owned(),
    };
    Error::Syntax { line, problem }
}

/// Names a character that editors put in place of the one that was typed.
pub fn editors_mark(character: char) -> Option<String> {
    let kind = match character {
        _ if character.is_ascii() => return None,
        _ if DOUBLE_QUOTES.contains(&character) || SINGLE_QUOTES.contains(&character) => "a curly quote",
        '\u{a0}' | '\u{202f}' | '\u{2007}' => "a no-break space",
        _ if is_odd_space(character) => "an invisible character",
        '\u{2010}'..='\u{2015}' | '\u{2212}' => "a long dash",
        _ => return None,
    };
    let shown = if is_odd_space(character) { String::new() } else { format!("{character}, ") };
    Some(format!("{kind} ({shown}U+{:04X})", u32::from(character)))
}

pub fn is_odd_space(character: char) -> bool {
    let has_no_width = matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}');
    has_no_width || (character.is_whitespace() && !character.is_ascii())
}

/// The text with straight quotes around its values and plain spaces between them.
/// What stands between the quotes is never changed, and every byte keeps its place.
pub fn straightened(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || text.parse::<Table>().is_ok() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        straighten_line(line, &mut plain);
    }
    plain.into()
}

fn straighten_line(line: &str, plain: &mut String) {
    let padding = |character: char| " ".repeat(character.len_utf8() - 1);
    let mut rest = line;
    while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
        let after = &rest[first.len_utf8()..];
        let Some(quotes) = [DOUBLE_QUOTES, SINGLE_QUOTES].into_iter().find(|quotes| quotes.contains(&first)) else {
            match is_odd_space(first) {
                true => plain.push_str(&" ".repeat(first.len_utf8())),
                false => plain.push(first),
            }
            rest = after;
            continue;
        };
        let Some((end, last)) = closing_quote(first, after, quotes) else { break };
        let straight = quotes[0];
        plain.push_str(&format!("{}{straight}{}{straight}{}", padding(first), &after[..end], padding(last)));
        rest = &after[end + last.len_utf8()..];
    }
    plain.push_str(rest);
}

/// Where the value that `opening` began ends, and with which quote.
fn closing_quote(opening: char, after: &str, quotes: &[char]) -> Option<(usize, char)> {
    let mut escaped = false;
    let mut first_curly = None;
    for (at, character) in after.char_indices() {
        let is_quote = !escaped && quotes.contains(&character);
        escaped = !escaped && character == '\\' && quotes == DOUBLE_QUOTES;
        if !is_quote {
            continue;
        }
        if character == opening && opening.is_ascii() {
            return Some((at, character));
        }
        let next =
            after[at + character.len_utf8()..].chars().find(|&next| !next.is_whitespace() && !is_odd_space(next));
        if next.is_none_or(|next| ",]}#=".contains(next)) {
            // After a straight quote, a curly one belongs to the value unless no straight one follows.
            if !opening.is_ascii() {
                return Some((at, character));
            }
            first_curly = first_curly.or(Some((at, character)));
        }
    }
    first_curly
}

/// Dates and times mean the same with or without quotes.
fn quote_dates(value: &mut Value) {
    match value {
        Value::Datetime(date) => *value = date.to_string().into(),
        Value::Array(values) => values.iter_mut().for_each(quote_dates),
        Value::Table(table) => table.iter_mut().for_each(|(_, value)| quote_dates(value)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editors_quotes_and_spaces_read_as_the_typed_ones() {
        let typed = parse_table("[wifi]\nname = \"Bob’s #1\" # it's\nat = [\"09:00\", '12:00']").unwrap();
        for saved in [
            "[wifi]\nname = “Bob’s #1” # it’s\nat = [“09:00”, ‘12:00’]",
            "\u{feff}[wifi]\u{a0}\r\nname\u{a0}=\u{202f}„Bob’s #1“\u{a0}\r\nat = [«09:00»,\u{a0}‚12:00‘]\r\n",
            "[wifi]\nname = \"Bob’s #1”\nat = [“09:00\", '12:00’]",
            "[wifi]\nname = ‘Bob’s #1’\nat = [”09:00”, '12:00']",
        ] {
            assert_eq!(parse_table(saved).unwrap(), typed, "{saved}");
            assert_eq!(straightened(saved).len(), saved.len());
        }
    }

    #[test]
    fn what_stands_between_quotes_is_never_changed() {
        let table = parse_table("a\u{a0}= \"“x”, \u{a0}\\\"y”\"\nb = “\u{a0}it’s”").unwrap();
        assert_eq!(table["a"].as_str(), Some("“x”, \u{a0}\"y”"));
        assert_eq!(table["b"].as_str(), Some("\u{a0}it’s"));
    }

    #[test]
    fn what_cannot_be_read_is_named_with_its_line() {
        for (text, named) in [("\na = “b", "a curly quote (“, U+201C)"), ("\na = –33.9", "a long dash")] {
            let message = parse_table(text).unwrap_err().to_string();
            assert!(message.starts_with("line 2:") && message.contains(named), "{message}");
        }
    }
}
