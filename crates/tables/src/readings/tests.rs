use super::*;
use jiff::civil::date;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};

const CLEAN: &str =
    "fruit,date,diameter_mm\n1,2026-06-30,50.8\n1,2026-07-08,63.5\n2,2026-06-30,38.1\n2,2026-07-08,50.8";
const SIZES: [[f32; 2]; 2] = [[50.8, 63.5], [38.1, 50.8]];

/// Each fruit's days and its diameters to a tenth.
fn figures(table: &FruitTable) -> Vec<Vec<(Day, f32)>> {
    let rounded = |reading: &Reading| (reading.day, (10.0 * reading.diameter.0).round() / 10.0);
    table.fruit.iter().map(|fruit| fruit.readings.iter().map(rounded).collect()).collect()
}

fn clean() -> Vec<Vec<(Day, f32)>> {
    let days = [date(2026, 6, 30), date(2026, 7, 8)].map(Day::of);
    SIZES.map(|sizes| days.into_iter().zip(sizes).collect()).to_vec()
}

fn refusal(text: &str) -> String {
    FruitTable::parse(text).unwrap_err().to_string()
}

#[test]
fn every_form_of_a_table_gives_the_same_readings() {
    for text in [
        CLEAN,
        "\u{feff}Block 3\r\n\r\nDiameter (mm);DATE;Fruit no.\r\n;;\r\n50,8;30.06.2026;1\r\n63,5;08.07.2026;1\r\n\
         38,1;30.06.2026;2\r\n50,8;8.7.26;2\r\nn/a;15.07.2026;2\r\n",
        "fruit\tdate\tsize\n\t\tcm\n1.0\t6/30/2026\t5.08\n1.0\t7/8/2026\t6.35\n2.0\t46203\t38.1 mm\n2.0\t8 Jul 26\t2 in",
        "fruit,date,diameter_in\n1,2026-06-30,2\n1,2026-07-08,2 1/2\n2,2026-06-30,1.5\n2,2026-07-08,2.0\n2,,",
        "fruit,date,diameter,unit\n1,2026-06-30,2,in\n1,2026-07-08,6.35,cm\n2,2026-06-30,38.1,mm\n2,2026-07-08,2,in",
        "fruit;tree;30/06/2026;08/07/2026;15/07/2026;notes\n1;1;50.8;63.5;;big\n2;1;38.1;50.8;-\n;;;;;",
        "Diameters in inches\nTrees 90 cm apart\nID,30 June 2026,Wed 8 July 2026\n1,2,2.5\n2,1.5,2",
        "Measured in 2026\nPlanted in rows 90 cm apart\nfruit,30/06/2026,08/07/2026\n1,50.8,63.5\n2,38.1,50.8",
        "Fruit,Diameter (cm),\n,2026-06-30,2026-07-08\n1,5.08,6.35\n2,3.81,5.08",
        "fruit,diam_2026-06-30_mm,2026-07-08 (in)\n1,50.8,2.5\n2,38.1,2",
        "row,fruit,date,diameter_mm\n1,1,2026-06-30,50.8\n2,1,2026-07-08,63.5\n3,2,2026-06-30,38.1\n4,2,2026-07-08,50.8",
    ] {
        let table = FruitTable::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(figures(&table), clean(), "{text}");
        assert_eq!(table.columns, ["fruit"], "{text}");
        assert_eq!(table.fruit[1].name, ["2"], "{text}");
        assert_eq!(table.remarks, [], "{text}");
    }
}

#[test]
fn fruit_numbered_within_a_group_stays_apart() {
    for (text, columns) in [
        ("Tree,fruit,30/06/2026,08/07/2026\n1,1,50.8,63.5\n2,1,38.1,50.8", "tree,fruit"),
        ("block,tree,cluster,fruit,30/06/2026,08/07/2026\nA,1,1,1,50.8,63.5\nB,,2,1,38.1,50.8", "block,cluster,fruit"),
        ("kg,fruit,trellis,30/06/2026,08/07/2026\n,1,east,50.8,63.5\n,1,west,38.1,50.8", "trellis,fruit"),
        (
            "tree,fruit,date,diameter_mm,grams\n1,1,2026-06-30,50.8,60\n,1,2026-07-08,63.5,110\n\
             2,1,2026-06-30,38.1,25\n,1,2026-07-08,50.8,61",
            "tree,fruit",
        ),
        (
            "grams,bay,fruit,date,diameter_mm\n60,a,1,2026-06-30,50.8\n110,a,1,2026-07-08,63.5\n\
             25,b,1,2026-06-30,38.1\n61,b,1,2026-07-08,50.8",
            "bay,fruit",
        ),
    ] {
        let table = FruitTable::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(figures(&table), clean(), "{text}");
        assert_eq!(table.columns.join(","), columns);
    }
    let nothing_tells = refusal("fruit,30/06/2026,08/07/2026\n1,50.8,63.5\n1,38.1,50.8");
    assert!(nothing_tells.contains("lines 2 and 3") && nothing_tells.contains("tree"), "{nothing_tells}");
}

