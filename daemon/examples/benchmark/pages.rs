use crate::orchard::Loopback;
use crate::{Data, median_time};
use anyhow::Result;
use std::path::Path;
use store::Store;

pub fn time(folder: &Path, data: &[Data]) -> Result<()> {
    let server = Loopback::start(folder);
    let hub = server.hub();
    let client = reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let invitation = server.url.join(&hub.invite(hub.grant("admin", None, hub::Role::Administrator)?)?)?;
    let cookie =
        client.post(invitation).form(&[("password", store::random_id())]).send()?.headers()["set-cookie"].clone();
    let time = |path: &str, input: &str| {
        let mut bytes = 0;
        let taken = median_time(5, || {
            let answer = client.get(server.url.join(path)?).header("cookie", &cookie).send()?;
            bytes = answer.error_for_status()?.bytes()?.len();
            Ok(())
        })?;
        println!("{path}: {taken:.0?} for {input}, {} KB before compression and pictures", bytes / 1000);
        anyhow::Ok(())
    };

    for Data { name, folder, last_day } in data {
        let (id, token) = hub.add_unit("Farm", "Block", name)?;
        let store = Store::open(&folder.join(store::FILE_NAME))?;
        println!("upload of {name} at once: {:.1?}", median_time(1, || Ok(server.upload(&store, &token).map(drop)?))?);
        for page in ["", "/entries", "/technician", "/download/pdf"] {
            time(&format!("/units/{id}{page}?date={last_day}"), name)?;
        }
    }
    for fleet in [1000, 10_000] {
        for unit in hub.units()?.len()..fleet {
            hub.add_unit(&format!("Farm {}", unit / 10), &format!("Block {}", unit / 2), &format!("Unit {unit}"))?;
        }
        // Every unit gets the first one's figures, as uploading ten thousand seasons would take hours.
        let sql = "UPDATE units SET (summary, heard_at) = (SELECT summary, heard_at FROM units WHERE id = 1)";
        rusqlite::Connection::open(folder.join("hub.db"))?.execute(sql, [])?;
        ["/", "/units", "/admin", "/api/v1/units"]
            .into_iter()
            .try_for_each(|path| time(path, &format!("{fleet} units")))?;
    }
    Ok(())
}
