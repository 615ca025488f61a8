//! Each export has one apple, at `APPLE` in a photo that is displayed 200 by 100 px.

use super::*;
use image::{ExtendedColorType, ImageEncoder, codecs::jpeg::JpegEncoder};
use serde_json::json;

const APPLE: Rect = Rect(20.0, 10.0, 60.0, 40.0);
const YOLO: &str = "0 0.2 0.25 0.2 0.3\n";
const YOLO_WITH_LEAF: &str = "1 0.2 0.25 0.2 0.3\n0 0.5 0.5 0.1 0.1\n";
const UPRIGHT: &str = "an upright photo";
/// Stored 100 by 200, with EXIF orientation 6.
const TURNED: &str = "a turned photo";

fn jpeg(turned: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new(&mut bytes);
    if turned {
        encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec()).unwrap();
    }
    let [width, height] = if turned { [100, 200] } else { [200, 100] };
    encoder.write_image(&[0; 20_000], width, height, ExtendedColorType::L8).unwrap();
    bytes
}

fn export(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for &(name, contents) in files {
        let file = folder.path().join("export/unzipped").join(name);
        std::fs::create_dir_all(folder_of(&file)).unwrap();
        let is_photo = [UPRIGHT, TURNED].contains(&contents);
        std::fs::write(file, if is_photo { jpeg(contents == TURNED) } else { contents.into() }).unwrap();
    }
    folder
}

fn read_from(folder: &tempfile::TempDir, argument: &str) -> Result<Set, Error> {
    read(&folder.path().join("export/unzipped").join(argument))
}

/// Checks that every argument gives the apple in `photo`, and returns the last one's summary.
#[track_caller]
fn gives_the_apple(files: &[(&str, &str)], arguments: &[&str], photo: &str) -> String {
    let folder = export(files);
    let mut summary = String::new();
    for argument in arguments {
        let mut set = read_from(&folder, argument).unwrap();
        set.keep_fruit();
        summary = set.to_string();
        let labelled: Vec<_> = set.photos.iter().filter(|photo| !photo.objects.is_empty()).collect();
        let [LabelledPhoto { path, objects }] = &labelled[..] else { panic!("{argument}: {summary}") };
        assert!(path.ends_with(photo), "{argument}: {}", path.display());
        let counted: Vec<_> = objects.iter().filter(|object| !object.ignore).collect();
        assert!(counted.len() == 1 && counted[0].bounds.iou(&APPLE) > 0.97, "{argument}: {objects:?}");
    }
    summary
}

fn voc(name: &str, [width, height]: [u32; 2], Rect(left, top, right, bottom): Rect) -> String {
    format!(
        "<annotation><filename>{name}</filename><size><width>{width}</width><height>{height}</height></size><object>\
         <name>apple</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>\
         </bndbox></object></annotation>"
    )
}

#[test]
fn labels_land_on_the_photo_as_displayed() {
    gives_the_apple(&[("a.jpg", TURNED), ("a.txt", YOLO)], &["", "a.txt"], "a.jpg");
    gives_the_apple(&[("a.jpg", TURNED), ("a.xml", &voc("a.jpg", [200, 100], APPLE))], &[""], "a.jpg");
    let as_stored = voc("a.jpg", [100, 200], Rect(10.0, 140.0, 40.0, 180.0));
    assert!(gives_the_apple(&[("a.jpg", TURNED), ("a.xml", &as_stored)], &[""], "a.jpg").contains("turned"));
    let before_resizing = voc("a.jpg", [400, 200], Rect(40.0, 20.0, 120.0, 80.0));
    assert!(gives_the_apple(&[("a.jpg", UPRIGHT), ("a.xml", &before_resizing)], &[""], "a.jpg").contains("scaled"));
}

#[test]
fn classes_are_named_by_whichever_list_lies_near() {
    for (list, names) in [
        ("data.yaml", "path: /content/apples\ntrain: images/train\nval: images/val\nnames:\n  0: leaf\n  1: apple\n"),
        ("data.yaml", "train: ../images/train\nval: [../images/val]\ntest: ../test\nnc: 2\nnames: ['Leaves', 'apple']"),
        ("data.yaml", "train: train.txt\nnames: {0: leaf, 1: apple}"),
        ("classes.txt", "\u{feff}leaf\r\nApple\r\n"),
        ("obj.names", "leaf\napple"),
    ] {
        let files = [
            ("images/train/0.jpg", UPRIGHT),
            ("images/val/0.jpg", UPRIGHT),
            ("labels/train/0.txt", YOLO_WITH_LEAF),
            ("labels/val/0.txt", ""),
            ("train.txt", "data/images/train/0.jpg\n"),
            (list, names),
        ];
        let arguments = ["", "labels", "labels/train", if list == "data.yaml" { list } else { "" }];
        let summary = gives_the_apple(&files, &arguments, "images/train/0.jpg");
        assert!(summary.contains(": 1 apple; left out: 1 leaf (not fruit)"), "{summary}");
    }
}

#[test]
fn classes_in_doubt_are_refused() {
    let mut files = vec![("a.jpg", UPRIGHT), ("a.txt", YOLO_WITH_LEAF), ("classes.txt", "apple")];
    assert!(read_from(&export(&files), "").unwrap_err().to_string().contains("line 1 has class 1"));
    files.push(("data.yaml", "names: [leaf, apple]"));
    let outcome = read_from(&export(&files), "");
    assert!(matches!(outcome, Err(Error::Read { problem: Problem::TwoClassLists(..), .. })));
}

