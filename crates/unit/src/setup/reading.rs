//! Makes what it can of a set-up file that may have mistakes, so that no slip stops a unit or cuts it off.

use super::secrets::Typed;
use super::sections::Setup;
use crate::config::text::{editors_mark, get, is_odd_space, line_at, straightened};
use crate::config::{Error, SECRETS, parse_table, require, set};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;
use toml::{Table, Value, de::DeTable};

/// Other sections depend on these, so they are read first.
const READ_FIRST: [&str; 2] = ["place", "camera"];

/// What a card remembers from its earlier starts.
#[derive(Default)]
pub struct Stored {
    /// The last good set-up.
    pub table: Table,
    /// The last good value of each secret, also of a section that is not in use.
    pub secrets: Table,
}

impl Stored {
    fn secret(&self, section: &str, key: &str) -> Option<&str> {
        get(&self.table, section, key).or(get(&self.secrets, section, key))?.as_str().filter(|text| !text.is_empty())
    }

    /// What to remember once `table` is in use.
    pub fn with(&self, table: Table) -> Self {
        let mut stored = Self { table, secrets: Table::new() };
        for (section, key) in SECRETS {
            if let Some(secret) = stored.secret(section, key).or(self.secret(section, key)).map(str::to_owned) {
                set(&mut stored.secrets, section, key, secret);
            }
        }
        stored
    }
}

#[derive(Default)]
pub struct Reading {
    pub table: Table,
    pub mistakes: Vec<String>,
    /// Where the file holds secrets that `table` now has.
    pub secrets: Vec<Range<usize>>,
}

impl Reading {
    /// A section with a mistake keeps its stored settings.
    pub fn of(text: &str, stored: &Stored) -> Self {
        let mut reading = Self::default();
        let mut sections = sections(text);
        sections.sort_by_key(|(name, _)| !READ_FIRST.contains(&name.as_str()));
        for (name, range) in sections {
            let own = alone(text, range);
            if let Err(error) = reading.add_text(&own, stored) {
                let place = if name.is_empty() { "the top of the file".into() } else { format!("[{name}]") };
                let instead = match reading.add_stored(&name, stored) {
                    true => "Its earlier settings stay in use",
                    false => "It is left out",
                };
                reading.mistakes.push(format!("In {place}: {error}{}. {instead}.", hidden_mark(&own, &error)));
            }
        }
        if reading.mistakes.is_empty() {
            if reading.table.is_empty() {
                reading.mistakes.push("The file holds no settings.".into());
            } else if stored.table.contains_key("hub") && !reading.table.contains_key("hub") {
                reading.mistakes.push("The file no longer has a [hub].".into());
            }
        }
        // A section is deleted only by a sound file: in any other, its heading may be mistyped or cut off.
        if !reading.mistakes.is_empty() {
            reading.keep_the_rest(stored);
        }
        reading
    }

    /// For a file that cannot be read at all.
    pub fn without_file(reason: String, stored: &Stored) -> Self {
        let mut reading = Self { mistakes: vec![reason], ..Self::default() };
        reading.keep_the_rest(stored);
        reading
    }

    fn keep_the_rest(&mut self, stored: &Stored) {
        let mut names: Vec<&str> = stored.table.keys().map(String::as_str).collect();
        names.sort_by_key(|name| !READ_FIRST.contains(name));
        names.retain(|name| self.add_stored(name, stored));
        if !names.is_empty() {
            self.mistakes.push(format!("The earlier settings of [{}] stay in use.", names.join("], [")));
        }
    }

    /// Returns whether there was such a section, and it fits those that have been read.
    fn add_stored(&mut self, name: &str, stored: &Stored) -> bool {
        let Some(section) = stored.table.get(name) else { return false };
        self.add(Table::from_iter([(name.to_owned(), section.clone())])).is_ok()
    }

