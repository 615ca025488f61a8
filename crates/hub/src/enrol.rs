//! Enrols units for `orchardcam provision`.

use crate::accounts::Pass;
use crate::error::{Reply, bad, refusal, rejected};
use crate::server::App;
use crate::{Hub, checked_name};
use anyhow::Result;
use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode};
use protocol::{Enrolment, NewUnit};
use std::net::SocketAddr;

pub(crate) async fn submit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Bytes,
) -> Reply<Json<Vec<String>>> {
    let Enrolment { admin, password, renew, units } =
        serde_json::from_slice(&body).map_err(|error| rejected(error.into()))?;
    let session = app.sign_in(peer, &headers, admin, password).await?;
    let tokens = app.work(move |app| {
        let user = app.hub.holder(&session, Pass::Session)?;
        app.hub.revoke(&session)?;
        if !user.is_some_and(|user| user.admin) {
            return Err(refusal(StatusCode::FORBIDDEN, "only an administrator enrols units"));
        }
        app.hub.enrol(&units, renew)
    });
    tokens.await.map(Json)
}

impl Hub {
    /// A token for each unit. If one is refused, none is enrolled.
    fn enrol(&self, units: &[NewUnit], renew: bool) -> Result<Vec<String>> {
        let find = |NewUnit { farm, block, name }: &NewUnit| {
            checked_name("block", block)?;
            let names = [checked_name("farm", farm)?, checked_name("unit's name", name)?];
            match self.units_where("farms.name = ? AND units.name = ?", names)?.pop() {
                Some(_) if !renew => {
                    Err(bad(format!("{farm} already has a unit named {name}; give --renew for a new card")))
                }
                known => Ok(known.map(|unit| unit.id)),
            }
        };
        let known = units.iter().map(find).collect::<Result<Vec<_>>>()?;
        let token = |(unit, known): (&NewUnit, Option<i64>)| match known {
            Some(id) => self.renew_token(id),
            None => Ok(self.add_unit(&unit.farm, &unit.block, &unit.name)?.1),
        };
        units.iter().zip(known).map(token).collect()
    }
}
