//! Enrols units for `orchardcam provision`.

use crate::app::App;
use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::ids::UnitId;
use crate::passes::Pass;
use crate::user::User;
use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::HeaderMap;
use protocol::{Enrolment, NewUnit};
use std::net::SocketAddr;

/// Answers with a token for each unit. If one is refused, none is enrolled.
pub(crate) async fn submit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Vec<String>>> {
    let Enrolment { admin, password, renew, units } = serde_json::from_slice(&body).map_err(bad)?;
    let session = app.sign_in(peer, &headers, admin, password).await?;
    let tokens = app.work(move |app| {
        let hub = &app.hub;
        let user = hub.holder(&session, Pass::Session)?.filter(User::is_technician);
        hub.end_pass(&session, Pass::Session)?;
        let user = user.ok_or_else(|| Error::Forbidden("only an administrator or technician enrols units".into()))?;
        let enrolled: Vec<_> =
            hub.transaction(|| units.iter().map(|unit| hub.provision(&user, unit, renew)).collect())?;
        let mut tokens = Vec::new();
        for (new, token) in enrolled {
            if let Some(id) = new {
                hub.joined(id)?;
            }
            tokens.push(token);
        }
        Ok(tokens)
    });
    tokens.await.map(Json)
}

impl Hub {
    /// Returns the unit's id if it is new, and its token.
    fn provision(&self, by: &User, unit: &NewUnit, renew: bool) -> Result<(Option<UnitId>, String)> {
        let farm = self.farm_named_or_new(by, &unit.farm)?;
        match self.unit_named(farm.id, &unit.name)? {
            Some(known) if renew => Ok((None, self.renew_token_as(by, &known)?)),
            Some(known) => {
                Err(bad(format!("{} already has a unit named {}; give --renew for a new card", farm.name, known.name)))
            }
            None => self.enrol(by, &farm, &unit.block, &unit.name).map(|(id, token)| (Some(id), token)),
        }
    }
}
