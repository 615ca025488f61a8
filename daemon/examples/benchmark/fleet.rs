use crate::orchard::{Loopback, add};
use anyhow::{Result, ensure};
use std::path::Path;
use std::time::Instant;
use store::Store;
use unit::upload::Progress;

const UNITS: usize = 1000;
const FRUIT: u32 = 150;
const AT_ONCE: usize = 8;

fn add_day(store: &Store, day: i64) {
    (7..19).for_each(|hour| add(store, 24 * day + hour, FRUIT));
}

pub fn deliver(folder: &Path) -> Result<()> {
    let server = Loopback::start(folder);
    let hub = server.hub();
    let enrol = |unit: usize| {
        hub.add_unit(&format!("Farm {}", unit / 10), &format!("Block {}", unit / 2), &format!("Unit {unit}"))
    };
    let units = (0..UNITS).map(enrol).collect::<Result<Vec<_>, _>>()?;

    let started = Instant::now();
    std::thread::scope(|scope| {
        for share in units.chunks(UNITS / AT_ONCE) {
            scope.spawn(|| {
                let store = Store::open(":memory:".as_ref()).unwrap();
                add_day(&store, 60);
                for (_, token) in share.iter() {
                    unit::custody::reassign(&store, &server.settings(token)).unwrap();
                    server.upload(&store, token).unwrap();
                }
            });
        }
    });
    println!("{UNITS} units delivered a day each in {:.1?}, the senders' work included", started.elapsed());
    let day = Store::open(":memory:".as_ref())?;
    add_day(&day, 60);
    let sent = day.photos()?.collect::<Result<Vec<_>, _>>()?;
    for (id, _) in &units {
        ensure!(
            hub.whole_replica(*id)?.photos()?.collect::<Result<Vec<_>, _>>()? == sent,
            "unit {id} differs from what was sent"
        );
    }
    Progress::default().save(&day)?;
    server.upload(&day, &enrol(UNITS + 1)?.1)?;
    println!(
        "no row was lost or doubled; a day's measurements are {} KB, framing included",
        Progress::read(&day)?.month_bytes / 1000
    );
    Ok(())
}
