//! Enrols units for `orchardcam provision`.

use crate::app::App;
use crate::error::{Error, Result, bad};
use crate::hub::Hub;
use crate::passes::Pass;
use crate::user::User;
use axum::Json;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::HeaderMap;
use protocol::{Enrolled, Enrolment, NewUnit};
use std::net::SocketAddr;

/// Answers with a token for each unit. If one is refused, none is enrolled.
pub(crate) async fn submit(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Enrolled>> {
    let Enrolment { admin, password, renew, units } = serde_json::from_slice(&body).map_err(bad)?;
    let session = app.sign_in(peer, &headers, admin, password).await?;
    let enrolled = app.work(move |app| {
        let user = app.hub.holder(&session, Pass::Session)?.filter(User::is_technician);
        app.hub.end_pass(&session, Pass::Session)?;
        let user = user.ok_or_else(|| Error::Forbidden("only an administrator or technician enrols units".into()))?;
        app.hub.provision(&user, &units, renew)
    });
    enrolled.await.map(Json)
}

impl Hub {
    fn provision(&self, by: &User, units: &[NewUnit], renew: bool) -> Result<Enrolled> {
        let mut enrolled = Enrolled::default();
        let mut added = Vec::new();
        self.transaction(|| {
            for unit in units {
                let is_new_farm = !self.has_farm(&unit.farm)?;
                let farm = self.farm_named_or_new(by, &unit.farm)?;
                let token = match self.unit_named(farm.id, &unit.name)? {
                    Some(known) if renew => self.renew_token_as(by, &known)?,
                    Some(known) => {
                        let cure = "give --renew for a new card";
                        return Err(bad(format!("{} already has a unit named {}; {cure}", farm.name, known.name)));
                    }
                    None => {
                        let (id, token) = self.enrol(by, &farm, &unit.block, &unit.name)?;
                        added.push(id);
                        token
                    }
                };
                enrolled.tokens.push(token);
                enrolled.new_farms.extend(is_new_farm.then_some(farm.name));
            }
            Ok(())
        })?;
        added.into_iter().try_for_each(|id| self.joined(id))?;
        Ok(enrolled)
    }
}
