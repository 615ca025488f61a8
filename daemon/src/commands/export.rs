use anyhow::Result;
use growth::season::Season;
use measure::{Day, Mm, Px, SeasonId};
use report::spreadsheet_text;
use std::path::PathBuf;
use unit::folder::Folder;

const COLUMNS: [&str; 13] = [
    "taken_at",
    "image",
    "fruit_id",
    "x",
    "y",
    "radius_px",
    "visible",
    "diameter_mm",
    "class",
    "score",
    "width_px",
    "length_px",
    "left_out",
];
const USUAL_COLUMNS: usize = 8;

/// Print a row for each fruit in each photo
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[arg(long, default_value = "csv", value_parser = ["csv"], ignore_case = true)]
    format: String,
    /// Add the photos that are left out of the curves, and columns for class, score, width, length and the reason
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args) -> Result<()> {
    let store = Folder::at(&args.data).store()?;
    let (mut writer, columns) =
        (csv::Writer::from_writer(std::io::stdout().lock()), if args.all { COLUMNS.len() } else { USUAL_COLUMNS });
    writer.write_record(&COLUMNS[..columns])?;
    store.snapshot(|| {
        let (block, mut current) = (store.profile()?.block, None::<(SeasonId, Season)>);
        for photo in store.photos()? {
            let photo = photo?;
            let links = photo.links.as_ref().filter(|links| links.flaw.is_none());
            if let Some(number) = links
                .map(|links| links.season)
                .filter(|&number| current.as_ref().is_none_or(|current| current.0 != number))
            {
                current = Some((number, store.season(number, Day::MAX)?));
            }
            let left_out = if links.is_some() { "" } else { photo.flaw().map_or("undated", |flaw| flaw.name()) };
            let (taken_at, image) = (photo.time.rfc3339(), spreadsheet_text(&photo.name));
            for (index, seen) in photo.sightings.iter().enumerate().filter(|_| args.all || links.is_some()) {
                let fruit = links.and_then(|links| links.fruit.get(index).copied());
                let season = current.as_ref().map(|(_, season)| season).filter(|season| season.is_calibrated());
                let mm = links.zip(fruit).zip(season).and_then(|((links, fruit), season)| {
                    // One outline is a few percent out, so the size comes from the fruit's curve, as in the report.
                    let fruit = season.numbered(fruit)?;
                    let own_px = block.crop.diameter(Px(seen.radius), Px(seen.width)) * links.view.scale();
                    season.diameter_on(fruit, photo.time.day()).or(Some(Mm(own_px.0 * fruit.mm_per_px?)))
                });
                let [x, y, radius, visible, score, width, length] =
                    [seen.x, seen.y, seen.radius, seen.visible, seen.score, seen.width, seen.length]
                        .map(|value| value.to_string());
                let (fruit, mm) = (
                    fruit.map(|fruit| fruit.to_string()).unwrap_or_default(),
                    mm.map(|mm| format!("{mm:.2}")).unwrap_or_default(),
                );
                let row: [&str; 13] = [
                    &taken_at,
                    &image,
                    &fruit,
                    &x,
                    &y,
                    &radius,
                    &visible,
                    &mm,
                    &spreadsheet_text(&seen.class),
                    &score,
                    &width,
                    &length,
                    left_out,
                ];
                writer.write_record(&row[..columns])?;
            }
        }
        Ok(writer.flush()?)
    })
}