#[test]
fn slips_are_named_by_line_and_a_second_reading_replaces_the_first() {
    let slips =
        "2,2026-07-08,58.0,\n2,2026-07-15,2.2,\n1,2026-07-15,dropped,\nMean,2026-07-08,57,\n2,2026-07-08,50.8,again";
    let table = FruitTable::parse(&format!("{}\n{slips}", CLEAN.replacen('\n', ",why\n", 1))).unwrap();
    assert_eq!(figures(&table), clean());
    assert_eq!(table.remarks.iter().map(|remark| remark.line).collect::<Vec<_>>(), [5, 6, 7, 8, 9]);
    assert_eq!(table.fruit[1].readings[1].line, 10);
}

#[test]
fn what_is_in_doubt_is_refused_with_its_line_and_cause() {
    for (text, line, cause) in [
        ("fruit,date,diameter_mm\n1,01/08/2026,45", 2, "month first"),
        ("fruit,date,diameter_mm\r\r1,2026-08-01,45,5", 3, "more fields"),
        ("fruit,date,diameter_mm\n1,2026-08-01,455", 2, "5 to 300"),
        ("fruit,date,diameter_mm\n1,2026-08-01,about 45", 2, "not a number"),
        ("fruit,date,diameter_mm\n1,soon,45", 2, "not a date"),
        ("fruit,date,diameter_mm\n,2026-08-01,45", 2, "no fruit"),
        ("fruit,date,diameter\n1,2026-08-01,2.55", 2, "inches"),
        ("fruit,date,diameter\n1,2026-08-01,6.49", 2, "like centimetres"),
        ("fruit,date,diameter_mm\n1,2026-06-30,4.98\n1,2026-07-15,5.78\n1,2026-08-01,6.49", 3, "like centimetres"),
        ("fruit,date,diameter_in\n1,2026-08-01,64.9", 2, "millimetres"),
        ("fruit,30-Jun,08-Jul\n1,50,54", 1, "with its year"),
        ("fruit,31/06/2026,15/07/2026\n1,50,54", 1, "not a date"),
        ("fruit,01/07/2026,08/07/2026\n1,50,54", 1, "month first"),
    ] {
        let message = refusal(text);
        assert!(message.contains(&format!("line {line}")) && message.contains(cause), "{text}: {message}");
    }
}

/// Two trees' first fruit, a row a reading, with each tree's number merged down its rows.
fn filled(name: &str) -> Worksheet {
    let mut sheet = Worksheet::new();
    sheet.set_name(name).unwrap();
    sheet.write_row(1, 1, ["Tree", "Fruit", "Date", "Diameter (mm)"]).unwrap();
    for (tree, readings) in (0..).zip(clean()) {
        let top = 2 + 2 * tree;
        sheet.merge_range(top, 1, top + 1, 1, &format!("T{tree}"), &Format::new()).unwrap();
        for (row, (day, mm)) in (top..).zip(readings) {
            let date = ExcelDateTime::parse_from_str(&day.to_string()).unwrap();
            sheet.write(row, 2, 1).unwrap();
            sheet.write_with_format(row, 3, &date, &Format::new().set_num_format("d-mmm")).unwrap();
            sheet.write(row, 4, mm).unwrap();
        }
    }
    sheet
}

#[test]
fn a_workbooks_one_table_is_found_and_several_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("book.XLSX");
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "Measured in the morning").unwrap();
    book.push_worksheet(filled("North"));
    book.save(&file).unwrap();
    let table = FruitTable::read(&file).unwrap();
    assert_eq!(figures(&table), clean());
    assert_eq!(table.fruit[1].name, ["T1", "1"]);
    assert_eq!(table.fruit[1].readings[1].line, 6);

    book.push_worksheet(filled("South"));
    book.save(&file).unwrap();
    assert!(FruitTable::read(&file).unwrap_err().to_string().contains(r#""North", "South""#));
}

#[test]
fn readings_of_points_take_the_same_forms() {
    let photo_day = Day::of(date(2026, 7, 8));
    for (text, expected) in [
        ("image,x,y,diameter_mm\na.jpg,1200,840.5,63.5\na.jpg,1,1,N/A\na.jpg,2,2,", &clean()[0][1..]),
        ("Photo;X;Y;Date;Diameter (in)\na.jpg;1.200,0;840,5;08/07/2026;2,5", &clean()[0][1..]),
        ("Sizes in cm\nimage,x,y,30/06/2026,08/07/2026\na.jpg,1200,840.5,5.08,6.35", &clean()[0][..]),
    ] {
        let table = PhotoTable::parse(text).unwrap();
        assert_eq!(table.readings.len(), expected.len(), "{text}");
        for (reading, (day, mm)) in table.readings.iter().zip(expected) {
            assert_eq!(reading.photo, "a.jpg");
            assert_eq!(reading.point([1920.0, 1080.0]).unwrap(), [1200.0, 840.5]);
            assert_eq!(reading.day(photo_day).unwrap(), *day);
            assert!((reading.diameter.0 - mm).abs() < 0.01, "{text}");
        }
    }
}