    fn add_text(&mut self, text: &str, stored: &Stored) -> Result<(), Error> {
        let mut table = parse_table(text)?;
        let plain = straightened(text);
        let written = DeTable::parse(&plain).map_err(|error| Error::Invalid(error.message().into()))?;
        let span_of = |section: &str, key: &str| Some(written.get_ref().get(section)?.get_ref().get(key)?.span());
        let on_line = |span: &Range<usize>, problem: String| Error::Syntax { line: line_at(text, span.start), problem };

        // A network's name must match to the byte, and nobody can see which kind of space it has.
        if let Some(span) = span_of("wifi", "name")
            && let Some(mark) = plain[span.clone()].chars().find(|&c| is_odd_space(c)).and_then(editors_mark)
        {
            return Err(on_line(&span, format!("wifi.name holds {mark}; type the name again")));
        }
        let mut places = Vec::new();
        for (section, key) in SECRETS {
            let Some(span) = span_of(section, key) else { continue };
            let Some(value) = get(&table, section, key).and_then(Value::as_str) else {
                return Err(on_line(&span, format!("put {section}.{key} in quotes")));
            };
            let between_quotes = span.start + 1..span.end - 1;
            let in_curly_quotes = plain.as_bytes()[span.clone()] != text.as_bytes()[span.clone()];
            let typed = Typed { section, key, value, in_curly_quotes };
            let earlier = stored.secret(section, key);
            if !typed.is_stars() {
                typed.check_new(earlier).map_err(|error| on_line(&span, error.to_string()))?;
                places.push(between_quotes);
            } else if let Some(earlier) = earlier {
                set(&mut table, section, key, earlier);
            } else {
                return Err(on_line(&span, format!("{section}.{key} is stars, but this card has none stored")));
            }
        }
        self.add(table)?;
        self.secrets.extend(places);
        Ok(())
    }

    fn add(&mut self, sections: Table) -> Result<(), Error> {
        let mut table = self.table.clone();
        for (name, section) in sections {
            require!(table.insert(name.clone(), section).is_none(), "[{name}] comes twice; join the two");
        }
        Setup::checked(table.clone())?;
        self.table = table;
        Ok(())
    }
}

/// Each section's name, in lower case, and where its lines are.
fn sections(text: &str) -> Vec<(String, Range<usize>)> {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[[\s\u{feff}\u{200b}]--\n]*\[[\s--\n]*([A-Za-z_]+)").expect("a valid pattern")
    });
    let mut sections = vec![(String::new(), 0..text.len())];
    for found in HEADING.captures_iter(text) {
        let name = found[1].to_lowercase();
        let start = found.get_match().start();
        if let Some((_, lines)) = sections.last_mut().filter(|(last, _)| *last != name) {
            lines.end = start;
            sections.push((name, start..text.len()));
        }
    }
    sections
}

/// One section after blanks, so that line numbers and places stay those of the whole file.
fn alone(text: &str, section: Range<usize>) -> String {
    let blanks = text.bytes().take(section.start).map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    blanks.collect::<String>() + &text[section]
}

