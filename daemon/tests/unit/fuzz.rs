//! Sound files with random edits must give a value or an error, and never a panic. Set FUZZ_CASES for a long run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use tables::FruitTable;
use unit::config::Config;
use unit::machine::battery::ve_direct_volts;
use unit::setup::{Reading, Setup};

const PIECES: [&str; 22] = [
    "",
    "-",
    "0",
    "9999999999",
    "1e39",
    "nan",
    ".",
    ",",
    ";",
    "\"",
    "'",
    "[",
    "]",
    "{}",
    "[]",
    "\n",
    "\r\n",
    " ",
    "é",
    "\u{feff}",
    "null",
    "*",
];
const SETUP: &str = "[hub]\nurl = 'https://a.example'\ntoken = \"abc\"\n[wifi]\nname = 'n'\npassword = '''12345678'''\n\
    [place]\nlatitude = 44.5\nlongitude = 11\n[schedule]\nevery = '1h'\nfrom = 07:00:00\nseason_start = '05-15'\nseason_end = '11-15'\n";
const LABELS: [(&str, &str); 5] = [
    ("a.txt", "0 0.5 0.5 0.25 0.5\n1 0.1 0.1 0.9 0.1 0.5 0.9\n"),
    (
        "a.xml",
        "<annotation><object><name>a</name><bndbox><xmin>2</xmin><ymin>1</ymin><xmax>6</xmax><ymax>4</ymax></bndbox></object></annotation>",
    ),
    (
        "a.json",
        r#"{"a":{"filename":"a.png","regions":[{"shape_attributes":{"name":"polygon","all_points_x":[1,9,5],"all_points_y":[1,1,8]}},{"shape_attributes":{"name":"circle","cx":4,"cy":4,"r":3}}]}}"#,
    ),
    (
        "a.json",
        r#"{"images":[{"id":1,"file_name":"a.png"}],"categories":[{"id":1,"name":"a"}],"annotations":[{"image_id":1,"category_id":1,"bbox":[1,1,4,4],"segmentation":{"size":[8,8],"counts":[9,3,5,3,44]}}]}"#,
    ),
    (
        "a.json",
        r#"{"images":[{"id":1,"file_name":"a.png"}],"categories":[{"id":1,"name":"a"}],"annotations":[{"image_id":1,"category_id":1,"bbox":[1,1,4,4],"segmentation":{"size":[8,8],"counts":"9350W1"}}]}"#,
    ),
];

type Edits = Vec<(Index, usize, &'static str)>;

fn edits() -> impl Strategy<Value = Edits> {
    proptest::collection::vec((any::<Index>(), 0..3usize, select(&PIECES[..])), 1..4)
}

fn edited(sound: &[u8], edits: &Edits) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for (at, removed, piece) in edits {
        let at = at.index(bytes.len());
        bytes.splice(at..(at + removed).min(bytes.len()), piece.bytes());
    }
    bytes
}

fn text(sound: &str, edits: &Edits) -> String {
    String::from_utf8_lossy(&edited(sound.as_bytes(), edits)).into_owned()
}

proptest! {
    #![proptest_config(crate::seeded(std::env::var("FUZZ_CASES").map_or(1000, |cases| cases.parse().unwrap())))]

    #[test]
    fn any_setup_file_leaves_settings_that_run(edits in edits()) {
        let text = text(SETUP, &edits);
        let reading = Reading::of(&text, &Default::default());
        prop_assert!(reading.secrets.iter().all(|place| text.get(place.clone()).is_some()));
        let config = Config::from_table(Setup::checked(reading.table).unwrap().settings, "".as_ref()).unwrap();
        let now = jiff::Timestamp::from_second(crate::orchard::SPRING).unwrap();
        prop_assert!(config.schedule.next_after(now, &config.zone(), &config.place).is_none_or(|next| next > now));
    }

    #[test]
    fn tables_give_values_in_range(edits in edits()) {
        for sound in ["Title\ntree;fruit;date;size\n1;1;13/08/2026;45,5\n2;1;1 Aug 26;2 in\n", "id,30/06/2026,1 Aug 26\n1,45.5,n/a\n1,40,50\n"] {
            let fruit = FruitTable::parse(&text(sound, &edits)).map(|table| table.fruit).unwrap_or_default();
            for reading in fruit.iter().flat_map(|fruit| &fruit.readings) {
                prop_assert!(growth::DIAMETER_MM.contains(&reading.diameter) && reading.day.date().year() >= 1900);
            }
        }
    }

    #[test]
    fn labels_give_finite_shapes((name, sound) in select(&LABELS[..]), edits in edits()) {
        let folder = tempfile::tempdir().unwrap();
        image::RgbImage::new(8, 8).save(folder.path().join("a.png")).unwrap();
        std::fs::write(folder.path().join(name), edited(sound.as_bytes(), &edits)).unwrap();
        for object in labels::read(&folder.path().join(name)).unwrap_or_default().photos.into_iter().flat_map(|photo| photo.objects) {
            prop_assert!(object.bounds.width().is_finite() && object.bounds.height() >= 0.0);
            prop_assert!(object.visible.is_none_or(|region| region.raster().area() < 1 << 34));
        }
    }

    #[test]
    fn photos_decode_or_are_refused(edits in edits(), cut in any::<Index>()) {
        let jpeg = vision::draw::jpeg(&image::RgbImage::from_fn(40, 24, |x, y| [(x * y) as u8; 3].into()), 80).unwrap();
        prop_assert!(vision::Photo::decode(&jpeg[..cut.index(jpeg.len())]).is_err());
        prop_assert!(vision::Photo::decode(&edited(&jpeg, &edits)).ok().is_none_or(|photo| photo.quality().brightness.is_finite()));
    }

    #[test]
    fn noise_is_no_message_and_no_battery_reading(bytes in proptest::collection::vec(any::<u8>(), 0..200)) {
        prop_assert!(protocol::unpack::<protocol::Batch>(&bytes).is_err() && ve_direct_volts(bytes).is_none());
    }
}