#[test]
fn an_exports_side_files_are_passed_over() {
    let notes = r#"{"categories": [{"id": 0, "name": "apple"}], "info": {"year": 2026}}"#;
    let yolo = [("images/0.jpg", UPRIGHT), ("labels/0.txt", YOLO), ("classes.txt", "apple"), ("notes.json", notes)];
    gives_the_apple(&yolo, &[""], "0.jpg");
    let voc = [
        ("JPEGImages/0.jpg", UPRIGHT),
        ("SegmentationClass/0.png", "a mask"),
        ("Annotations/0.xml", &voc("0.jpg", [200, 100], APPLE)),
        ("ImageSets/Main/default.txt", "0\n1\n"),
        ("labelmap.txt", "# label:color_rgb:parts:actions\napple:1,2,3::"),
        ("project.xml", "<project/>"),
    ];
    assert!(gives_the_apple(&voc, &["Annotations", ""], "0.jpg").ends_with("other files passed over: 3"));
    let outcome = read_from(&export(&yolo), "notes.json");
    assert!(matches!(outcome, Err(Error::Read { problem: Problem::UnknownFormat, .. })));
}

#[test]
fn a_voc_file_goes_with_its_namesake_and_else_with_the_photo_that_it_names() {
    let names_two = voc("2.jpg", [200, 100], APPLE);
    gives_the_apple(&[("1.jpg", UPRIGHT), ("1.xml", &names_two)], &[""], "1.jpg");
    gives_the_apple(&[("1.jpg", UPRIGHT), ("2.jpg", UPRIGHT), ("1.xml", &names_two)], &[""], "1.jpg");
    gives_the_apple(&[("2.jpg", UPRIGHT), ("1.xml", &names_two)], &[""], "2.jpg");
}

#[test]
fn the_tools_own_formats_are_read() {
    for shape in [
        r#"<box label="apple" xtl="20" ytl="10" xbr="60" ybr="40"/>"#,
        r#"<polygon label="apple" points="20,10;60,10;60,40;20,40"/>"#,
        r#"<ellipse label="apple" cx="40" cy="25" rx="15" ry="20" rotation="90"/>"#,
        r#"<mask label="apple" rle="0, 1200" left="20" top="10" width="40" height="30"/>"#,
    ] {
        let cvat = format!(
            r#"<annotations><image name="a.jpg" width="200" height="100">{shape}<points label="apple"/></image></annotations>"#
        );
        let summary = gives_the_apple(&[("images/a.jpg", UPRIGHT), ("annotations.xml", &cvat)], &[""], "a.jpg");
        assert!(summary.contains("1 apple (no box or outline)"), "{summary}");
    }
    let result = |class: &str| {
        let value = json!({"x": 10, "y": 10, "width": 20, "height": 30, "rectanglelabels": [class]});
        json!({"original_width": 200, "original_height": 100, "type": "rectanglelabels", "value": value})
    };
    let annotations = json!([{"result": [result("Apple"), result("Branch")]}]);
    let tasks = json!([{"data": {"image": "/data/upload/1/8f3a01bc-a.jpg"}, "annotations": annotations}]);
    let summary = gives_the_apple(&[("a.jpg", UPRIGHT), ("tasks.json", &tasks.to_string())], &[""], "a.jpg");
    assert!(summary.contains("1 branch (not fruit)"), "{summary}");
}

#[test]
fn a_brush_mask_is_one_fruit_and_a_crowd_is_not() {
    let mask = |Rect(left, top, right, bottom): Rect| {
        let strips = (left as i32..right as i32).map(|x| (x, top as i32, bottom as i32)).collect();
        let Region::Runs { size, counts } = crate::Raster(strips).to_runs(200, 100) else { unreachable!() };
        let bbox = [left, top, right - left, bottom - top];
        json!({"image_id": 1, "bbox": bbox, "iscrowd": 1, "segmentation": {"size": size, "counts": counts}})
    };
    let boxed = json!({"image_id": 1, "bbox": [20, 10, 40, 30], "iscrowd": 0});
    for annotations in [json!([mask(APPLE)]), json!([boxed, mask(Rect(80.0, 0.0, 190.0, 90.0))])] {
        let coco = json!({"images": [{"id": 1, "file_name": "a.jpg", "width": null}], "annotations": annotations});
        let files = [
            ("images/train/a.jpg", UPRIGHT),
            ("images/val/a.jpg", UPRIGHT),
            ("annotations/instances_val.json", &coco.to_string()),
        ];
        gives_the_apple(&files, &["", "annotations/instances_val.json"], "val/a.jpg");
    }
}

#[test]
fn labels_that_were_converted_beside_their_source_count_once() {
    let folder = export(&[("a.jpg", TURNED), ("a.txt", YOLO)]);
    let photos = read_from(&folder, "").unwrap().photos;
    crate::write_coco(&photos, &photos[0].path.with_file_name("labels.json")).unwrap();
    assert_eq!(read_from(&folder, "labels.json").unwrap().photos[0].objects, photos[0].objects);
    let summary = read_from(&folder, "").unwrap().to_string();
    assert_eq!(summary, "labels used in 1 photo: 1 fruit; left out: 1 fruit (also in another file)");
}
