//! Which rows are one fruit. People number fruit from 1 within each tree, block or cluster.

use crate::error::{Error, Result};
use crate::heading;
use crate::sheet::{Line, Sheet};
use measure::{Day, Mm};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// What fruit is numbered within.
const GROUPS: [&str; 30] = [
    "farm",
    "orchard",
    "site",
    "field",
    "block",
    "plot",
    "row",
    "tree",
    "plant",
    "branch",
    "limb",
    "shoot",
    "spur",
    "cluster",
    "variety",
    "cultivar",
    "rootstock",
    "treatment",
    "albero",
    "pianta",
    "fila",
    "baum",
    "reihe",
    "arbre",
    "rang",
    "arbol",
    "árbol",
    "parcela",
    "parcelle",
    "boom",
];
/// What differs between two readings of one fruit.
const OF_A_READING: [&str; 15] = [
    "note",
    "notes",
    "comment",
    "comments",
    "remark",
    "remarks",
    "time",
    "by",
    "who",
    "measuredby",
    "operator",
    "observer",
    "reading",
    "measurement",
    "attempt",
];
/// A bound on the work for a table with very many columns.
const MAX_CANDIDATES: usize = 20;

/// A reading, with its row's position among those given.
pub(crate) struct Occurrence {
    pub row: usize,
    pub day: Day,
    pub diameter: Mm,
}

/// A column's value in each row.
pub(crate) struct Column<'a> {
    pub position: usize,
    pub values: Vec<&'a str>,
}

pub(crate) struct Identities<'a> {
    /// The fruit's own column and those that tell fruit apart, with the fruit's last.
    pub columns: Vec<Column<'a>>,
    /// Each row's fruit, numbered from 0 in the order of first mention.
    pub of_row: Vec<usize>,
}

impl<'a> Column<'a> {
    /// A blank stands for the value above it, as people write a tree's number only once.
    fn read(rows: &[&'a Line], position: usize) -> Self {
        let mut values: Vec<&str> = Vec::new();
        for row in rows {
            let cell = row.cell(position);
            values.push(if cell.is_empty() { values.last().copied().unwrap_or_default() } else { cell });
        }
        // Some programs write every whole number as 12.0.
        if let Some(whole) =
            values.iter().map(|value| value.strip_suffix(".0").or(value.is_empty().then_some(""))).collect()
        {
            values = whole;
        }
        Self { position, values }
    }

    fn keys(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|value| value.trim_start_matches('0').to_lowercase())
    }

    /// Each row's fruit, if this column too tells fruit apart.
    fn split(&self, fruit: &[usize]) -> Vec<usize> {
        numbered(fruit.iter().zip(self.keys()))
    }

    /// Whether some fruit's name stands beside two values that are written out.
    fn differs_within(&self, rows: &[&Line], fruit: &[usize]) -> bool {
        let written = rows.iter().map(|row| !row.cell(self.position).is_empty());
        let mut first_keys = HashMap::new();
        let mut named = fruit.iter().zip(self.keys()).zip(written).filter(|(_, is_written)| *is_written);
        named.any(|((fruit, key), _)| *first_keys.entry(fruit).or_insert_with(|| key.clone()) != key)
    }

    /// Whether it merely counts the lines, as a column called "row" may.
    fn counts_lines(&self) -> bool {
        let numbers: Option<Vec<i64>> = self.values.iter().map(|value| value.parse().ok()).collect();
        numbers.is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b))
    }
}

/// Equal keys get equal numbers, from 0 in the order of first mention.
fn numbered<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.map(number).collect()
}

/// The pairs of readings that give one fruit two sizes on one day.
fn clashes<'a>(readings: &'a [Occurrence], fruit: &[usize]) -> Vec<[&'a Occurrence; 2]> {
    let mut latest = HashMap::new();
    let mut clashes = Vec::new();
    for reading in readings {
        let earlier = latest.insert((fruit[reading.row], reading.day), reading);
        clashes
            .extend(earlier.filter(|earlier| earlier.diameter != reading.diameter).map(|earlier| [earlier, reading]));
    }
    clashes
}

/// Whether these are too many for second readings: a fruit is not measured over again on day after day.
fn is_habitual(clashes: &[[&Occurrence; 2]], fruit: &[usize]) -> bool {
    let mut first_days = HashMap::new();
    clashes.iter().any(|[reading, _]| *first_days.entry(fruit[reading.row]).or_insert(reading.day) != reading.day)
}

fn count(fruit: &[usize]) -> usize {
    fruit.iter().max().map_or(0, |last| last + 1)
}

impl<'a> Identities<'a> {
    /// `others` are the columns that hold neither the fruit's name nor its readings.
    pub fn find(
        sheet: &Sheet,
        rows: &[&'a Line],
        fruit_column: usize,
        others: &[usize],
        readings: &[Occurrence],
    ) -> Result<Self> {
        let own = Column::read(rows, fruit_column);
        let names = numbered(own.keys());
        let is_among = |position: usize, names: &[&str]| heading::rank(sheet.header.cell(position), names).is_some();
        let (groups, unknown): (Vec<usize>, Vec<usize>) = others.iter().partition(|&&other| is_among(other, &GROUPS));
        let unknown = unknown.into_iter().filter(|&other| !is_among(other, &OF_A_READING));

        let mut found = Self { columns: Vec::new(), of_row: names.clone() };
        let mut unused = Vec::new();
        for position in groups.into_iter().chain(unknown).take(MAX_CANDIDATES) {
            let column = Column::read(rows, position);
            let is_group = is_among(position, &GROUPS) && !(is_among(position, &["row"]) && column.counts_lines());
            if is_group && column.differs_within(rows, &names) {
                found.add(column);
            } else {
                unused.push(column);
            }
        }
        for column in unused {
            if found.is_helped_by(&column, readings) {
                found.add(column);
            }
        }
        found.check(rows, readings)?;
        found.columns.sort_by_key(|column| column.position);
        found.columns.push(own);
        Ok(found)
    }

    fn add(&mut self, column: Column<'a>) {
        self.of_row = column.split(&self.of_row);
        self.columns.push(column);
    }

    /// Whether a column of unknown meaning parts readings that clash day after day, and yet leaves each fruit its
    /// readings of several days. A column of weights would part them all.
    fn is_helped_by(&self, column: &Column, readings: &[Occurrence]) -> bool {
        let before = clashes(readings, &self.of_row);
        if !is_habitual(&before, &self.of_row) {
            return false;
        }
        let split = column.split(&self.of_row);
        clashes(readings, &split).len() < before.len() && 2 * count(&split) <= readings.len()
    }

    /// Refuses a table in which different fruit plainly share a name.
    fn check(&self, rows: &[&Line], readings: &[Occurrence]) -> Result<()> {
        let clashes = clashes(readings, &self.of_row);
        let fruit_days: HashSet<_> = readings.iter().map(|reading| (self.of_row[reading.row], reading.day)).collect();
        if is_habitual(&clashes, &self.of_row) && 2 * clashes.len() > fruit_days.len() {
            let [first, second] = clashes[0].map(|reading| rows[reading.row].number);
            return Err(Error::SharedNumbers(first, second));
        }
        Ok(())
    }
}