/// Names a character inside a refused section's values that looks like another, as it is the likely cause.
fn hidden_mark(text: &str, error: &Error) -> String {
    if matches!(error, Error::Syntax { .. }) {
        return String::new();
    }
    let plain = straightened(text);
    let mut settings = plain.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with('#'));
    let marked = |(line, number): (&str, usize)| {
        let mark = line.trim_start_matches('\u{feff}').chars().find_map(editors_mark)?;
        Some(format!("; line {number} holds {mark}"))
    };
    settings.find_map(marked).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TYPED: &str = "[unit]\nname = 'north'\n[hub]\nurl = 'https://hub.example.org'\ntoken = 'first-token'\n\
        [modem]\napn = 'internet'\npin = '0042'\nuser = 'web'\npassword = 'carrier'\n\
        [wifi]\nname = 'Barn'\npassword = 'ten apples'\n";

    /// The file and the card's memory after one start.
    fn start(text: &str, stored: &Stored) -> (String, Stored, String) {
        let reading = Reading::of(text, stored);
        let mut starred = text.to_owned();
        for place in reading.secrets {
            starred.replace_range(place.clone(), &"*".repeat(place.len()));
        }
        (starred, stored.with(reading.table), reading.mistakes.join(" "))
    }

    #[test]
    fn a_damaged_file_is_a_mistake_and_the_last_good_set_up_stays() {
        let (starred, good, _) = start(TYPED, &Stored::default());
        assert!(["first-token", "0042", "carrier", "apples"].iter().all(|secret| !starred.contains(secret)));
        let mut damaged = vec![String::new(), "# nothing\n".into(), "\0".repeat(99), "[unit]\nname = 'north'".into()];
        for (old, new) in [
            ("[hub]", "[hbu]"),
            ("[hub]", "[Hub]"),
            ("[hub]", "hub]"),
            ("[hub]", "(hub)"),
            ("[hub]", "# [hub]"),
            ("[modem]", "[modem"),
            ("[wifi]", "[wi-fi]"),
            ("token = '*", "token = '*x"),
            ("token = '***********'", "token = 'x'"),
            ("token = '***********'", "token = ''"),
            ("pin = '*", "pin = '1"),
            ("pin = '****'", "pin = ''"),
            ("password = '*******'", "password = '*** ****'"),
            ("password = '**********'", "password = 'new password****'"),
        ] {
            assert!(starred.contains(old));
            damaged.push(starred.replace(old, new));
        }
        for text in damaged {
            let (_, after, mistakes) = start(&text, &good);
            assert!(!mistakes.is_empty() && after.table == good.table, "{text}\n{mistakes}");
            assert_eq!(start(&starred, &after).2, "");
        }
        assert_eq!(start("", &Stored::default()).2, "The file holds no settings.");
    }

    #[test]
    fn no_slip_of_one_key_and_no_cut_loses_a_secret() {
        let (starred, good, _) = start(TYPED, &Stored::default());
        for at in 0..starred.len() {
            let (before, after) = starred.split_at(at);
            for text in [before.to_owned(), format!("{before}x{after}"), format!("{before}{}", &after[1..])] {
                let (_, stored, _) = start(&text, &good);
                assert!(stored.secrets == good.secrets && stored.table.contains_key("hub"), "{text}");
                assert_eq!(start(&starred, &stored).1.table, good.table, "{text}");
            }
        }
    }

    #[test]
    fn a_sound_file_changes_a_secret_and_deletes_a_section() {
        let (starred, good, _) = start(TYPED, &Stored::default());
        let (_, stored, mistakes) = start(&starred.replace("'**********'", "'a*b*c*d*e'"), &good);
        assert_eq!((stored.secret("wifi", "password"), mistakes.as_str()), (Some("a*b*c*d*e"), ""));
        let (_, stored, mistakes) = start(starred.split("[wifi]").next().unwrap(), &good);
        assert!(!stored.table.contains_key("wifi") && mistakes.is_empty());
    }

    #[test]
    fn a_file_from_textedit_works_and_its_secrets_are_starred_between_the_quotes() {
        let saved = TYPED.replace("= '", "=\u{a0}“").replace("'\n", "”\u{a0}\n").replace("[wifi", "\u{a0}[wifi");
        let (starred, stored, mistakes) = start(&saved, &Stored::default());
        assert_eq!(mistakes, "");
        assert_eq!(stored.table, parse_table(TYPED).unwrap());
        assert!(starred.contains("“****”"));
        assert_eq!(start(&starred, &stored).1.table, stored.table);
    }

    #[test]
    fn a_doubtful_character_is_named_with_its_line_and_a_passwords_own_is_kept() {
        for (old, new, named) in [
            ("'ten apples'", "“ten apple’s”", "line 13: wifi.password holds a curly quote"),
            ("'Barn'", "'Big\u{a0}barn'", "line 12: wifi.name holds a no-break space"),
            ("'internet'", "'internet\u{a0}'", "line 7 holds a no-break space"),
            ("first-token", "first–token", "line 5 holds a long dash"),
        ] {
            let (_, _, mistakes) = start(&TYPED.replace(old, new), &Stored::default());
            assert!(mistakes.contains(named), "{mistakes}");
        }
        let own = TYPED.replace("'Barn'", "“Barn”").replace("ten apples", "“ten”\u{a0}apple’s");
        assert_eq!(start(&own, &Stored::default()).1.secret("wifi", "password"), Some("“ten”\u{a0}apple’s"));
    }
}
