//! Every address that the hub answers. tests/routes.py says who may use each, and a test fails for one that it lacks.

use crate::app::App;
use crate::error::Error;
use crate::pages::{
    self, block, block_plan, changes, entries, farm, farms, fleet, keys, manage, packing, people, reports, sign_in,
    technician, units,
};
use crate::{guard, pictures, provision, sync, updates};
use axum::routing::{get, post, put};
use axum::{Router, extract::DefaultBodyLimit, middleware};

const MAX_FORM_BYTES: usize = 64 << 10;
const MAX_ENROLMENT_BYTES: usize = 2 << 20;

fn for_growers() -> Router<App> {
    Router::new()
        .route("/", get(fleet::show))
        .route("/blocks/{block}", get(block::show))
        .route("/blocks/{block}/download/{extension}", get(block::download))
        .route("/blocks/{block}/plan", get(block_plan::show).post(block_plan::submit))
        .route("/farms/{farm}", get(farm::show))
        .route("/farms/{farm}/download/{extension}", get(farm::download))
        .route("/farms/{farm}/fruit.csv", get(farm::tidy))
        .route("/farms/{farm}/packing", get(packing::show).post(packing::submit))
        .route("/farms/{farm}/trial", get(farm::trial))
        .route("/farms/{farm}/trial/download/{extension}", get(farm::download_trial))
        .route("/units/{unit}", get(reports::show))
        .route("/units/{unit}/download/{extension}", get(reports::download))
        .route("/units/{unit}/pictures/{name}", get(pictures::show))
        .route("/units/{unit}/entries", get(entries::show).post(entries::submit))
}

fn for_signing_in() -> Router<App> {
    Router::new()
        .route("/sign-in", get(sign_in::form).post(sign_in::submit))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/invitation/{token}", get(sign_in::invitation).post(sign_in::accept))
        .route("/keys", get(keys::show).post(keys::submit))
}

fn for_running_the_fleet() -> Router<App> {
    Router::new()
        .route("/units", get(units::list).post(units::submit))
        .route("/units/{unit}/technician", get(technician::show).post(technician::submit))
        .route("/units/{unit}/manage", get(manage::show).post(manage::submit))
        .route("/admin", get(people::list).post(people::invite))
        .route("/admin/people/{person}", get(people::show).post(people::submit))
        .route("/admin/farms", get(farms::list).post(farms::add))
        .route("/admin/farms/{farm}", get(farms::show).post(farms::submit))
        .route("/admin/changes", get(changes::show))
}

fn for_programs() -> Router<App> {
    Router::new()
        // Their answers are described in docs/hub.md.
        .route("/api/v1/blocks", get(fleet::blocks_json))
        .route("/api/v1/blocks/{block}/report", get(block::json))
        .route("/api/v1/units", get(fleet::units_json))
        .route("/api/v1/units/{unit}/report", get(reports::json))
}

fn for_units() -> Router<App> {
    Router::new()
        .route("/api/v1/hello", post(sync::greet))
        .route("/api/v1/sync", post(sync::receive))
        .route("/api/v1/enrol", post(provision::submit).layer(DefaultBodyLimit::max(MAX_ENROLMENT_BYTES)))
        .route("/api/v1/updates/{digest}/{offset}", get(updates::piece))
        .route("/api/v1/journal/{after}", get(sync::give_back))
        .route("/api/v1/pictures/{name}", put(pictures::receive).delete(pictures::give_up))
        .layer(DefaultBodyLimit::max(protocol::MAX_BODY_BYTES))
}

pub(crate) fn router(app: App) -> Router {
    for_growers()
        .merge(for_signing_in())
        .merge(for_running_the_fleet())
        .fallback(async || Error::NotFound)
        .layer(middleware::map_response(pages::layout::error_as_page))
        .layer(middleware::from_fn(guard::clear_shown_notice))
        .merge(for_programs())
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(middleware::from_fn(guard::guard))
        .layer(tower_http::compression::CompressionLayer::new())
        .merge(for_units())
        .with_state(app)
}
