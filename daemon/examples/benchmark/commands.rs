use crate::{Data, median_time};
use anyhow::{Result, ensure};
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

fn run(folder: &Path, line: &str) -> Result<Duration> {
    let program = std::env::current_exe()?.with_file_name("../orchardcam");
    median_time(3, || {
        let done = Command::new(&program).args(line.split(' ')).current_dir(folder).stdout(Stdio::null()).output()?;
        ensure!(done.status.success(), "{line}: {}", String::from_utf8_lossy(&done.stderr));
        Ok(())
    })
}

pub fn time(scratch: &Path, data: &[Data]) -> Result<()> {
    let reports = ["html", "pdf", "xlsx", "csv"].map(|format| format!("report --date DAY --out report.{format}"));
    for line in reports.iter().map(String::as_str).chain(["export", "status", "calibrate", "note thinning --date DAY"])
    {
        let time = |data: &Data| {
            let taken = run(&data.folder, &format!("{} --data .", line.replace("DAY", &data.last_day)))?;
            Ok(format!("{taken:.0?} for {}", data.name))
        };
        println!("{line}: {}", data.iter().map(time).collect::<Result<Vec<_>>>()?.join(", "));
    }
    for readings in [100, 100_000] {
        let mut text = String::from("fruit,date,diameter_mm\n");
        for (fruit, day) in (0..readings).map(|at| (at / 10, 1 + 3 * (at % 10))) {
            writeln!(text, "{fruit},2026-07-{day:02},{}", 45.0 + 0.6 * day as f32 + ((fruit + day) % 7) as f32 * 0.2)?;
        }
        std::fs::write(scratch.join("readings.csv"), text)?;
        for method in ["shared", "paper"] {
            let line = format!("forecast readings.csv --as-of 2026-08-01 --harvest 2026-10-12 --method {method}");
            println!("forecast --method {method}: {:.0?} for {readings} readings", run(scratch, &line)?);
        }
    }
    Ok(())
}
