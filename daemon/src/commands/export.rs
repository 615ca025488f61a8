use anyhow::Result;
use csv::ByteRecord;
use growth::season::Season;
use growth::track::Links;
use measure::{Day, FruitId, Px, SeasonId};
use report::{spreadsheet_text, status_key};
use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use store::{Photo, Sighting};
use unit::folder::Folder;

const USUAL_COLUMNS: [&str; 8] = ["taken_at", "image", "fruit_id", "x", "y", "radius_px", "visible", "diameter_mm"];
const FURTHER_COLUMNS: [&str; 7] = ["class", "score", "width_px", "length_px", "left_out", "status", "counted"];
const BUFFER_BYTES: usize = 1 << 16;

/// Print a row for each fruit in each photo
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[arg(long, default_value = "csv", value_parser = ["csv"], ignore_case = true)]
    format: String,
    /// Add the photos that are left out of the curves, and columns for class, score, width, length, the reason,
    /// each fruit's status and whether the report counts it
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args) -> Result<()> {
    let store = Folder::at(&args.data).store()?;
    let mut writer = csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_writer(std::io::stdout().lock());
    writer.write_record(USUAL_COLUMNS.iter().chain(FURTHER_COLUMNS.iter().filter(|_| args.all)))?;
    store.snapshot(|| {
        let mut current: Option<Fitted> = None;
        for photo in store.photos()? {
            let photo = photo?;
            match photo.links.as_ref().filter(|links| links.flaw.is_none()) {
                Some(links) => {
                    let fitted = match &mut current {
                        Some(fitted) if fitted.id == links.season => fitted,
                        other => other.insert(Fitted::new(links.season, store.season(links.season, Day::MAX)?)),
                    };
                    write_photo(&mut writer, &photo, Some((fitted, links)), args.all)?;
                }
                None if args.all => write_photo(&mut writer, &photo, None, true)?,
                None => {}
            }
        }
        Ok(writer.flush()?)
    })
}

/// A whole season, and what has been worked out for its tracks on the day being written.
struct Fitted {
    id: SeasonId,
    season: Season,
    day: Day,
    tracks: HashMap<FruitId, TrackCells>,
}

#[derive(Default)]
struct TrackCells {
    number: String,
    status: String,
    counted: &'static str,
    /// One outline is a few percent out, so the size comes from the fruit's curve, as in the report.
    on_curve: Option<String>,
    mm_per_px: Option<f32>,
}

impl Fitted {
    fn new(id: SeasonId, season: Season) -> Self {
        Self { id, season, day: Day::MIN, tracks: HashMap::new() }
    }

    /// With the diameter for a track that has no curve.
    fn cells(&mut self, track: FruitId, day: Day, seen: &Sighting, links: &Links) -> (&TrackCells, Option<String>) {
        if self.day != day {
            self.day = day;
            self.tracks.clear();
        }
        let cells = self.tracks.entry(track).or_insert_with(|| match self.season.numbered(track) {
            Some(fruit) => TrackCells {
                number: fruit.number.to_string(),
                status: status_key(fruit.fate),
                counted: if fruit.counted { "true" } else { "false" },
                on_curve: self.season.diameter_on(fruit, day).map(|size| format!("{size:.2}")),
                mm_per_px: fruit.mm_per_px,
            },
            None => TrackCells { number: track.to_string(), counted: "false", ..TrackCells::default() },
        });
        let own_size = self.season.block.crop.diameter(Px(seen.radius), Px(seen.width)) * links.view.scale();
        let mm_per_px = cells.mm_per_px.filter(|_| cells.on_curve.is_none());
        (cells, mm_per_px.map(|mm_per_px| format!("{:.2}", own_size.0 * mm_per_px)))
    }
}

fn write_photo(
    writer: &mut csv::Writer<impl Write>,
    photo: &Photo,
    mut tracked: Option<(&mut Fitted, &Links)>,
    is_wide: bool,
) -> Result<()> {
    let taken_at = photo.time.rfc3339();
    let image = spreadsheet_text(&photo.name);
    let left_out = if tracked.is_some() { "" } else { photo.flaw().map_or("undated", |flaw| flaw.name()) };
    let untracked = TrackCells::default();
    let mut row = ByteRecord::new();
    for (index, seen) in photo.sightings.iter().enumerate() {
        let (track, own_size) = match &mut tracked {
            Some((fitted, links)) if let Some(&track) = links.fruit.get(index) => {
                fitted.cells(track, photo.time.day(), seen, links)
            }
            _ => (&untracked, None),
        };
        row.clear();
        row.extend([&taken_at, &*image, &track.number]);
        push_hundredths(&mut row, [seen.x, seen.y, seen.radius, seen.visible]);
        row.extend([track.on_curve.as_deref().or(own_size.as_deref()).unwrap_or_default()]);
        if is_wide {
            row.extend([&*spreadsheet_text(&seen.class)]);
            push_hundredths(&mut row, [seen.score, seen.width, seen.length]);
            row.extend([left_out, &track.status, track.counted]);
        }
        writer.write_byte_record(&row)?;
    }
    Ok(())
}

/// A sighting's figures are whole hundredths, which print several times faster than floats do.
fn push_hundredths(row: &mut ByteRecord, values: impl IntoIterator<Item = f32>) {
    for value in values {
        let mut rest = (f64::from(value.abs()) * 100.0).round() as u64;
        let mut text = [0; 24];
        let mut start = text.len();
        let mut prepend = |byte: u8| {
            start -= 1;
            text[start] = byte;
        };
        for place in 0.. {
            if place == 2 {
                prepend(b'.');
            }
            prepend(b'0' + (rest % 10) as u8);
            rest /= 10;
            if rest == 0 && place >= 2 {
                break;
            }
        }
        if value < 0.0 {
            prepend(b'-');
        }
        let unneeded = if text.ends_with(b".00") { 3 } else { usize::from(text.ends_with(b"0")) };
        row.push_field(&text[start..text.len() - unneeded]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hundredths_print_as_floats_do() {
        for hundredths in (-1_100..1_100).chain((0..2_000_000).step_by(997)) {
            let value = hundredths as f32 / 100.0;
            let mut row = ByteRecord::new();
            push_hundredths(&mut row, [value]);
            assert_eq!(&row[0], value.to_string().as_bytes());
        }
    }
}
