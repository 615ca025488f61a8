//! One tidy table for a farm: a row for each fruit and day, for those who do their own statistics.

use crate::sheet::{json_word, written};
use crate::{Result, Ruler, spreadsheet_text};
use growth::Units;
use growth::season::{Fate, Fruit, Season};
use measure::{Day, Px};

pub const TIDY_HEADER: &str =
    "farm,block,unit,treatment,date,fruit_id,status,counted,seen,diameter,measured,length_unit,measured_px\n";

/// The word that a report's JSON has for a fruit's status.
pub fn status_key(fate: Fate) -> String {
    json_word(fate)
}

/// Whose fruit the rows are of.
pub struct TidyTree<'a> {
    pub farm: &'a str,
    pub block: &'a str,
    pub unit: &'a str,
    pub treatment: &'a str,
}

impl TidyTree<'_> {
    /// `diameter` is on the fruit's curve, and `measured` is that day's alone. A counted fruit has a row
    /// on the last day even if it was hidden, so that those rows' mean is the report's.
    pub fn rows(&self, season: &Season, units: Units) -> Result<Vec<u8>> {
        let ruler = Ruler::of(units);
        let precise = crate::sections::finer(ruler);
        let names = [self.farm, self.block, self.unit, self.treatment].map(spreadsheet_text);
        let today = season.today().map(|today| today.day);
        let mut writer = csv::Writer::from_writer(Vec::new());
        for fruit in &season.fruit {
            let number = fruit.number.to_string();
            let status = status_key(fruit.fate);
            let sizes = season.sizes_in_mm(fruit);
            let hidden_today = today.filter(|&today| fruit.counted && fruit.last_seen < today).map(|day| (day, None));
            for (day, seen) in seen_days(fruit).chain(hidden_today) {
                let diameter = season.diameter_on(fruit, day).map(|size| precise.number(size.0));
                let measured =
                    sizes.binary_search_by_key(&day, |size| size.0).map(|index| precise.number(sizes[index].1.0));
                for name in &names {
                    writer.write_field(name.as_bytes())?;
                }
                writer.write_record([
                    &day.to_string(),
                    &number,
                    &status,
                    true_or_false(fruit.counted),
                    true_or_false(seen.is_some()),
                    &diameter.unwrap_or_default(),
                    &measured.unwrap_or_default(),
                    ruler.unit,
                    &seen.map(|size| format!("{size:.2}")).unwrap_or_default(),
                ])?;
            }
        }
        written(writer)
    }
}

fn seen_days(fruit: &Fruit) -> impl Iterator<Item = (Day, Option<Px>)> {
    fruit.sizes.iter().map(|&(day, size)| (day, Some(size)))
}

fn true_or_false(is_so: bool) -> &'static str {
    if is_so { "true" } else { "false" }
}
