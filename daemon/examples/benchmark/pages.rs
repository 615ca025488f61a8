use crate::orchard::Loopback;
use crate::{Data, median_time};
use anyhow::Result;
use reqwest::blocking::Client;
use reqwest::header::HeaderValue;
use std::path::Path;
use std::time::Instant;
use store::Store;

const ROUNDS: usize = 5;

/// An administrator who is signed in.
pub struct Browser {
    client: Client,
    url: url::Url,
    cookie: HeaderValue,
}

impl Browser {
    pub fn sign_in(server: &Loopback) -> Result<Self> {
        let hub = server.hub();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
        let invitation = server.url.join(&hub.invite(hub.grant("admin", None, hub::Role::Administrator)?)?)?;
        let answer = client.post(invitation).form(&[("password", store::random_id())]).send()?;
        Ok(Self { cookie: answer.headers()["set-cookie"].clone(), client, url: server.url.clone() })
    }

    pub fn time(&self, path: &str, input: &str) -> Result<()> {
        let mut bytes = 0;
        let taken = median_time(ROUNDS, || {
            let answer = self.client.get(self.url.join(path)?).header("cookie", &self.cookie).send()?;
            bytes = answer.error_for_status()?.bytes()?.len();
            Ok(())
        })?;
        println!("{path}: {taken:.0?} for {input}, {} KB before compression and pictures", bytes / 1000);
        Ok(())
    }
}

pub fn time(folder: &Path, data: &[Data]) -> Result<()> {
    let server = Loopback::start(folder);
    let hub = server.hub();
    let browser = Browser::sign_in(&server)?;
    for Data { name, folder, last_day } in data {
        let (id, token) = hub.add_unit("Farm", "Block", name)?;
        let store = Store::open(&folder.join(store::FILE_NAME))?;
        let started = Instant::now();
        server.upload(&store, &token)?;
        println!("upload of {name} at once: {:.1?}", started.elapsed());
        for page in ["", "/entries", "/technician", "/download/pdf"] {
            browser.time(&format!("/units/{id}{page}?date={last_day}"), name)?;
        }
    }
    for fleet in [1000, 10_000] {
        for unit in hub.units()?.len()..fleet {
            hub.add_unit(&format!("Farm {}", unit / 10), &format!("Block {}", unit / 2), &format!("Unit {unit}"))?;
        }
        // Every unit gets the first one's figures, as uploading ten thousand seasons would take hours.
        let sql = "UPDATE units SET (summary, heard_at) = (SELECT summary, heard_at FROM units WHERE id = 1)";
        rusqlite::Connection::open(folder.join("hub.db"))?.execute(sql, [])?;
        for path in ["/", "/units", "/admin", "/api/v1/units"] {
            browser.time(path, &format!("{fleet} units"))?;
        }
    }
    Ok(())
}
